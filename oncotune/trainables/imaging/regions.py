"""Finding a region in one grey image. Where there is none to find, it is the whole image."""

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.measure import find_contours

from oncotune.trainables.scoring.masks import TOUCHING, around

MOST_ROUNDS = 20
OUTLINE_POINTS, HARMONICS = 64, 16


def largest_component(mask: np.ndarray) -> np.ndarray:
    regions, count = ndimage.label(mask, TOUCHING)
    return regions == np.bincount(regions[mask]).argmax() if count else np.ones_like(mask)


def breast(grey: np.ndarray) -> np.ndarray:
    """Holes are filled, since a dark lesion is still inside the breast."""
    return ndimage.binary_fill_holes(largest_component(grey > threshold_otsu(grey)))


def grow_region(grey: np.ndarray, tolerance: float) -> np.ndarray:
    """From the brightest smoothed point, through pixels within `tolerance` of the region's mean.

    Each round takes all the pixels that it can reach, and then moves the mean.
    """
    seed = np.unravel_index(ndimage.gaussian_filter(grey, 2).argmax(), grey.shape)
    region = np.zeros(grey.shape, bool)
    region[seed] = True
    for _ in range(MOST_ROUNDS):
        alike = region | (np.abs(grey - grey[region].mean()) <= tolerance)
        regions, _ = ndimage.label(alike, TOUCHING)
        region, before = regions == regions[seed], region
        if np.array_equal(region, before):
            break
    return region


def padded_box(region: np.ndarray, padding: int) -> tuple[slice, ...]:
    return tuple(slice(max((s.start or 0) - padding, 0), s.stop + padding) for s in around(region))


def centre_distances(region: np.ndarray) -> np.ndarray:
    """Of the distances from centroid to outline: mean, deviation and relative harmonics."""
    padded = np.pad(region, 1)
    outline = max(find_contours(padded, 0.5, "high"), key=len)
    along = np.append(0, np.hypot(*np.diff(outline, axis=0).T).cumsum())
    stops = np.linspace(0, along[-1], OUTLINE_POINTS, endpoint=False)
    points = np.column_stack([np.interp(stops, along, axis) for axis in outline.T])
    distances = np.hypot(*(points - np.argwhere(padded).mean(0)).T) / len(region)
    spectrum = np.abs(np.fft.rfft(distances))
    return np.array([distances.mean(), distances.std(), *spectrum[1 : HARMONICS + 1] / spectrum[0]])
