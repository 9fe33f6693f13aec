"""The deer-hunting paper's four functions, with the optimum where it has it and moved away.

python -m benchmarks.searchers.functions
"""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.searchers.contenders import NoSwarm
from oncotune.searchers.catalogue import SWARMS

DIMENSIONS, POPULATION, EVALUATIONS, SEEDS = 30, 30, 15_000, 10


def rastrigin(x: np.ndarray) -> np.ndarray:
    return (x**2 - 10 * np.cos(2 * np.pi * x) + 10).sum(1)


def rosenbrock(x: np.ndarray) -> np.ndarray:
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (x[:, :-1] - 1) ** 2).sum(1)


def ackley(x: np.ndarray) -> np.ndarray:
    ripple = np.exp(np.cos(2 * np.pi * x).mean(1))
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt((x**2).mean(1))) - ripple


def sphere(x: np.ndarray) -> np.ndarray:
    return (x**2).sum(1)


# The limits as the paper prints them, then the customary ones that it may have meant.
CASES = (
    *((rastrigin, 512), (rosenbrock, 2.045), (ackley, 10), (sphere, 512)),
    *((rastrigin, 5.12), (rosenbrock, 2.048), (sphere, 5.12)),
)


def median_cost(make_swarm, function, limit: float, shifted: bool) -> float:
    shift = shifted * 0.2 * limit * (-1) ** np.arange(DIMENSIONS)
    box = np.full(DIMENSIONS, -limit), limit
    swarms = [
        make_swarm(*box, budget=EVALUATIONS, population=POPULATION, seed=seed)
        for seed in range(SEEDS)
    ]
    return np.median([swarm.minimise(lambda x: function(x - shift))[1] for swarm in swarms])


if __name__ == "__main__":
    published = {f"{name}, published": partial(s, published=True) for name, s in SWARMS.items()}
    table = {
        (name, "shifted" if shifted else "as printed"): {
            f"{function.__name__} {limit}": median_cost(make_swarm, function, limit, shifted)
            for function, limit in CASES
        }
        for (name, make_swarm), shifted in product(
            (published | SWARMS | {"random": NoSwarm}).items(), (False, True)
        )
    }
    print(pd.DataFrame(table).T.to_string(float_format="{:.2g}".format))
