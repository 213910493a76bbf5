import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from samples import mixtures

import fdsel
from fdsel.plotting import plot_directions, plot_response

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(150, 4)), columns=list("abcd"))
Y = (X["c"] - 0.5 * X["a"] + 0.01 * RNG.normal(size=150)).rename("fat")
MODEL = fdsel.DirectionalRegression(n_components="auto").fit(X, Y)


@pytest.fixture
def ax():
    return Figure().subplots()


def test_the_summary_survives_a_file(tmp_path):
    *_, kept, dropped = MODEL.summary().splitlines()
    assert "c (+1.00), a (-0.50)" in kept
    assert dropped.split() == ["2", f"{MODEL.dimension_tests_['pvalue'][2]:.3g}", "not", "kept"]
    for model in (MODEL, fdsel.SlicedAverageVariance(n_components=4).fit(X, Y)):
        fdsel.save(model, path := tmp_path / f"{model.n_components_}.json")
        assert fdsel.load(path).summary() == model.summary()


def test_a_refit_forgets_the_tests():
    model = fdsel.SlicedInverseRegression(n_components="auto").fit(X, Y)
    text = model.set_params(n_components=2).fit(X, Y).summary()
    assert "pvalue" not in text
    assert f"{model.eigenvalues_[0]:.3g}" in text


def test_no_direction(ax):
    with pytest.warns(UserWarning, match="No direction"):
        model = fdsel.DirectionalRegression(n_components="auto").fit(X, Y.to_numpy()[::-1])
    assert "0 direction(s)" in model.summary()
    with pytest.raises(ValueError, match="no direction"):
        plot_directions(model, X, ax=ax)


def test_directions_span_the_axis_that_the_selector_saw(ax):
    spectra, y = mixtures()
    steps = fdsel.LMDCSelector(), fdsel.DirectionalRegression(n_components=1)
    chain = fdsel.make_pipeline(*steps).fit(spectra, y)
    _, curve, marks = plot_directions(chain, spectra.iloc[:, ::-1], ax=ax).lines
    assert_allclose(curve.get_xdata(), spectra.columns)
    assert_allclose(curve.get_ydata(), spectra.corrwith(chain.transform(spectra).iloc[:, 0]))
    assert_allclose(marks.get_xdata(), chain[0].points_)


def test_named_predictors(ax):
    assert [tick.get_text() for tick in plot_directions(MODEL, X, ax=ax).get_xticklabels()] == [*X]


def test_the_response_and_its_trend(ax):
    scores = np.asarray(MODEL.transform(X))[:, 0]
    plot_response(MODEL, X, Y, ax=ax)
    assert ax.get_ylabel() == "fat"
    assert_allclose(ax.collections[0].get_offsets(), np.column_stack([scores, Y]))
    assert_allclose(ax.lines[0].get_ydata(), Y[scores.argsort()], atol=0.05)
    with pytest.raises(ValueError, match="the model has 1"):
        plot_response(MODEL, X, Y, direction=2, ax=ax)


def test_several_responses_and_classes():
    left, right = Figure().subplots(1, 2)
    plot_response(MODEL, X, pd.DataFrame({"fat": Y, "water": -Y}), ax=left)
    assert [text.get_text() for text in left.get_legend().texts] == ["fat", "water"]
    plot_response(MODEL, X, np.where(Y > 0, "rich", "lean"), ax=right)
    assert [tick.get_text() for tick in right.get_yticklabels()] == ["lean", "rich"]
    assert_allclose(right.collections[0].get_offsets()[:, 1].round(), Y > 0)
