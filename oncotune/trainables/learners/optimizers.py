"""Optimizers by name."""

from collections import defaultdict
from functools import partial
from typing import Any

from torch import nn, optim

from oncotune.searchers.space import Config

MOMENTUM = 0.9
# Some need far larger steps than Adam, and with these one range of learning rates serves all.
RATE_FACTORS = {"sgd": 10, "nesterov": 10, "adadelta": 1000}
OPTIMIZERS: dict[str, Any] = {
    "adamw": partial(optim.AdamW, fused=True),
    "adam": partial(optim.Adam, fused=True),
    "nadam": optim.NAdam,
    "adagrad": optim.Adagrad,
    "adadelta": optim.Adadelta,
    "adamax": optim.Adamax,
    "rmsprop": partial(optim.RMSprop, alpha=0.9),
    "sgd": partial(optim.SGD, fused=True),
    "nesterov": partial(optim.SGD, momentum=MOMENTUM, nesterov=True, fused=True),
}


def make_optimizer(network: nn.Module, config: Config) -> optim.Optimizer:
    """Each group's `peak` is its highest learning rate.

    A network's `encoder` is pretrained, and learns at `encoder_rate` times the rest's rate.
    """
    name, parts = config["optimizer"], defaultdict(list)
    for path, parameter in network.named_parameters():
        parts[path.startswith("encoder.")].append(parameter)
    rate = config["learning_rate"] * RATE_FACTORS.get(name, 1)
    groups = [
        {"params": parameters, "peak": rate * (config.get("encoder_rate", 1) if pretrained else 1)}
        for pretrained, parameters in parts.items()
    ]
    # Only AdamW keeps the decay out of the gradient, where it would weigh far more.
    options = {"weight_decay": config.get("weight_decay", 0) / (1 if name == "adamw" else 100)}
    if name == "sgd":
        options["momentum"] = config.get("momentum", MOMENTUM)
    return OPTIMIZERS[name](groups, **options)
