"""Time and memory of one suggestion as the finished trials pile up.

python -m benchmarks.searchers.long_search
"""

import time
import tracemalloc

import numpy as np

from benchmarks.searchers.problems import AQUILA_PAPER, MadeUp
from oncotune.searchers.catalogue import make_proposer
from oncotune.searchers.proposer import Observation


def history_of(trials: int) -> list[Observation]:
    """Two trials in three are pruned."""
    points = np.random.default_rng(0).random((trials, len(AQUILA_PAPER.parameters)))
    configs = [AQUILA_PAPER.decode(point) for point in points]
    scores, rise = MadeUp(AQUILA_PAPER, 0).scores(configs), np.linspace(0.5, 1, 8)
    return [
        Observation(config, list(score * rise[: (8, 2, 4)[number % 3]]), planned=8)
        for number, (config, score) in enumerate(zip(configs, scores, strict=True))
    ]


if __name__ == "__main__":
    for name in ("aquila", "bdhoa", "chicken"):
        for trials in (200, 2000):
            history, seconds = history_of(trials), []
            for seed in range(9):
                began = time.perf_counter()
                make_proposer(name, seed)(AQUILA_PAPER, history)
                seconds.append(time.perf_counter() - began)
            tracemalloc.start()
            make_proposer(name, 0)(AQUILA_PAPER, history)
            megabytes = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            print(f"{name}, {trials} trials: {np.median(seconds):.3f} s, peak {megabytes:.0f} MB")
