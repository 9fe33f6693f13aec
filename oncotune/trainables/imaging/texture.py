"""Texture features of uint8 grey images, shaped (batch, height, width)."""

import numpy as np
from scipy.special import entr

GREY_LEVELS = 32
# Clockwise from the top left, as steps down and across.
NEIGHBOURS = (-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)
WAVELET_LEVELS = 3
TINY = 1e-12


def histograms(codes: np.ndarray, bins: int) -> np.ndarray:
    """The share of each code in each image."""
    counts = np.array([np.bincount(image.ravel(), minlength=bins) for image in codes])
    return counts / counts.sum(1, keepdims=True).clip(1)


def inner(images: np.ndarray, down: int = 0, across: int = 0) -> np.ndarray:
    """The pixels that have eight neighbours, or one neighbour of each."""
    _, height, width = images.shape
    return images[:, 1 + down : height - 1 + down, 1 + across : width - 1 + across]


def cooccurrences(grey: np.ndarray) -> np.ndarray:
    """Symmetric and normalised, at distance 1. Shaped (4 angles, batch, levels, levels)."""
    q = (grey // (256 // GREY_LEVELS)).astype(np.uint16)
    pairs = [
        (q[:, :, :-1], q[:, :, 1:]),
        (q[:, :-1, :-1], q[:, 1:, 1:]),
        (q[:, :-1], q[:, 1:]),
        (q[:, :-1, 1:], q[:, 1:, :-1]),
    ]
    shares = np.array([histograms(a * GREY_LEVELS + b, GREY_LEVELS**2) for a, b in pairs])
    matrices = shares.reshape(4, -1, GREY_LEVELS, GREY_LEVELS)
    return (matrices + matrices.swapaxes(2, 3)) / 2


def haralick(P: np.ndarray) -> np.ndarray:
    """Haralick's (1973) f1 to f13, of matrices shaped (..., levels, levels), in natural logs.

    x and y are a matrix's row and column, s their sum and d their distance.
    """
    k, flat = np.arange(P.shape[-1]), P.reshape(*P.shape[:-2], -1)
    s = np.arange(2 * len(k) - 1)
    px, py = P.sum(-1), P.sum(-2)
    ps = flat @ ((k[:, None] + k).reshape(-1, 1) == s)
    pd = flat @ (np.abs(k[:, None] - k).reshape(-1, 1) == k)
    HX, HY, HXY, HS, HD = (entr(p).sum(-1) for p in (px, py, flat, ps, pd))
    var_x, var_y, var_d, var_s = (
        (p @ v**2 - (p @ v) ** 2).clip(0) for p, v in ((px, k), (py, k), (pd, k), (ps, s))
    )
    covariance = P @ k @ k - (px @ k) * (py @ k)
    spread, information = np.sqrt(var_x * var_y), (HX + HY - HXY).clip(0)
    statistics = [
        (flat**2).sum(-1),
        pd @ k**2,
        np.where(spread > TINY, covariance / spread.clip(TINY), 1),
        var_x,
        pd @ (1 / (1 + k**2)),
        ps @ s,
        var_s,
        HS,
        HXY,
        var_d,
        HD,
        -information / np.maximum(HX, HY).clip(TINY),
        np.sqrt(1 - np.exp(-2 * information)),
    ]
    return np.stack(statistics, -1)


def binary_patterns(grey: np.ndarray) -> np.ndarray:
    """Each inner pixel's bits say which neighbours are at least as bright, the first highest."""
    centre = inner(grey)
    codes = np.zeros_like(centre)
    for step in NEIGHBOURS:
        codes += codes + (inner(grey, *step) >= centre)
    return codes


def texture_features(grey: np.ndarray) -> np.ndarray:
    """Haralick's statistics, averaged over the angles, and the histogram of binary patterns."""
    patterns = histograms(binary_patterns(grey), 256)
    return np.hstack([haralick(cooccurrences(grey)).mean(0), patterns])


def cross_diagonal_matrix(grey: np.ndarray) -> np.ndarray:
    """Al-Janobi (2001): how often the edge neighbours' base-3 code meets the corners'."""
    centre = inner(grey)
    codes = np.zeros(centre.shape, np.uint16)
    for step in (*NEIGHBOURS[1::2], *NEIGHBOURS[::2]):
        neighbour = inner(grey, *step)
        codes = 3 * codes + (neighbour >= centre) + (neighbour > centre)
    return histograms(codes, 81 * 81).reshape(-1, 81, 81)


def haar_features(grey: np.ndarray) -> np.ndarray:
    """The coarsest Haar approximation, then the root mean square of each band of details."""
    approximation, energies = grey / 255, []
    for _ in range(WAVELET_LEVELS):
        _, height, width = approximation.shape
        even = approximation[:, : height // 2 * 2, : width // 2 * 2]
        a, b, c, d = (even[:, row::2, column::2] / 2 for row in (0, 1) for column in (0, 1))
        approximation, details = a + b + c + d, (a + b - c - d, a - b + c - d, a - b - c + d)
        energies += [np.sqrt((band**2).mean((1, 2))) for band in details]
    return np.column_stack([approximation.reshape(len(grey), -1), *energies])
