"""Searchers by name."""

from pydantic import Field

from oncotune.errors import UserError
from oncotune.searchers.aquila import Aquila
from oncotune.searchers.chicken_swarm import ChickenSwarm, MutationalChickenSwarm
from oncotune.searchers.deer_hunting import BalancedDeerHunting, DeerHunting
from oncotune.searchers.guided import GuidedSwarm
from oncotune.searchers.proposer import Proposer, RandomProposer
from oncotune.searchers.published import PublishedSwarm
from oncotune.searchers.swarm import Swarm
from oncotune.sections import Section

SWARMS: dict[str, type[Swarm]] = {
    "aquila": Aquila,
    "bdhoa": BalancedDeerHunting,
    "chicken": MutationalChickenSwarm,
    "dhoa": DeerHunting,
    "cso": ChickenSwarm,
}
SEARCHERS = (*SWARMS, "optuna", "random")
DEFAULT_SEARCHER = "aquila"


class SwarmSettings(Section):
    published: bool = False
    population: int | None = Field(default=None, gt=0, le=10_000)
    budget: int = Field(default=PublishedSwarm.budget, gt=0)
    """The trials over which a published swarm spreads its generations."""


def make_proposer(name: str, seed: int, swarm: SwarmSettings | None = None) -> Proposer:
    swarm = swarm or SwarmSettings()
    if name in SWARMS:
        algorithm = SWARMS[name]
        if swarm.population and swarm.population < algorithm.fewest_agents:
            raise UserError(f"{name} needs a population of at least {algorithm.fewest_agents}.")
        if swarm.published:
            population = swarm.population or PublishedSwarm.population
            return PublishedSwarm(algorithm, seed, population, swarm.budget)
        return GuidedSwarm(algorithm, seed, swarm.population or GuidedSwarm.population)
    if swarm != SwarmSettings():
        raise UserError(f"{name} is not a swarm. Remove the swarm settings, or choose a swarm.")
    if name == "optuna":
        from oncotune.searchers.tpe import OptunaProposer

        return OptunaProposer(seed)
    return RandomProposer(seed)
