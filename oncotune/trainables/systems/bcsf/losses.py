"""Keras's losses for each image, from log probabilities `log_p` and one-hot labels `y`."""

from collections.abc import Callable

from torch import Tensor


def cross_entropy(log_p: Tensor, y: Tensor) -> Tensor:
    return -(y * log_p).sum(1)


def kl(log_p: Tensor, y: Tensor) -> Tensor:
    return (y.xlogy(y) - y * log_p).sum(1)


def poisson(log_p: Tensor, y: Tensor) -> Tensor:
    return (log_p.exp() - y * log_p).mean(1)


def shortfalls(log_p: Tensor, y: Tensor) -> Tensor:
    return (1 - (2 * y - 1) * log_p.exp()).relu()


def categorical_hinge(log_p: Tensor, y: Tensor) -> Tensor:
    p = log_p.exp()
    return (1 + ((1 - y) * p).amax(1) - (y * p).sum(1)).relu()


LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "cross_entropy": cross_entropy,
    "kl": kl,
    "poisson": poisson,
    "hinge": lambda log_p, y: shortfalls(log_p, y).mean(1),
    "squared_hinge": lambda log_p, y: shortfalls(log_p, y).square().mean(1),
    "categorical_hinge": categorical_hinge,
}
