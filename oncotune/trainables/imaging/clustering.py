"""Fuzzy c-means with m = 2, plain and feature-weighted, for a batch of images at once.

x (batch, features, pixels) are the pixels, v (batch, clusters, features) the centres,
u (batch, clusters, pixels) the memberships, w (batch, features) the features' weights.
"""

from typing import NamedTuple

import torch
from torch import Tensor

CLUSTERS, MOST_ROUNDS, TOLERANCE, TINY = 3, 100, 1e-5, 1e-9


class Clusters(NamedTuple):
    v: Tensor
    w: Tensor

    def gaps(self, x: Tensor) -> Tensor:
        """Squared distances, weighted by w squared."""
        weights = self.w.square()[:, None]
        offset = (weights * self.v.square()).sum(2, True)
        return (weights @ x.square() - 2 * (weights * self.v) @ x + offset).clamp(min=TINY)


def shares_of_inverse(values: Tensor) -> Tensor:
    inverse = 1 / values.clamp(min=TINY)
    return inverse / inverse.sum(1, True)


def improve(x: Tensor, clusters: Clusters, weighted: bool) -> tuple[Clusters, Tensor]:
    """One round, and the objective J before it."""
    gaps = clusters.gaps(x)
    um = shares_of_inverse(gaps).square()
    mass = um.sum(2, True).clamp(min=TINY)
    v = um @ x.mT / mass
    scatter = (um @ x.square().mT - mass * v.square()).sum(1)
    return Clusters(v, shares_of_inverse(scatter) if weighted else clusters.w), (um * gaps).sum(
        (1, 2)
    )


def settle(x: Tensor, clusters: Clusters, weighted: bool) -> Clusters:
    """Each image stops by itself, so its result does not depend on the others in the batch."""
    v, w = clusters.v.clone(), clusters.w.clone()
    moving, last = torch.arange(len(x), device=x.device), x.new_full([len(x)], torch.inf)
    for _ in range(MOST_ROUNDS):
        better, J = improve(x[moving], Clusters(v[moving], w[moving]), weighted)
        v[moving], w[moving] = better
        unsettled = (last - J).abs() > TOLERANCE * J
        moving, last = moving[unsettled], J[unsettled]
        if not len(moving):
            break
    return Clusters(v, w)


def fuzzy_c_means(x: Tensor, weighted: bool) -> Clusters:
    """Starts from the means of equal bands of the first feature, and weights after plain FCM."""
    ordered = x.take_along_dim(x[:, :1].argsort(stable=True), 2)
    v = torch.stack([band.mean(2) for band in ordered.tensor_split(CLUSTERS, 2)], 1)
    plain = settle(x, Clusters(v, torch.full_like(v[:, 0], 1 / x.shape[1])), weighted=False)
    return settle(x, plain, weighted=True) if weighted else plain
