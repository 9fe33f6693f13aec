import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from oncotune.searchers import gaussian_process as gp
from oncotune.searchers.evidence import weigh
from oncotune.searchers.proposer import Observation
from oncotune.searchers.space import Choice, Range, Space
from oncotune.searchers.surrogate import MOST_TRIALS, Surrogate, describe

RNG = np.random.default_rng(0)
X, Y = RNG.random((12, 2)), RNG.standard_normal(12)


def test_the_posterior_agrees_with_scikit_learn(monkeypatch):
    monkeypatch.setattr(gp, "trend", lambda x, ordered: x)
    ours = gp.Posterior(
        gp.Kernel(np.array([0.3, 2.0]), 1.5, 0.01, np.ones(2, bool)), X, Y, np.zeros(12)
    )
    kernel = 1.5 * kernels.Matern([0.3, 2.0], nu=2.5) + kernels.DotProduct(0, "fixed")
    theirs = GaussianProcessRegressor(kernel, alpha=0.01 + gp.LEAST_NOISE, optimizer=None).fit(X, Y)
    np.testing.assert_allclose(ours.predict(X / 2), theirs.predict(X / 2, return_std=True))


def test_the_trend_expects_little_of_corners_when_the_middle_is_best():
    x = np.random.default_rng(0).uniform(0.2, 0.8, (15, 4))
    y, doubt = stats.zscore(-((x - 0.5) ** 2).sum(1)), np.zeros(15)
    posterior = gp.Posterior(gp.fit_kernel(x, y, doubt, np.arange(4)), x, y, doubt)
    assert posterior.predict(np.eye(4))[0].max() < y.min()


def test_the_gradient_agrees_with_finite_differences():
    gaps = ((X[:, None] - X) ** 2).reshape(-1, 2).T
    logs, rest = np.array([-1.0, 0.5, 0.2, -3.0]), (gaps, Y, X @ X.T + 0.01 * np.eye(12))
    numeric = optimize.approx_fprime(logs, lambda at: gp.negative_log_posterior(at, *rest)[0])
    np.testing.assert_allclose(gp.negative_log_posterior(logs, *rest)[1], numeric, rtol=1e-4)


def test_expected_improvement_is_right_and_stays_ordered_far_out():
    z = np.linspace(-5, 5, 11)
    expected = 2 * (stats.norm.pdf(z) + z * stats.norm.cdf(z))
    np.testing.assert_allclose(np.exp(gp.log_expected_improvement(2 * z + 1, 2, 1)), expected)
    assert (np.diff(gp.log_expected_improvement(np.linspace(-900, 0, 50), 1, 0)) > 0).all()


def test_a_short_run_is_not_taken_for_a_full_one():
    evidence = weigh(
        [
            Observation({"is": "full"}, [0.5, 0.7, 0.8, 0.9], 4),
            Observation({"is": "pruned"}, [0.4], 4),
            Observation({"is": "short by design"}, [0.45], 1),
            Observation({"is": "diverged"}, [0.99, math.nan], 4),
            Observation({"is": "running"}, running=True),
        ]
    )
    assert [(e.config["is"], round(e.score, 6), e.doubt > 0) for e in evidence] == [
        ("full", 0.9, False),
        ("pruned", 0.8, True),
        ("short by design", 0.45, False),
        ("diverged", 0.45, True),
    ]


def test_a_parameter_that_does_not_apply_has_no_effect():
    space = Space({"kind": Choice(["a", "b"]), "x": Range(0.0, 1.0, when={"kind": ["b"]})})
    rows = np.hstack(describe(space, np.array([[0.1, 0.1], [0.3, 0.9], [0.9, 0.1], [0.9, 0.9]])))
    assert (rows[0] == rows[1]).all() and (rows[2] != rows[3]).any()


def test_a_long_search_keeps_a_bounded_sample_with_its_best():
    history = [Observation({"x": x}, [x]) for x in np.linspace(0, 1, 2000)]
    surrogate = Surrogate(Space({"x": Range(0.0, 1.0)}), weigh(history), [], RNG)
    assert (len(surrogate.points), surrogate.points[0, 0]) == (MOST_TRIALS, 1)


ranges = st.one_of(
    st.builds(Range, st.floats(1e-9, 1), st.floats(1.1, 1e9), st.booleans()),
    st.builds(Range, st.integers(1, 9), st.integers(10, 999), st.booleans(), st.integers(1, 7)),
    st.builds(
        Range, st.floats(-5, 0), st.floats(1, 5), st.just(False), st.sampled_from([0.1, 0.25])
    ),
)


@given(ranges, st.floats(0, 1))
def test_a_value_survives_a_trip_through_the_unit_cube(parameter, position):
    value = parameter.value(position)
    assert parameter.low <= value <= parameter.high and value in parameter
    assert parameter.value(parameter.position(value)) == pytest.approx(value, rel=1e-11)
