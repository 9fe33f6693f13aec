"""The Ray searchers: through Tune's interface, and in a real Tuner."""

import math

import pytest
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search import ConcurrencyLimiter, Searcher

from oncotune.platform.embedded import private_ray
from oncotune.searchers import AquilaSearch, BDHOASearch, ChickenSwarmSearch, CSOSearch, DHOASearch

THREE = [AquilaSearch, BDHOASearch, ChickenSwarmSearch]
LINE = {"x": tune.uniform(-1, 1)}
EVERYTHING = LINE | {
    "rate": tune.loguniform(1e-4, 1e-1),
    "share": tune.quniform(0.2, 1.0, 0.2),
    "decay": tune.qloguniform(1e-3, 1e-1, 1e-3),
    "net": {"layers": tune.randint(1, 4), "width": tune.qrandint(5, 32, 8), "name": "mlp"},
    "units": [tune.lograndint(1, 100), tune.qlograndint(4, 64, 4)],
    "shape": tune.choice([[1, 2], [3], None]),
    "optimizer": tune.choice([{"name": "adam"}, {"name": "sgd", "momentum": tune.uniform(0, 1)}]),
    "only": tune.randint(3, 4),
}


def drive(searcher, trials, first=0):
    proposed = []
    for number in range(first, first + trials):
        if (config := searcher.suggest(str(number))) == Searcher.FINISHED:
            break
        searcher.on_trial_complete(str(number), {"loss": (config["x"] - 0.5) ** 2})
        proposed.append(config)
    return proposed


@pytest.mark.parametrize("published", [False, True])
@pytest.mark.parametrize("kind", [*THREE, DHOASearch, CSOSearch])
class TestEveryRaySearcher:
    def test_every_supported_domain(self, kind, published):
        proposed = drive(kind(EVERYTHING, "loss", "min", budget=25, published=published), 99)
        assert len(proposed) == 25
        for c in proposed:
            assert -1 <= c["x"] <= 1 and 1e-4 <= c["rate"] <= 1e-1 and c["only"] == 3
            assert c["share"] in (0.2, 0.4, 0.6, 0.8, 1.0) and c["decay"] == round(c["decay"], 3)
            assert c["net"]["layers"] in (1, 2, 3) and c["net"]["width"] in (8, 16, 24, 32)
            assert c["units"][0] in range(1, 100) and c["units"][1] in range(4, 65, 4)
            assert c["shape"] in ([1, 2], [3], None) and c["net"]["name"] == "mlp"
            assert ("momentum" in c["optimizer"]) == (c["optimizer"]["name"] == "sgd")

    def test_save_and_restore_with_a_trial_running(self, kind, published, tmp_path):
        original, copy = (kind(LINE, "loss", "min", budget=30, published=published) for _ in "ab")
        drive(original, 13)
        original.suggest("running")
        original.save(tmp_path / "state")
        copy.restore(tmp_path / "state")
        for searcher in original, copy:
            searcher.on_trial_complete("running", {"loss": -1.0})
        assert drive(copy, 99, first=13) == drive(original, 99, first=13) != []

    def test_min_and_max_mirror_each_other(self, kind, published):
        low, high = (kind(LINE, "loss", m, budget=30, published=published) for m in ("min", "max"))
        for number, config in enumerate(drive(low, 30)):
            assert high.suggest(str(number)) == config
            high.on_trial_complete(str(number), {"loss": -((config["x"] - 0.5) ** 2)})

    def test_odd_endings(self, kind, published):
        searcher = kind(LINE, "loss", "min", budget=15, published=published)
        endings = [({"loss": math.nan}, False), (None, True), (None, False), ({"other": 1}, False)]
        for number, (result, error) in enumerate(endings):
            searcher.suggest(str(number))
            searcher.on_trial_complete(str(number), result, error)
        searcher.on_trial_complete("never suggested", {"loss": 0})
        assert len(drive(searcher, 99, first=4)) == 11


def test_min_means_min():
    proposed = drive(AquilaSearch(LINE, "loss", "min", budget=15), 15)
    assert min(abs(config["x"] - 0.5) for config in proposed) < 0.02


