"""Searchers by name."""

from collections.abc import Callable

from oncotune.searchers.proposer import Proposer, RandomProposer


def optuna(seed: int) -> Proposer:
    from oncotune.searchers.tpe import OptunaProposer

    return OptunaProposer(seed)


SEARCHERS: dict[str, Callable[[int], Proposer]] = {"optuna": optuna, "random": RandomProposer}
DEFAULT_SEARCHER = "optuna"
