"""Measures how alike two thumbnails are: coarsely for many pairs, and finely for a few.

A cut is [[top, bottom], [left, right]], in shares of the image. Reversed ends mirror it.
The last few cuts are of the transposed image, which with mirroring gives the quarter turns.
"""

from functools import cache
from itertools import product

import numpy as np
from PIL import Image

THUMBNAIL, SIDE, GRAIN_SIDE = 48, 32, 40
MIDDLE = slice(GRAIN_SIDE // 4, -GRAIN_SIDE // 4)
FREQUENCIES = 8
ALIGNMENTS = 4

# Grain, in squared grey levels: less than FLAT is background, and more than RICH is like speckle.
FLAT, RICH = 0.02, 0.5
# Correlations of shapes: what every copy reaches, and what needs no further proof.
ALIKE, IDENTICAL = 0.72, 0.99
# Grain this many times the usual is an outline, which strangers share, or an annotation.
STROKE = 2
# A copy's grain correlates above AGREES over most of the tissue, which must have some area.
AGREES, AGREEING_SHARE, LEAST_AREA = 0.75, 0.62, 0.1
# Neighbouring frames of a clip share less, which is telling only where there is much to share.
FRAME_GRAIN, FRAME_RICH_SHARE = 0.3, 0.45

WHOLE, REVERSED = (0.0, 1.0), (1.0, 0.0)
MIRRORINGS = list(product([WHOLE, REVERSED], repeat=2))
SPANS = [
    *((start / 10, end / 10) for start in range(4) for end in range(10, start + 6, -1)),
    *((0.2, 0.8), (0.25, 0.75)),
]
CUTS = np.array(
    [
        *(cut for cut in product(SPANS, SPANS) if abs(np.ptp(cut[0]) - np.ptp(cut[1])) < 0.31),
        *MIRRORINGS[1:],
        *MIRRORINGS,
    ],
    np.float32,
)
TRANSPOSED = np.arange(len(CUTS)) >= len(CUTS) - len(MIRRORINGS)


def to_thumbnail(image: Image.Image) -> np.ndarray:
    """Grey, and stretched to fill uint8. A blank image gives zeros."""
    grey = image.convert("L") if image.mode == "RGB" else image
    small = grey.resize((THUMBNAIL, THUMBNAIL), Image.Resampling.BILINEAR, reducing_gap=2)
    pixels = np.asarray(small, np.float32)
    pixels = pixels - pixels.min()
    return (pixels * (255 / pixels.max().clip(1e-4))).round().astype(np.uint8)


def centres(count: int) -> np.ndarray:
    return (np.arange(count, dtype=np.float32) + 0.5) / count


def gaussian(at: np.ndarray, pixels: int, sigma: float) -> np.ndarray:
    """Matrices that sample a line of pixels, smoothly, at positions from 0 to 1."""
    distances = (at.clip(0, 1)[..., None] - centres(pixels)) * (pixels / sigma)
    weights = np.exp(-0.5 * np.minimum(distances**2, 40))  # Spares slow subnormal numbers.
    return weights / weights.sum(-1, keepdims=True)


@cache
def smoother(side: int, sigma: float) -> np.ndarray:
    return gaussian(centres(side), side, sigma)


def sampler(spans: np.ndarray, side: int) -> np.ndarray:
    start, end = spans[..., :1], spans[..., 1:]
    return gaussian(start + (end - start) * centres(side), THUMBNAIL, 0.7)


def cut_out(images: np.ndarray, cuts: np.ndarray, side: int) -> np.ndarray:
    rows, columns = np.moveaxis(sampler(cuts, side), -3, 0)
    return rows @ images @ columns.swapaxes(-1, -2)


def both_ways(matrix: np.ndarray, images: np.ndarray) -> np.ndarray:
    return matrix @ images @ np.ascontiguousarray(matrix.T)


def blur(images: np.ndarray, sigma: float) -> np.ndarray:
    return both_ways(smoother(images.shape[-1], sigma), images)


def shapes(images: np.ndarray, sigma: float) -> np.ndarray:
    """Band-passed, with contrast evened out so that bright lettering weighs no more than tissue."""
    detail = images - blur(images, sigma)
    return detail / np.sqrt(blur(detail**2, sigma) + 2)


def grain(images: np.ndarray) -> np.ndarray:
    """High-passed down and then across, which erases the long edges that all mammograms share."""
    return both_ways(np.eye(GRAIN_SIDE, dtype=np.float32) - smoother(GRAIN_SIDE, 1), images)


def dot(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i", one, other)


def unit(images: np.ndarray) -> np.ndarray:
    vectors = images.reshape(*images.shape[:-2], -1)
    return vectors / (np.sqrt(dot(vectors, vectors))[..., None] + 1e-6)


@cache
def waves(cuts: int) -> tuple[np.ndarray, np.ndarray]:
    """Cosines over each distinct span of the first cuts, and which two spans each cut has."""
    spans, pairs = np.unique(CUTS[:cuts].reshape(-1, 2), axis=0, return_inverse=True)
    cosines = np.cos(
        np.pi * np.arange(1, FREQUENCIES + 1, dtype=np.float32)[:, None] * centres(SIDE)
    )
    return (cosines @ sampler(spans, SIDE)).reshape(-1, THUMBNAIL), pairs.reshape(-1, 2)


def sketch(images: np.ndarray, cuts: int = len(CUTS)) -> np.ndarray:
    """Unit vectors of each cut's low frequencies, shaped (images, cuts, n). Cut 0 is the whole."""
    basis, pairs = waves(cuts)
    spectra = both_ways(basis, shapes(images, 4))
    spans = len(basis) // FREQUENCIES
    spectra = spectra.reshape(-1, spans, FREQUENCIES, spans, FREQUENCIES).swapaxes(2, 3)
    turned = TRANSPOSED[:cuts]
    rows, columns = np.where(turned[:, None], pairs[:, ::-1], pairs).T
    chosen = spectra[:, rows, columns]
    chosen[:, turned] = chosen[:, turned].swapaxes(2, 3)
    return unit(chosen)


def align(sources: np.ndarray, copies: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Refine each cut of a source until it fits its copy (Lucas-Kanade)."""
    wanted = shapes(cut_out(copies, CUTS[0], SIDE), 2)
    down, across = np.gradient(unit(wanted).reshape(wanted.shape), 1 / SIDE, axis=(1, 2))
    far = centres(SIDE)
    near = 1 - far
    # How the picture changes as its top, bottom, left and right edges move.
    slopes = np.stack([down * near[:, None], down * far[:, None], across * near, across * far], 1)
    slopes, wanted = slopes.reshape(len(cuts), 4, -1), unit(wanted)
    solver = np.linalg.inv(slopes @ slopes.swapaxes(1, 2) + np.eye(4, dtype=np.float32)) @ slopes
    for _ in range(ALIGNMENTS):
        seen = unit(shapes(cut_out(sources, cuts, SIDE), 2))
        error = wanted - seen / dot(seen, wanted).clip(0.3)[:, None]
        cuts = cuts + (solver @ error[..., None]).reshape(-1, 2, 2) * np.diff(cuts)
    return cuts


def central_mean(maps: np.ndarray) -> np.ndarray:
    """The middle counts most: scanners print the same lettering round every image."""
    hump = np.sin(np.pi * centres(maps.shape[-1])) ** 2
    return maps @ hump @ hump / hump.sum() ** 2


def are_copies(sources: np.ndarray, copies: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Whether each of `copies` shows roughly the cut of its source that has that number."""
    sources = np.where(TRANSPOSED[cuts, None, None], sources.swapaxes(1, 2), sources)
    views = (sources, align(sources, copies, CUTS[cuts])), (copies, CUTS[0])
    one, other = (unit(shapes(cut_out(images, cut, SIDE), 2)) for images, cut in views)
    alike = dot(one, other)
    one, other = (grain(cut_out(images, cut, GRAIN_SIDE)) for images, cut in views)
    energies = blur(np.stack([one, other]) ** 2, 1.5)
    local = blur(one * other, 1.5) / np.sqrt(energies.prod(0) + 1e-9)
    weaker, stronger = energies.min(0), energies.max(0)
    live = weaker > FLAT
    usual = np.exp(central_mean(live * np.log(stronger + 1e-9)) / (central_mean(live) + 1e-9))
    tissue = live & (stronger < STROKE * usual[:, None, None])
    agreeing = central_mean(tissue & (local > AGREES)) / central_mean(tissue).clip(LEAST_AREA)
    middle = local[:, MIDDLE, MIDDLE].mean((1, 2))
    next_frame = (central_mean(weaker > RICH) > FRAME_RICH_SHARE) & (middle > FRAME_GRAIN)
    return (alike > IDENTICAL) | ((alike > ALIKE) & ((agreeing > AGREEING_SHARE) | next_frame))
