"""Reading text as people save it, writing files that a crash cannot tear, and caches."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from oncotune.errors import StorageError, UserError

UNFINISHED = ".unfinished"


def read_text(path: Path, most_bytes: int) -> str:
    from charset_normalizer import from_bytes

    try:
        if path.stat().st_size > most_bytes:
            raise UserError(f"{path} is over the limit of {most_bytes:,} bytes. Make it smaller.")
        content = path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    text = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None:
        raise UserError(f"{path} is not text. Save it as UTF-8.")
    return str(text)


def flush(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def storing(place: Path, *also: type[Exception]) -> Iterator[None]:
    """A full disk is no fault of what was being written."""
    try:
        yield
    except Exception as error:
        if isinstance(error, TimeoutError) or not isinstance(error, (OSError, *also)):
            raise
        raise StorageError(f"Cannot write {place}: {getattr(error, 'strerror', error)}.") from None


@contextmanager
def durably(path: Path) -> Iterator[Path]:
    """Yields a draft, which takes the place of `path` once it is whole and on disk."""
    with storing(path):
        if not path.parent.exists():
            path.parent.mkdir()
            flush(path.parent.parent)
        draft = path.with_name(path.name + UNFINISHED)
        yield draft
        flush(draft)
        draft.replace(path)
        flush(path.parent)


def write_durably(path: Path, text: str) -> None:
    with durably(path) as draft:
        draft.write_text(text, encoding="utf-8")


def cache_folder(name: str) -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(home, "oncotune", name).absolute()


def make_private(cache: Path) -> None:
    """Create one of the cache's folders, which hold patient data, for its owner alone."""
    for folder in (cache.parent, cache):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def sweep(folder: Path, limit: float) -> None:
    """Delete the files that were used longest ago, until the rest fit in `limit` bytes."""
    files = []
    for file in folder.iterdir():
        with suppress(FileNotFoundError):
            files.append((file.stat(), file))
    kept = 0
    for stat, file in sorted(files, key=lambda pair: -pair[0].st_mtime):
        kept += stat.st_size
        if kept > limit:
            file.unlink(missing_ok=True)
