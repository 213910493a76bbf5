"""What every estimator promises."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import (
    CURVE_ESTIMATORS,
    CURVE_TRANSFORMERS,
    TABLE_ESTIMATORS,
    mixtures,
    name_of,
    output,
    target_for,
)
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

import fdsel

EVERY = CURVE_ESTIMATORS + TABLE_ESTIMATORS
X, Y = mixtures()
pytestmark = pytest.mark.filterwarnings("ignore:No (point|covariate|features|direction)")


def each(estimators):
    return pytest.mark.parametrize("estimator", estimators, ids=name_of)


def fit(estimator, X=X, y=Y, **options):
    X = X.iloc[:, 9:14] if name_of(estimator).startswith("Additive") else X
    return clone(estimator).fit(X, target_for(estimator, y), **options)


@parametrize_with_checks(EVERY)
def test_sklearn_checks(estimator, check):
    check(estimator)


@parametrize_with_checks(
    [fdsel.make_pipeline(fdsel.BasisExpansion(basis="pca"), fdsel.AdditiveRegressor())],
    expected_failed_checks=lambda _: dict.fromkeys(
        ["check_estimators_overwrite_params", "check_dont_overwrite_parameters"],
        "scikit-learn's own Pipeline fits its steps in place, too",
    ),
)
def test_sklearn_checks_of_the_pipeline(estimator, check):
    check(estimator)


@each(CURVE_ESTIMATORS)
def test_every_input_type_gives_the_same(estimator):
    expected = output(fit(estimator), X)
    for curves in (
        fdsel.as_curves(X),
        fdsel.to_xarray(X),
        fdsel.to_xarray(X).T,
        X.add_suffix(" nm"),
    ):
        found = output(fit(estimator, curves), curves)
        assert_allclose(found if found.shape == expected.shape else found.T, expected, atol=1e-9)
    bare = fit(clone(estimator).set_params(argvals=X.columns.to_numpy()), X.to_numpy())
    assert_allclose(output(bare, X.to_numpy()), expected, atol=1e-9)


@each(CURVE_TRANSFORMERS)
def test_a_transformer_returns_the_kind_it_was_given(estimator):
    basis = pytest.importorskip("skfda").representation.basis.BSplineBasis(n_basis=8)
    for curves in (
        X,
        X.to_numpy(),
        fdsel.as_curves(X),
        fdsel.to_xarray(X),
        fdsel.as_curves(X).to_basis(basis),
    ):
        assert type(clone(estimator).fit_transform(curves)) is type(curves)


@each(CURVE_ESTIMATORS)
def test_the_order_of_the_axis_does_not_matter(estimator):
    shuffled = X.iloc[:, np.random.default_rng(0).permutation(X.shape[1])]
    results = []
    for train, new in ((X, X), (X, shuffled), (X.iloc[:, ::-1], X)):
        model = fit(estimator, train)
        result = output(model, new) if hasattr(model, "predict") else model.transform(new)
        results.append(np.asarray(pd.DataFrame(result).sort_index(axis=1)))
    assert_allclose(results[1], results[0], atol=1e-8)
    assert_allclose(results[2], results[0], atol=1e-8)


@each(EVERY)
def test_the_order_of_the_rows_does_not_matter(estimator):
    rows = np.random.default_rng(0).permutation(len(X))
    assert_allclose(
        output(fit(estimator, X.iloc[rows], Y[rows]), X), output(fit(estimator), X), atol=1e-5
    )


@each([e for e in EVERY if hasattr(e, "predict")])
@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e5)])
def test_units_do_not_matter(estimator, scale, offset):
    moved = X * scale + offset
    assert_allclose(output(fit(estimator, moved), moved), output(fit(estimator), X), atol=1e-3)


@each(EVERY)
@pytest.mark.parametrize("dtype", ["int16", "uint16", "float32", "Int64"])
def test_dtypes(estimator, dtype):
    counts = (X * 1000).round()
    typed = counts.astype(dtype)
    assert_allclose(
        output(fit(estimator, typed), typed), output(fit(estimator, counts), counts), atol=1e-6
    )


@each(EVERY)
def test_dead_channels_are_harmless(estimator):
    dead = X.copy()
    dead.iloc[:, [0, 10]] = 0.1
    assert np.isfinite(output(fit(estimator, dead), dead)).all()


@each(EVERY)
def test_fit_is_silent_repeatable_and_leaves_its_input_alone(estimator, capsys):
    values, y = X.to_numpy().copy(), Y.copy()
    values.flags.writeable = y.flags.writeable = False
    frame = pd.DataFrame(values, columns=X.columns, copy=False)
    model = pickle.loads(pickle.dumps(fit(estimator, frame, y)))
    assert_array_equal(output(model, frame), output(fit(estimator, frame, y), frame))
    assert capsys.readouterr() == ("", "")


@each([e for e in EVERY if "n_jobs" in e.get_params()])
def test_threads_do_not_change_the_result(estimator):
    wide, y = mixtures(80, 1100)
    one, three = (output(fit(clone(estimator).set_params(n_jobs=k), wide, y), wide) for k in (1, 3))
    assert_array_equal(one, three)


@each([e for e in EVERY if get_tags(e).target_tags.required])
def test_replicates_count_as_one_sample(estimator):
    """Eight scans each of unrelated samples would be overwhelming evidence, taken as rows."""
    rng, rows = np.random.default_rng(0), np.repeat(np.arange(20), 8)
    scans, noise = X.iloc[rows] + 1e-4 * rng.normal(size=(160, 24)), rng.normal(size=20)
    if "n_components" in estimator.get_params():
        estimator = clone(estimator).set_params(n_components="auto")
    model = fit(estimator, scans, noise[rows], groups=[f"s{k}" for k in rows])
    if hasattr(model, "terms_"):
        assert model.n_samples_ == 20
    elif hasattr(model, "regression_vector_"):  # it has no test, so its own error must be honest
        assert model.steps_["score"].min() > 0.6 * noise.std()
    elif hasattr(model, "pretreatment_"):  # it has no test, but must not learn the scans by heart
        assert model.score(scans, target_for(model, noise[rows])) < 0.8
    else:
        found = getattr(model, "selected_", getattr(model, "points_", None))
        assert (model.n_components_ if found is None else len(found)) == 0


@each(EVERY)
def test_unfitted(estimator):
    with pytest.raises(NotFittedError):
        output(clone(estimator), X)


@each([e for e in CURVE_ESTIMATORS if not get_tags(e).input_tags.allow_nan])
def test_bad_curves(estimator):
    broken = X.set_axis([f"s{k}" for k in range(len(X))])
    broken.iloc[7, 2] = np.nan
    with pytest.raises(ValueError, match="NaN in sample 's7' at 1008"):
        fit(estimator, broken)
    with pytest.raises(ValueError, match="repeated at 1004"):
        fit(estimator, X.rename(columns={1008.0: 1004.0}))
    with pytest.raises(ValueError, match="another axis"):
        output(fit(estimator), X.set_axis(X.columns + 2, axis=1))


@each([e for e in EVERY if get_tags(e).target_tags.required])
def test_bad_response(estimator):
    with pytest.raises(ValueError, match="60 samples but y has 59"):
        fit(estimator, y=Y[1:])
    with pytest.raises(ValueError, match="constant"):
        fit(estimator, y=np.ones(len(X)))
    with pytest.raises(ValueError, match="needs at least"):
        fit(estimator, X[:2], Y[:2])