def test_given_points_go_first_and_once():
    points = drive(AquilaSearch(EVERYTHING, "loss", "min", budget=4, seed=7), 4)
    searcher = AquilaSearch(EVERYTHING, "loss", "min", budget=5, points_to_evaluate=points * 2)
    *first, last = drive(searcher, 99)
    assert first == points and last not in points


def test_earlier_results_are_learned_from_and_not_run():
    points = [{"x": x} for x in (-1, -0.6, -0.2, 0.2, 0.7, 1)]
    rewards = [(point["x"] - 0.5) ** 2 for point in points]
    searcher = AquilaSearch(
        LINE, "loss", "min", budget=1, points_to_evaluate=points, evaluated_rewards=rewards
    )
    (config,) = drive(searcher, 99)
    assert 0.3 < config["x"] < 0.7


@pytest.mark.parametrize(
    ("domain", "named"),
    [
        (tune.randn(), "Normal"),
        (tune.qrandn(0, 1, 0.1), "Normal"),
        (tune.sample_from(lambda _: 1), "sample_from"),
        (tune.grid_search([1, 2]), "grid_search"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(domain, named):
    with pytest.raises(ValueError, match=rf"\['net'\]\['odd'\].*{named}"):
        AquilaSearch({"net": {"odd": domain}}, budget=1)


@pytest.mark.parametrize(("point", "named"), [({"x": 4}, "outside"), ({}, "missing")])
def test_a_point_outside_the_space_is_refused(point, named):
    with pytest.raises(ValueError, match=rf"\['x'\].*{named}"):
        AquilaSearch(LINE, budget=1, points_to_evaluate=[point])


def climb(config):
    if config["x"] < -0.8:
        raise ArithmeticError
    for epoch in range(1, 5):
        tune.report({"loss": (config["x"] - 0.5) ** 2 + 1 / epoch})


@pytest.fixture(scope="class")
def storage():
    with private_ray(num_cpus=2) as scratch:
        yield str(scratch)


class TestInATuner:
    def tuner(self, storage, searcher, space, scheduler=None, **run):
        return tune.Tuner(
            climb,
            param_space=space,
            tune_config=tune.TuneConfig(
                metric="loss",
                mode="min",
                search_alg=ConcurrencyLimiter(searcher, 2),
                scheduler=scheduler,
                num_samples=-1,
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(storage_path=storage, verbose=0, **run),
        )

    @pytest.mark.parametrize("kind", THREE)
    def test_with_a_limiter_asha_and_a_crash(self, storage, kind):
        searcher = kind(budget=14, points_to_evaluate=[{"x": -0.9}])
        asha = ASHAScheduler(max_t=4, reduction_factor=2)
        results = self.tuner(storage, searcher, LINE | {"fixed": 1}, asha).fit()
        assert len(results) == 14 and results.num_errors >= 1
        assert any(result.metrics.get("training_iteration", 4) < 4 for result in results)
        assert results.get_best_result().config == {"x": pytest.approx(0.5, abs=0.2), "fixed": 1}

    def test_a_small_nested_space_ends_when_it_is_used_up(self, storage):
        optimizers = [{"name": "adam"}, {"name": "sgd", "momentum": tune.choice([0.5, 0.9])}]
        space = {"x": tune.choice([0, 1]), "optimizer": tune.choice(optimizers)}
        results = self.tuner(storage, BDHOASearch(budget=20, published=True), space).fit()
        found = [(r.config["x"], r.config["optimizer"].get("momentum", 0)) for r in results]
        assert sorted(found) == [(x, momentum) for x in (0, 1) for momentum in (0, 0.5, 0.9)]

    def test_a_restored_tuner_goes_on(self, storage, monkeypatch, tmp_path):
        class Crash(tune.Callback):
            def on_step_end(self, iteration, trials, **info):
                if len(trials) > 5 and not (tmp_path / "crashed").exists():
                    (tmp_path / "crashed").touch()
                    raise ZeroDivisionError

        monkeypatch.setenv("TUNE_GLOBAL_CHECKPOINT_S", "0")
        space = {"x": tune.uniform(0, 1)}
        tuner = self.tuner(storage, AquilaSearch(budget=10), space, name="a", callbacks=[Crash()])
        with pytest.raises(ZeroDivisionError):
            tuner.fit()
        results = tune.Tuner.restore(f"{storage}/a", climb, param_space=space).fit()
        assert len({result.config["x"] for result in results}) == len(results) == 10
