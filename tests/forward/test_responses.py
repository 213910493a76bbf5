"""Intervals for every family, and how often each covariate is chosen."""

import numpy as np
import pandas as pd
import pytest

import fdsel
from fdsel.datasets import make_impact_points
from fdsel.validation.covariate_stability import count_covariates

NOISE = {
    "gaussian": lambda mean, rng: mean * rng.lognormal(0, 0.2, len(mean)),
    "gamma": lambda mean, rng: mean * rng.gamma(4, 1 / 4, len(mean)),
    "poisson": lambda mean, rng: rng.poisson(mean * rng.gamma(3, 1 / 3, len(mean))),
}


def draw(n, seed, family):
    rng, curves = np.random.default_rng([1, seed]), make_impact_points(n, 21, random_state=seed).X
    x, idle = rng.normal(size=(2, n))
    mean = np.exp(2.5 + curves.mean(axis=1).to_numpy() + 0.5 * x)
    return {"curve": curves, "x": x, "idle": idle}, NOISE[family](mean, rng)


@pytest.mark.parametrize(
    ("family", "n"), [("gaussian", 60), ("gaussian", 200), ("gamma", 200), ("poisson", 200)]
)
def test_intervals_cover_also_the_top_fifth(family, n):
    new, y = draw(1000, 99, family)
    models = [fdsel.ForwardRegressor(family=family).fit(*draw(n, s, family)) for s in range(6)]
    tables = [model.predict_table(new) for model in models]
    inside = np.mean([(table["lower"] <= y) & (y <= table["upper"]) for table in tables], axis=0)
    assert 0.92 <= inside.mean() <= 0.98
    assert inside[y > np.quantile(y, 0.8)].mean() >= 0.9
    assert family == "gaussian" or min(table["lower"].min() for table in tables) >= 0


@pytest.mark.parametrize(("family", "low", "high"), [("gamma", 0.2, 0.3), ("poisson", 4, 8)])
def test_the_dispersion_is_found(family, low, high):
    model = fdsel.ForwardRegressor(family=family).fit(*draw(400, 1, family))
    assert set(model.selected_) == {"curve", "x"}
    assert set(model.terms_["form"]) == {"linear"}
    assert low < model.dispersion_ < high
    assert f"dispersion {model.dispersion_:.3g}" in model.summary()


@pytest.mark.filterwarnings("ignore:No covariate")
def test_a_curve_that_only_tells_subjects_apart_is_rarely_selected():
    subjects, count = np.arange(100) // 5, 0
    for seed in range(40):
        rng, curves = (
            np.random.default_rng([2, seed]),
            make_impact_points(120, 21, random_state=seed).X,
        )
        curves = curves[:100] / 2 + curves.to_numpy()[100 + subjects]
        y = rng.normal(size=20)[subjects] + rng.normal(size=100) / 2
        count += len(fdsel.ForwardRegressor().fit({"curve": curves}, y, subjects).selected_)
    assert count <= 4


def test_covariates_are_counted():
    X, y = draw(150, 2, "gamma")
    whole = fdsel.ForwardRegressor(family="gamma").fit(X, y)
    part = fdsel.ForwardRegressor(family="gamma", exclude=["curve"]).fit(X, y)
    found = count_covariates(whole, [whole, part, part, part])
    expected = {
        "covariate": ["x", "curve", "idle"],
        "frequency": [1, 0.25, 0],
        "selected": [True, True, False],
        "form": ["linear", "linear", ""],
    }
    pd.testing.assert_frame_equal(found.covariates, pd.DataFrame(expected))
    assert found.selections == [whole.selected_, ["x"], ["x"], ["x"]]
    assert "1 candidate(s) were never chosen" in repr(found)
    bars = fdsel.plotting.plot_covariate_stability(found).patches
    assert [bar.get_width() for bar in bars] == [1, 0.25]
