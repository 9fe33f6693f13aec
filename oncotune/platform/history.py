"""A study's trials as its searcher saw them, and the flights of its swarm."""

from itertools import accumulate

import numpy as np

from oncotune.platform.study import Study
from oncotune.platform.trial import Trial
from oncotune.searchers.catalogue import SWARMS, SwarmSettings, make_proposer
from oncotune.searchers.guided import GuidedSwarm
from oncotune.searchers.proposer import Observation, generator
from oncotune.searchers.published import PublishedSwarm
from oncotune.searchers.space import Choice, Space


def observe(study: Study, trial: Trial) -> Observation:
    """To a searcher, a trial past a limit has failed."""
    counts = trial.sound and study.fits(trial)
    curve = list(accumulate(trial.curve, max)) if counts else []
    return Observation(trial.config, curve, trial.planned, running=not trial.finished)


def swarm_trials(study: Study) -> list[Trial]:
    """Those that a swarm proposed."""
    if study.header["settings"]["searcher"] not in SWARMS or "opening" not in study.header:
        return []
    return [own for own in study.trials if own.config not in study.header["opening"][own.system]]


def flight_before(study: Study, trial: Trial) -> list[np.ndarray]:
    """The agents after each round that led to one of `swarm_trials`.

    A proposal depends only on the trials before it and a seed, so it is flown again, not stored.
    """
    settings = study.header["settings"]
    space, seed = Space.from_json(study.header["spaces"][trial.system]), settings["seed"]
    history = [
        observe(study, own)
        if own.finished and own.ended <= trial.started
        else Observation(own.config, running=True)
        for own in study.trials[: trial.id]
        if own.system == trial.system
    ]
    swarm = make_proposer(settings["searcher"], seed, SwarmSettings(**settings["swarm"]))
    if isinstance(swarm, PublishedSwarm):
        swarm(space, history)
        return swarm.rounds
    if isinstance(space.parameters.get("regime"), Choice):
        space = space.pin(regime=trial.regime)
    rng = generator(seed, history)
    return swarm.flight(space, history, rng) if isinstance(swarm, GuidedSwarm) else []
