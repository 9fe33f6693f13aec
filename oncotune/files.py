"""Reading text as people save it, and writing files that a crash cannot tear."""

import os
from pathlib import Path

from oncotune.errors import UserError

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


def write_durably(path: Path, text: str) -> None:
    draft = path.with_name(path.name + UNFINISHED)
    draft.write_text(text, encoding="utf-8")
    flush(draft)
    draft.replace(path)
    flush(path.parent)
