"""Gaussian process regression with a trend and a Matérn 5/2 kernel, and expected improvement.

Symbols: x (points, columns) inputs, y (points,) standardised scores, K their covariance,
r scaled distances. Columns that encode one parameter share a length scale.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize, special
from scipy.spatial.distance import cdist

ROOT_5 = np.sqrt(5)
# Means and spreads of the normal priors on logarithms.
LENGTH_PRIOR = -0.5, 1.0
SIGNAL_PRIOR = 0.0, 1.0
NOISE_PRIOR = -8.0, 2.0
LEAST_NOISE = 1e-6
FITTING_STEPS = 15
# Spreads of the normal priors on the trend's three kinds of term.
SLOPE, BEND, BOWL = 0.7, 1.0, 1.2


def matern(r: np.ndarray) -> np.ndarray:
    return (1 + ROOT_5 * r + 5 / 3 * r**2) * np.exp(-ROOT_5 * r)


def trend(x: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """Basis functions: a slope for each column, a bend for each number, and one bowl for all.

    The bowl lets a few trials show whether the edges of the space are bad. Without it, expected
    improvement spends many trials in corners, where the doubt is greatest.
    """
    centred = 2 * x - ordered
    bends = centred[:, ordered] ** 2 - 1 / 3
    terms = SLOPE * centred, BEND * bends, BOWL * bends.sum(1)
    return np.column_stack(terms) / np.sqrt(x.shape[1])


def invert(K: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of K's Cholesky factor, and that factor's diagonal."""
    factor = linalg.cholesky(K, lower=True, check_finite=False)
    return linalg.lapack.dtrtri(factor, lower=True)[0], factor.diagonal()


@dataclass(frozen=True)
class Kernel:
    lengths: np.ndarray
    signal: float
    noise: float
    ordered: np.ndarray
    """Which columns are numbers. The others mark options."""

    def __call__(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        local = self.signal * matern(cdist(a / self.lengths, b / self.lengths))
        return local + trend(a, self.ordered) @ trend(b, self.ordered).T

    def variance(self, points: np.ndarray) -> np.ndarray:
        return self.signal + (trend(points, self.ordered) ** 2).sum(1)


def negative_log_posterior(
    logs: np.ndarray, gaps: np.ndarray, y: np.ndarray, fixed: np.ndarray
) -> tuple[float, np.ndarray]:
    """With its gradient. `gaps` (parameters, points²) holds squared distances along each.

    `fixed` is the part of the covariance that is not fitted.
    """
    weights, (signal, noise) = np.exp(-2 * logs[:-2]), np.exp(logs[-2:])
    r = np.sqrt(weights @ gaps).reshape(len(y), len(y))
    decay = signal * np.exp(-ROOT_5 * r)
    slope = decay * (1 + ROOT_5 * r)
    K = slope + 5 / 3 * r**2 * decay
    whiten, diagonal = invert(K + fixed + (noise + LEAST_NOISE) * np.eye(len(y)))
    precision = whiten.T @ whiten
    alpha = precision @ y
    W = precision - np.outer(alpha, alpha)
    by_length = 5 / 3 * weights * (gaps @ (W * slope).ravel())
    gradient = np.append(by_length, [np.vdot(W, K), noise * W.trace()]) / 2
    mean, spread = prior(len(weights))
    z = (logs - mean) / spread
    return (y @ alpha + z @ z) / 2 + np.log(diagonal).sum(), gradient + z / spread


def prior(parameters: int) -> np.ndarray:
    # Distances grow with the root of the dimension, and so must the lengths.
    length = LENGTH_PRIOR[0] + np.log(parameters) / 2, LENGTH_PRIOR[1]
    return np.array([*[length] * parameters, SIGNAL_PRIOR, NOISE_PRIOR]).T


def fit_kernel(x: np.ndarray, y: np.ndarray, doubt: np.ndarray, owners: np.ndarray) -> Kernel:
    """The most probable kernel. `owners` numbers each column's parameter; `doubt` adds noise."""
    parts = [x[:, owners == owner] for owner in range(owners.max() + 1)]
    gaps = np.array([cdist(part, part, "sqeuclidean").ravel() for part in parts])
    mean, spread = prior(len(parts))
    ordered = (np.bincount(owners) == 1)[owners]
    basis = trend(x, ordered)
    logs = optimize.minimize(
        negative_log_posterior,
        mean,
        args=(gaps, y, basis @ basis.T + np.diag(doubt)),
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(mean - 4 * spread, mean + 4 * spread),
        options={"maxiter": FITTING_STEPS, "ftol": 1e-3},
    ).x
    signal, noise = np.exp(logs[-2:])
    return Kernel(np.exp(logs[:-2])[owners], signal, noise, ordered)


class Posterior:
    def __init__(self, kernel: Kernel, x: np.ndarray, y: np.ndarray, doubt: np.ndarray) -> None:
        self.kernel, self.x = kernel, x
        self.whiten, _ = invert(kernel(x, x) + np.diag(kernel.noise + doubt + LEAST_NOISE))
        self.whitened_y = self.whiten @ y

    def predict(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Means and standard deviations."""
        v = self.whiten @ self.kernel(self.x, points)
        variance = self.kernel.variance(points) - np.einsum("ij,ij->j", v, v)
        return self.whitened_y @ v, np.sqrt(variance.clip(1e-12))


def log_expected_improvement(mean: np.ndarray, spread: np.ndarray, best: float) -> np.ndarray:
    """In a form that still orders points where the improvement itself would round to zero."""
    z = ((mean - best) / spread).clip(-1e4, 30)
    mills = np.sqrt(np.pi / 2) * special.erfcx(-z / np.sqrt(2))
    return np.log(spread) - z**2 / 2 - np.log(2 * np.pi) / 2 + np.log1p(z * mills)
