"""Decodes each file once, on every core, and keeps only what is small."""

import hashlib
import json
import os
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from oncotune.data import memo
from oncotune.data.arrays import archive_of
from oncotune.data.images import UnreadableError, decode, plain, to_square
from oncotune.data.likeness import THUMBNAIL, to_thumbnail
from oncotune.data.masks import measure_mask
from oncotune.spool import allocate

FILES_AHEAD = 512

Progress = Callable[[int, int], None]
"""Told how much is done, and of how much."""


class Scan(NamedTuple):
    width: int
    height: int
    format: str
    digest: str
    """Of the decoded pixels, so a copy in another lossless format has the same."""
    patient: str
    exam: str


class Outline(NamedTuple):
    """What is kept of a mask."""

    width: int
    height: int
    lesion: float
    two_toned: bool


@dataclass
class Survey:
    scans: dict[Path, Scan] = field(default_factory=dict)
    thumbnails: dict[Path, np.ndarray] = field(default_factory=dict)
    squares: dict[Path, np.ndarray] = field(default_factory=dict)
    outlines: dict[Path, Outline] = field(default_factory=dict)
    faults: dict[Path, str] = field(default_factory=dict)

    def read_image(self, path: Path, room: np.ndarray | None) -> None:
        """`room` is shaped (3, side, side). A grey square takes only the first third."""
        decoded = decode(path)
        image = plain(decoded.image)
        digest = hashlib.sha256(f"{image.size}".encode())
        digest.update(image.tobytes())
        tint = "colour" if image.mode == "RGB" else "grey"
        self.thumbnails[path] = to_thumbnail(image)
        self.scans[path] = Scan(
            *image.size,
            format=f"{tint} {decoded.format}",
            digest=digest.hexdigest()[:16],
            patient=decoded.patient,
            exam=decoded.exam,
        )
        if room is not None:
            square = to_square(image, room.shape[1])
            self.squares[path] = room[: square.shape[2]].reshape(square.shape)
            self.squares[path][:] = square

    def read_mask(self, path: Path) -> None:
        image = decode(path).image
        self.outlines[path] = Outline(*image.size, *measure_mask(image))


def stamp(path: Path) -> str:
    """Changes whenever the file does."""
    try:
        stat = (archive_of(path) or path).stat()
    except (OSError, ValueError):
        return ""
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {path}"


def recall(key: str, stamps: dict[Path, str]) -> Survey:
    survey = Survey()
    if stored := memo.recall(key):
        scans, outlines = json.loads(stored["facts"].tobytes())
        thumbnails = dict(zip(scans, stored["thumbnails"], strict=True))
        for path, mark in stamps.items():
            if mark in scans:
                survey.scans[path], survey.thumbnails[path] = Scan(*scans[mark]), thumbnails[mark]
            if mark in outlines:
                survey.outlines[path] = Outline(*outlines[mark])
    return survey


def remember(key: str, stamps: dict[Path, str], survey: Survey) -> None:
    kinds = survey.scans, survey.outlines
    facts = json.dumps([{stamps[path]: fact for path, fact in kind.items()} for kind in kinds])
    thumbnails = np.array([survey.thumbnails[path] for path in survey.scans], np.uint8)
    memo.remember(
        key,
        facts=np.frombuffer(facts.encode(), np.uint8),
        thumbnails=thumbnails.reshape(-1, THUMBNAIL, THUMBNAIL),
    )


def survey_files(
    images: Collection[Path],
    masks: Collection[Path],
    side: int | None,
    threads: int,
    progress: Progress,
) -> Survey:
    """With a `side`, the same decoding also gives the squares that models train on."""
    stamps = {path: stamp(path) for path in (*images, *masks)}
    key = f"survey {os.path.commonpath({path.parent for path in images})}"
    survey = recall(key, stamps)
    known = len(survey.scans) + len(survey.outlines)
    jobs = [(path, False) for path in images if side or path not in survey.scans]
    jobs += [(path, True) for path in masks if path not in survey.outlines]

    rooms = (
        dict(zip(images, allocate((len(images), 3, side, side), np.uint8), strict=True))
        if side
        else {}
    )

    def read(job: tuple[Path, bool]) -> None:
        path, is_mask = job
        try:
            survey.read_mask(path) if is_mask else survey.read_image(path, rooms.get(path))
        except UnreadableError as error:
            survey.faults[path] = error.reason

    with ThreadPoolExecutor(threads) as pool:
        for done, _ in enumerate(pool.map(read, jobs, buffersize=FILES_AHEAD), 1):
            progress(done, len(jobs))
    if len(survey.scans) + len(survey.outlines) > known:
        remember(key, stamps, survey)
    return survey
