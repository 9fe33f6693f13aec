"""Pruning and the choice of regime, as functions of the trials so far."""

from oncotune.platform.allocation import rank_regimes
from oncotune.platform.pruning import should_prune
from oncotune.platform.trial import State, Trial


def trial(curve, planned=8, regime="full", number=0, default=False):
    steps = [{"score": own, "planned": planned, "metrics": {"log_loss": 1}} for own in curve]
    return Trial(number, "transfer", {"regime": regime}, default, State.RUNNING, steps)


def pruned(candidate, *rivals):
    return should_prune(candidate, [candidate, *rivals])


def test_the_worse_half_stops_at_a_rung_and_only_there():
    rival = trial([0.7, 0.8, 0.9, 0.9])
    assert pruned(trial([0.5, 0.6]), rival)
    assert not pruned(trial([0.5]), rival)
    assert not pruned(trial([0.85, 0.6]), rival)
    assert not pruned(trial([0.5, 0.6]))


def test_trials_are_compared_at_the_same_share_of_their_steps():
    assert pruned(trial([0.6] * 4, planned=16), trial([0.7, 0.1], planned=4))
    assert not pruned(trial([0.6] * 4, planned=16), trial([0.5, 0.9, 0.9, 0.9], planned=4))


def test_other_regimes_do_not_count_and_the_default_is_spared():
    assert not pruned(trial([0.5, 0.6]), trial([0.9, 0.9], regime="tail"))
    assert not pruned(trial([0.5, 0.6], default=True), trial([0.9, 0.9]))


def test_turns_go_to_the_cheap_regime_until_it_stalls_or_trails():
    def next_regime(*results):
        trials = [trial([s], 1, regime, n) for n, (regime, s) in enumerate(results)]
        return rank_regimes({"frozen": 1, "full": 3}, trials)[0]

    assert next_regime(("frozen", 0.9), ("full", 0.9)) == "frozen"
    assert next_regime(("frozen", 0.9), ("full", 0.9), *[("frozen", 0.89)] * 3) == "full"
    assert next_regime(("frozen", 0.85), ("full", 0.9)) == "full"
