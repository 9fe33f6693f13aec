"""Finds images that show one scan: resized, recompressed, annotated, mirrored, turned or cropped.

Each image is cut in many ways, and each cut is compared coarsely with the whole images that an
index puts near it. The likeliest pairs are then aligned and compared finely.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from oncotune.data.likeness import CUTS, are_copies, sketch, unit

LIKELY = 0.66
NEIGHBOURS = 8
IMAGES_PER_CELL, CELLS_PER_IMAGE = 128, 8
ROUNDS = 3
BATCH = 64
"""Few enough images for their arrays to stay in the processor's cache."""
BLOCK = 1024
"""Enough images to give each cell of the index many queries at once."""


def chunks(items: np.ndarray, size: int) -> list[np.ndarray]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def by_cell(cells: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each value in `cells`, and the positions that hold it."""
    order = np.argsort(cells, kind="stable")
    values, starts = np.unique(cells[order], return_index=True)
    return zip(values.tolist(), np.split(order, starts[1:]), strict=True)


class Index:
    """Sketches in overlapping k-means cells, so that a query meets about a thousand of them."""

    def __init__(self, sketches: np.ndarray) -> None:
        self.sketches = sketches
        many = len(sketches) > IMAGES_PER_CELL * CELLS_PER_IMAGE
        self.centres = sketches[:: IMAGES_PER_CELL if many else len(sketches)].copy()
        for _ in range(ROUNDS):
            for cell, members in by_cell(self.nearest_cell(sketches)):
                self.centres[cell] = unit(sketches[members].sum(0, keepdims=True))
        homes = min(CELLS_PER_IMAGE, len(self.centres))
        cells = [
            np.argpartition(-chunk @ self.centres.T, homes - 1)[:, :homes].ravel()
            for chunk in chunks(sketches, BLOCK)
        ]
        self.members = {cell: places // homes for cell, places in by_cell(np.concatenate(cells))}

    def nearest_cell(self, queries: np.ndarray) -> np.ndarray:
        return np.concatenate([(c @ self.centres.T).argmax(1) for c in chunks(queries, BLOCK)])

    def search(self, queries: np.ndarray, owners: np.ndarray) -> Iterator[np.ndarray]:
        """Rows of (query, image, likeness), for likely images other than the query's own."""
        for cell, asked in by_cell(self.nearest_cell(queries)):
            if (members := self.members.get(cell)) is None:
                continue
            sketches = self.sketches[members].T
            for rows in chunks(asked, BLOCK):
                scores = queries[rows] @ sketches
                own = np.searchsorted(members, owners[rows]).clip(max=len(members) - 1)
                scores[np.arange(len(rows)), own] *= members[own] != owners[rows]
                for _ in range(NEIGHBOURS):
                    best = scores.argmax(1)
                    likeness = scores[np.arange(len(rows)), best]
                    if not (likely := likeness > LIKELY).any():
                        break
                    rows, best, scores = rows[likely], best[likely], scores[likely]
                    yield np.column_stack([rows, members[best], likeness[likely]])
                    scores[np.arange(len(rows)), best] = 0


def first_of_each(keys: np.ndarray) -> np.ndarray:
    return np.sort(np.unique(keys, return_index=True)[1])


def pick(thumbnails: Sequence[np.ndarray], items: np.ndarray) -> np.ndarray:
    return np.array([thumbnails[item] for item in items], np.float32)


def likely_pairs(thumbnails: Sequence[np.ndarray], index: Index, items: np.ndarray) -> np.ndarray:
    """Rows of (source, copy, cut, likeness): the likeliest few copies of each of these sources."""
    queries = np.concatenate([sketch(pick(thumbnails, batch)) for batch in chunks(items, BATCH)])
    owners = items.repeat(len(CUTS))
    hits = np.concatenate(
        [np.empty((0, 3)), *index.search(queries.reshape(len(owners), -1), owners)]
    )
    hits = hits[np.lexsort((-hits[:, 2], hits[:, 0] // len(CUTS)))]
    query, copy = hits[:, :2].T.astype(int)
    pairs = np.column_stack([owners[query], copy, query % len(CUTS), hits[:, 2]])
    pairs = pairs[first_of_each(owners[query] * len(thumbnails) + copy)]
    rank = np.arange(len(pairs)) - np.searchsorted(pairs[:, 0], pairs[:, 0])
    return pairs[rank < NEIGHBOURS]


def confirm(thumbnails: Sequence[np.ndarray], pairs: np.ndarray) -> np.ndarray:
    source, copy, cut = pairs.T
    return pairs[are_copies(pick(thumbnails, source), pick(thumbnails, copy), cut), :2]


def find_copies(thumbnails: Sequence[np.ndarray], threads: int) -> np.ndarray:
    """Pairs of positions in `thumbnails`, shaped (pairs, 2)."""
    items = np.arange(len(thumbnails))
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        wholes = pool.map(lambda batch: sketch(pick(thumbnails, batch), 1), chunks(items, BATCH))
        index = Index(np.concatenate(list(wholes))[:, 0])
        blocks = chunks(items, min(BLOCK, len(items) // 4 + 1))
        pairs = np.concatenate(list(pool.map(partial(likely_pairs, thumbnails, index), blocks)))
        # A pair is usually proposed from both ends. The likelier way round is enough.
        pairs = pairs[np.argsort(-pairs[:, 3], kind="stable"), :3].astype(int)
        pairs = pairs[first_of_each(np.sort(pairs[:, :2]) @ [len(items), 1])]
        confirmed = pool.map(partial(confirm, thumbnails), chunks(pairs, BATCH))
        return np.concatenate([np.empty((0, 2), int), *confirmed])
