"""A study's files: a header, and records that one writer appends in numbered segments."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from oncotune.errors import UserError
from oncotune.files import flush, storing

FORMAT = 1
HEADER, LOCK, JOURNAL = "study.json", "study.lock", "journal"
AUDIT, SPLIT = "audit.json", "split.json"
RECORDS_PER_SEGMENT = 1000
ENVELOPE = "format", "event", "at"

Record = dict[str, Any]


def damaged(place: object) -> UserError:
    return UserError(f"{place} is damaged. Restore it from a copy, or search into a new folder.")


def read_header(folder: Path, place: object = None) -> Record:
    try:
        header = json.loads((folder / HEADER).read_bytes())
        stored_format = int(header["format"])
    except (FileNotFoundError, NotADirectoryError):
        raise UserError(
            f"There is no study in {place or folder}. "
            "Give the folder that `oncotune search --out` wrote."
        ) from None
    except (ValueError, KeyError, TypeError):
        raise damaged(folder / HEADER) from None
    if stored_format > FORMAT:
        raise UserError(f"{folder} was written by a newer Oncotune. Upgrade to open it.")
    return header


def segments(folder: Path) -> list[Path]:
    return sorted((folder / JOURNAL).glob("[0-9]" * 6 + ".jsonl"))


class JournalReader:
    """Gives each record once, however often it is asked."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.segment, self.offset = folder, "", 0

    def __iter__(self) -> Iterator[Record]:
        for segment in (own for own in segments(self.folder) if own.name >= self.segment):
            if segment.name > self.segment:
                self.segment, self.offset = segment.name, 0
            with segment.open("rb") as file:
                file.seek(self.offset)
                lines = file.readlines()
            for left, line in zip(reversed(range(len(lines))), lines, strict=True):
                try:
                    found = [json.loads(line)] if line.strip() else []
                except ValueError:
                    # Only a last line can be torn or half written: a new run starts a new segment.
                    if left:
                        number = segment.read_bytes().count(b"\n", 0, self.offset) + 1
                        raise damaged(f"Line {number} of {segment}") from None
                    break
                yield from found
                self.offset += len(line)


class JournalWriter:
    def __init__(self, folder: Path, segment_records: int = RECORDS_PER_SEGMENT) -> None:
        self.folder, self.segment_records, self.written = folder, segment_records, 0
        self.segment_number = max((int(segment.stem) for segment in segments(folder)), default=0)

    def append(self, record: Record) -> None:
        starts_segment = self.written % self.segment_records == 0
        self.segment_number += starts_segment
        segment = self.folder / JOURNAL / f"{self.segment_number:06d}.jsonl"
        # If this fails the line may be torn, so nothing more goes into its segment.
        written, self.written = self.written, 0
        with storing(segment):
            segment.parent.mkdir(exist_ok=True)
            with segment.open("a", encoding="utf-8") as file:
                file.write(json.dumps({"format": FORMAT} | record, allow_nan=False) + "\n")
                file.flush()
                os.fsync(file.fileno())
            if starts_segment:
                flush(segment.parent)
        self.written = written + 1
