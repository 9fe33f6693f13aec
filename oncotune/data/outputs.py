"""Files for the user. Only one that was written here, and is unedited, is ever replaced."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oncotune.data import memo
from oncotune.data.table import MOST_BYTES
from oncotune.errors import UserError


def receipt(kind: str, content: bytes) -> str:
    return f"{kind} {hashlib.sha256(content).hexdigest()}"


@contextmanager
def explained(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write {file}: {error.strerror}. Choose another name.") from None


def content_of(file: Path) -> bytes | None:
    with explained(file):
        if not file.exists():
            return None
        return file.read_bytes() if file.is_file() and file.stat().st_size <= MOST_BYTES else b""


def refuse_foreign(file: Path, content: bytes | None, kind: str, option: str) -> None:
    old = content_of(file)
    if old is not None and old != content and memo.recall(receipt(kind, old)) is None:
        raise UserError(f"{file} exists. Remove it, or give {option} another name.")


def refuse_full_folder(folder: Path) -> None:
    with explained(folder):
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise UserError(f"{folder} exists. Remove it, or give --out a new or empty folder.")


def write_own(file: Path, content: bytes, kind: str) -> None:
    with explained(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    memo.remember(receipt(kind, content))
