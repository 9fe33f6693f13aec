"""A Ray Tune search space as one of ours, and its nested configurations as flat ones."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ray.tune.search import sample

from oncotune.searchers.space import Choice, Conditions, Config, Parameter, Range, Space


def unsupported(name: str, what: str) -> ValueError:
    return ValueError(
        f"{name} is {what}, which this searcher does not support. Use tune.choice, or a uniform, "
        "log, quantised or integer range. For conditions, put dictionaries inside tune.choice."
    )


def to_range(name: str, domain: sample.Float | sample.Integer) -> Parameter:
    sampler, step = domain.get_sampler(), None
    if isinstance(sampler, sample.Quantized):
        sampler, step = sampler.get_sampler(), sampler.q
    if not isinstance(sampler, sample.Uniform | sample.LogUniform):
        raise unsupported(name, f"drawn from a {sampler} distribution")
    low, high = domain.lower, domain.upper
    if isinstance(domain, sample.Integer):
        step = int(step or 1)
        # As in Tune, the upper bound is left out unless the step is larger than 1.
        low, high = math.ceil(low / step) * step, int(high) - (step == 1)
    elif step:
        step = float(step)
    if low > high:
        raise ValueError(f"{name} has no values between {domain.lower} and {domain.upper}.")
    log = isinstance(sampler, sample.LogUniform)
    return Choice([low]) if low == high else Range(low, high, log, step)


def options(domain: sample.Categorical) -> dict[Any, Any]:
    """Options by key. Numbers are their own keys, so that the surrogate knows their order."""
    values = list(domain.categories)
    if all(type(value) in (int, float) and math.isfinite(value) for value in values):
        return {value: value for value in values}
    return {f"#{values.index(value)}": value for value in values}


def children(name: str, node: Any) -> Iterator[tuple[Any, str, Any]]:
    if isinstance(node, Mapping) or type(node) in (list, tuple):
        for key, child in node.items() if isinstance(node, Mapping) else enumerate(node):
            yield key, f"{name}[{key!r}]", child


def parameters(name: str, node: Any, when: Conditions) -> Iterator[tuple[str, Parameter]]:
    if isinstance(node, sample.Categorical):
        if not node.categories:
            raise ValueError(f"{name} has no options.")
        yield name, Choice(list(options(node)), when=when)
        for key, option in options(node).items():
            yield from parameters(f"{name}{key}", option, {name: [key]})
    elif isinstance(node, sample.Float | sample.Integer):
        yield name, replace(to_range(name, node), when=when)
    elif isinstance(node, sample.Domain):
        raise unsupported(name, "tune.sample_from")
    elif isinstance(node, Mapping) and "grid_search" in node:
        raise unsupported(name, "tune.grid_search")
    else:
        for _, child_name, child in children(name, node):
            yield from parameters(child_name, child, when)


def nest(name: str, node: Any, flat: Config) -> Any:
    if isinstance(node, sample.Categorical):
        return nest(f"{name}{flat[name]}", options(node)[flat[name]], flat)
    if isinstance(node, sample.Domain):
        return flat[name]
    built = {key: nest(inner, child, flat) for key, inner, child in children(name, node)}
    if not built:
        return node
    return built if isinstance(node, Mapping) else type(node)(built.values())


def flatten(name: str, node: Any, value: Any, exact: bool = False) -> Config:
    """The inverse of `nest`. Constants may be left out, and tell a choice's options apart."""
    if isinstance(node, sample.Categorical):
        for key, option in options(node).items():
            try:
                return {name: key} | flatten(f"{name}{key}", option, value, exact=True)
            except ValueError:
                continue
        raise ValueError(f"{name} is {value!r}, which is not one of its options.")
    if isinstance(node, sample.Float | sample.Integer):
        value = value.item() if hasattr(value, "item") else value
        if value not in (parameter := to_range(name, node)):
            raise ValueError(f"{name} is {value!r}, which is outside its range.")
        return {name: parameter.nearest(value)}
    if not any(parameters(name, node, {})):
        if exact and value != node:
            raise ValueError(f"{name} is {value!r}, and not {node!r}.")
        return {}
    given = {key: child for key, _, child in children(name, value)}
    flat: Config = {}
    for key, inner, child in children(name, node):
        if key not in given and (exact or any(parameters(inner, child, {}))):
            raise ValueError(f"{inner} is missing.")
        flat |= flatten(inner, child, given.get(key), exact)
    return flat


class TuneSpace:
    def __init__(self, template: Mapping[str, Any]) -> None:
        self.template = template
        self.space = Space(dict(parameters("config", template, {})))

    def nest(self, flat: Config) -> dict[str, Any]:
        return nest("config", self.template, flat)

    def flatten(self, config: Mapping[str, Any]) -> Config:
        return flatten("config", self.template, config)
