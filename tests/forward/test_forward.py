import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from samples import mixtures
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import fdsel
from fdsel.datasets import make_mixed_covariates

X, Y, TRUTH = make_mixed_covariates(n_curves=2, n_scalars=6)
HOUR = {"periods": {"hour": 24}}


@pytest.fixture(scope="module")
def model():
    return fdsel.ForwardRegressor(**HOUR).fit(X, Y)


def test_the_true_covariates_and_their_forms(model):
    kept = model.steps_.query("kept")
    assert dict(zip(kept["covariate"], kept["form"], strict=True)) == TRUTH
    assert set(model.steps_["covariate"]) == set(X)


def test_contributions_add_up_and_beta_gives_the_curve_s(model):
    parts = model.contributions(X)
    assert_allclose(parts.sum(axis=1) + Y.mean(), model.predict(X))
    curves, beta = fdsel.to_xarray(X["curve0"]), model.beta("curve0")
    assert_allclose(
        ((curves - curves.mean("sample")) * beta).integrate("argvals"), parts["curve0"], atol=1e-9
    )


def test_a_direction_joins_up(model):
    later = X.copy()
    later["hour"] += 24
    assert_allclose(model.predict(later), model.predict(X))


def test_columns_are_matched_by_name(model):
    assert_allclose(model.predict(X[model.selected_[::-1]]), model.predict(X))
    with pytest.raises(ValueError, match="lacks the columns 'hour'"):
        model.predict(X.drop(columns="hour"))


def test_an_unseen_level_gets_the_average_effect(model):
    new = X.copy()
    new["factor0"] = "z"
    with pytest.warns(UserWarning, match="'factor0' has the level.*'z'"):
        assert_allclose(model.predict(new), model.predict(X) - model.contributions(X)["factor0"])


def test_an_infinite_value_names_its_place():
    holed = X.copy()
    holed.loc[17, "scalar3"] = np.inf
    with pytest.raises(ValueError, match=r"'scalar3'.* row 17"):
        fdsel.ForwardRegressor().fit(holed, Y)


def test_useless_columns_are_never_selected():
    cluttered = X.copy()
    cluttered["id"], cluttered["one"], cluttered["copy"] = (
        [f"s{k}" for k in X.index],
        1,
        X["scalar0"],
    )
    assert set(fdsel.ForwardRegressor(**HOUR).fit(cluttered, Y).selected_) == set(TRUTH)


def test_force_exclude_and_cap():
    options = {"force": ["scalar2"], "exclude": ["scalar0"], "max_covariates": 3}
    selected = fdsel.ForwardRegressor(**options).fit(X, Y).selected_
    assert (selected[0], len(selected), "scalar0" in selected) == ("scalar2", 3, False)
    with pytest.raises(ValueError, match="Did you mean 'hour'"):
        fdsel.ForwardRegressor(force=["huor"]).fit(X, Y)


def test_counts_and_classes():
    signal = (X["scalar0"] + 2 * (X["factor0"] == "b")).to_numpy()
    rng = np.random.default_rng(0)
    noisy = signal + 0.5 * rng.logistic(size=len(X))
    for estimator, y in (
        (fdsel.ForwardRegressor(family="poisson"), rng.poisson(np.exp(signal / 2 + 1))),
        (fdsel.ForwardClassifier(), noisy > 0.5),
        (fdsel.ForwardClassifier(), np.array(list("xyz"))[np.digitize(noisy, [0, 1.2])]),
    ):
        assert set(estimator.fit(X, y).selected_) == {"scalar0", "factor0"}


def test_dicts_datasets_blocks_and_basis_curves():
    from skfda.representation.basis import BSplineBasis

    spectra, y = mixtures(120)
    block = np.random.default_rng(3).normal(size=(120, 3))
    y = y + 2 * block[:, 0] - 2 * block[:, 2]
    for table in (
        {"spectrum": fdsel.as_curves(spectra).to_basis(BSplineBasis(n_basis=12)), "block": block},
        {"spectrum": spectra, "block": pd.DataFrame(block)},
        xr.Dataset({"spectrum": fdsel.to_xarray(spectra), "block": (("sample", "k"), block)}),
    ):
        fitted = fdsel.ForwardRegressor().fit(table, y)
        assert set(fitted.steps_.query("kept")["kind"]) == {"curve", "multivariate"}
        assert fitted.score(table, y) > 0.98


def test_cross_validation():
    assert cross_val_score(fdsel.ForwardRegressor(**HOUR), X, Y, error_score="raise").mean() > 0.7


def test_derivatives_as_candidates(tecator, fat):
    pipeline = make_pipeline(fdsel.DerivativeColumns(), fdsel.ForwardRegressor())
    table = pd.DataFrame({"spectrum": tecator.curves, "batch": np.arange(215) % 2})
    assert pipeline.fit(table, fat)[-1].selected_[0] == "spectrum_d2"
    assert pipeline[-1].names_in_ == ["spectrum", "spectrum_d1", "spectrum_d2", "batch"]


@pytest.mark.filterwarnings("ignore:No covariate")
def test_noise_is_rarely_selected():
    noises = np.random.default_rng(0).normal(size=(100, 60))
    assert np.mean([bool(fdsel.ForwardRegressor().fit(X[:60], y).selected_) for y in noises]) <= 0.1
