"""The studies under a folder, kept open and shared by every browser."""

import os
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from oncotune.bucket import Bucket, is_bucket
from oncotune.errors import UserError
from oncotune.platform import journal
from oncotune.platform.study import Study, load_study

DEEPEST = 5
# Looking for new studies takes at most this share of the time, however large the folder.
SEARCH_SHARE = 0.01


def folders_under(root: Path) -> list[str]:
    found: list[tuple[float, str]] = []
    for folder, inner, files in root.walk(follow_symlinks=True):
        is_study = journal.HEADER in files
        with suppress(OSError):
            found += [((folder / journal.HEADER).stat().st_mtime, str(folder))] if is_study else []
        too_deep = len(folder.parts) - len(root.parts) >= DEEPEST
        inner[:] = [] if is_study or too_deep else [name for name in inner if name[0] != "."]
    return [folder for _, folder in sorted(found, reverse=True)]


def addresses_under(address: str) -> list[str]:
    bucket = Bucket(address)
    files = bucket.files(bucket.folder)
    found = [(files[own].mtime_ns, own.parent) for own in files if own.name == journal.HEADER]
    return [bucket.address_of(folder) for _, folder in sorted(found, reverse=True)]


class Shelf:
    def __init__(self, place: str) -> None:
        self.place, self._lock = place, threading.RLock()
        self._places: dict[str, str] = {}
        self._opened: dict[str, tuple[Study, float]] = {}
        self._next_search = 0.0

    def names(self) -> list[str]:
        """Newest first."""
        with self._lock:
            if (began := time.monotonic()) >= self._next_search:
                bucket = is_bucket(self.place)
                found = addresses_under(self.place) if bucket else folders_under(Path(self.place))
                self._places = {self._name(own): own for own in found}
                self._next_search = began + (time.monotonic() - began) / SEARCH_SHARE
            return list(self._places)

    def _name(self, place: str) -> str:
        own, root = (
            Path(text.partition("?")[0] if is_bucket(text) else text)
            for text in (place, self.place)
        )
        name = own.name if own == root else str(own.relative_to(root))
        return os.fsencode(name).decode(errors="backslashreplace")

    def open(self, name: str) -> Study:
        """Up to date. One that was replaced under the same name is read from its start."""
        with self._lock:
            place, born = self._places[name], 0.0
            with suppress(OSError):
                born = Path(place, journal.HEADER).stat().st_mtime
            study, known = self._opened.pop(name, (None, None))
            try:
                if study and born == known:
                    study.refresh()
                else:
                    study = load_study(place)
                    study.status()  # Meets any damage now, and not halfway down a page.
            except (KeyError, TypeError, OSError):
                raise journal.damaged(place) from None
            self._opened[name] = study, born
            return study

    def attempt(self, name: str) -> Study | UserError:
        try:
            return self.open(name)
        except UserError as error:
            return error

    def stamp(self, name: str) -> object:
        """Changes when there is something new to draw."""
        study = self.attempt(name)
        return (id(study), study.records, study.state) if isinstance(study, Study) else str(study)


@cache
def shelf_of(place: str) -> Shelf:
    return Shelf(place)
