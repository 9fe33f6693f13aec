"""The writing side of a study: its folder, its records and the weights that it keeps."""

import json
import math
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from oncotune.errors import UserError, some
from oncotune.files import UNFINISHED, write_durably
from oncotune.platform import journal
from oncotune.platform.journal import Record
from oncotune.platform.study import Study
from oncotune.platform.trial import Trial, kinds_of
from oncotune.trainables.hardware import Hardware

LEADERS = 3


def stored_header(folder: Path) -> Record | None:
    """The header of the study in `folder`, or None if a new study may go there."""
    if (folder / journal.HEADER).exists():
        return journal.read_header(folder)
    if folder.is_file():
        raise UserError(f"{folder} is a file. Give --out a new or empty folder.")
    harmless = (journal.LOCK, journal.HEADER + UNFINISHED, ".DS_Store")
    if others := sorted(path.name for path in folder.glob("*") if path.name not in harmless):
        raise UserError(
            f"{folder} holds other files ({some(others)}) and is not a study. "
            "Give --out a new or empty folder."
        )
    return None


def differences(before: Any, now: Any, name: str = "") -> Iterator[str]:
    if isinstance(before, Mapping) and isinstance(now, Mapping):
        for key in before | now:  # type: ignore[operator]
            yield from differences(before.get(key), now.get(key), f"{name}.{key}".lstrip("."))
    elif before != now:
        yield f"{name} was {json.dumps(before)} and is now {json.dumps(now)}"


def refuse_changes(folder: Path, before: Record, now: Record) -> None:
    if changes := list(differences(before, json.loads(json.dumps(now)))):
        raise UserError(
            f"The study in {folder} was started differently: {some(changes, separator='; ')}. "
            "Only its budget can change. Undo that, or give --out a new folder."
        )


class Recorder:
    """Each record reaches the disk first, and then `study`."""

    def __init__(self, folder: Path, began: float) -> None:
        self.study, self._writer = Study(folder), journal.JournalWriter(folder)
        self.finalists: set[int] = set()
        self._origin = began - self.study.seconds

    @property
    def seconds(self) -> float:
        """The time that this and earlier runs have spent on the study."""
        return time.monotonic() - self._origin

    def record(self, event: str, **fields: Any) -> None:
        record = {"event": event, "at": round(self.seconds, 3), **fields}
        self._writer.append(record)
        self.study.apply(record)

    @contextmanager
    def run(self, budget: Record, hardware: Hardware, data: Record) -> Iterator[None]:
        started = datetime.now(UTC).isoformat(timespec="seconds")
        self.record(
            "run_started", date=started, budget=budget, hardware=asdict(hardware), data=data
        )
        state = "stopped"
        try:
            yield
            state = "finished"
        finally:
            self.record("run_ended", state=state)
            self.drop_spare_weights()

    def leaders(self) -> list[Trial]:
        """The finished trials that could be finalists. An unfinished one may yet diverge."""
        finished = [trial for trial in self.study.ranking() if trial.finished]
        return finished[:LEADERS] + kinds_of(finished) + [t for t in finished if t.is_default]

    def bar(self, trial: Trial) -> float:
        """The score that would make a trial one of the leaders."""
        rivals = [t for t in self.study.ranking() if t.finished and self.study.fits(t)]
        own = [t for t in rivals if (t.system, t.regime) == (trial.system, trial.regime)]
        if trial.is_default or not own or len(rivals) < LEADERS:
            return -math.inf
        return min(rivals[LEADERS - 1].best_step["score"], own[0].best_step["score"])

    def drop_spare_weights(self) -> None:
        """Keep the leaders' best steps, and an unfinished trial's best and latest."""
        chosen = {own["trial"] for model in self.study.choices[-1:] for own in model["members"]}
        leaders = {trial.id for trial in self.leaders()} | chosen | self.finalists
        for folder in self.study.folder.glob("weights/[0-9]*"):
            trial = self.study.trials[int(folder.name)]
            if trial.finished and trial.id not in leaders:
                shutil.rmtree(folder)
                continue
            needed = {trial.best_step["step"]} if trial.steps else set()
            if not trial.finished:
                needed |= {trial.last_saved, len(trial.steps) + 1}  # The next may be on its way.
            for saved in folder.glob("[0-9]*"):
                if int(saved.name) not in needed:
                    shutil.rmtree(saved)


@contextmanager
def recording(folder: Path, header: Record, began: float) -> Iterator[Recorder]:
    """Start the study that `header` describes, or go on with it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / journal.LOCK).touch()
    except OSError as error:
        raise UserError(
            f"Cannot write to {folder}: {error.strerror}. Choose another --out."
        ) from None
    with journal.sole_writer(folder):
        if stored := stored_header(folder):
            refuse_changes(folder, stored, header)
        else:
            write_durably(folder / journal.HEADER, json.dumps(header, indent=1))
        yield Recorder(folder, began)
