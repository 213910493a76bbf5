"""A validation's frontier is an honest error, and a model's says that it is not."""

import numpy as np
import pandas as pd
import pytest
from samples import mixtures

import fdsel
from fdsel import plotting

(X, Y), (NEW, NEW_Y) = mixtures(60, noise=0.2), mixtures(300, seed=1, noise=0.2)
FILTERS = {"filter_instrument": True, "bandwidth": 8}
both = pytest.mark.parametrize("options", [{}, FILTERS], ids=["points", "filters"])


def validated(model, *data):
    return fdsel.evaluate(model, *data, n_repeats=1, frontier=True)


@both
def test_it_foretells_the_error_on_new_samples(options):
    result = validated(fdsel.LMDCRegressorCV(max_points=3, model="lm", **options), X, Y)
    table, model = result.frontier.set_index("points"), result.model
    own, error = table.loc[len(model.points_)], np.std(model.predict(NEW) - NEW_Y)
    assert table.index.tolist() == [1, 2, 3]
    assert abs(own["error"] - error) < 3 * own["standard_error"] < error
    assert 0.15 < own["pls"] < 0.3
    assert (table["channels"] >= table.index).all()
    assert own["basis"] == "validation"
    axes = plotting.plot_frontier(result, against="channels")
    drawn = axes.containers[0][0].get_xydata().tolist()
    assert drawn == table[["channels", "error"]].to_numpy().tolist()
    assert axes.get_ylabel() == "held-out RMSE"


@both
def test_a_model_has_only_the_figures_of_its_tuning(options):
    model = fdsel.LMDCRegressorCV(max_points=3, model="lm", **options).fit(X, Y)
    table = vars(model)["frontier_"].set_index("points")
    assert set(table["basis"]) == {"tuning"}
    error = np.std(model.predict(NEW) - NEW_Y)
    assert table["error"][len(model.points_)] == pytest.approx(error, rel=0.4)
    assert plotting.plot_frontier(model).get_ylabel() == "tuning RMSE"


@both
def test_it_finds_nothing_in_batches_of_noise(options):
    """Within a batch the spectra and y are alike, so folds that split batches would look good."""
    rng, batch = np.random.default_rng(0), np.repeat(np.arange(20), 3)
    spectra = rng.normal(size=(20, 24))[batch] + 0.1 * rng.normal(size=(60, 24))
    y = rng.normal(size=20)[batch] + 0.1 * rng.normal(size=60)
    model = fdsel.LMDCRegressorCV(max_points=3, model="lm", **options)
    table = validated(model, pd.DataFrame(spectra, columns=X.columns), y, batch).frontier
    assert table[["error", "pls"]].min(axis=None) > 0.8 * y.std()


def test_for_classes_it_counts_mistakes():
    model = fdsel.LMDCClassifierCV(max_points=2, model="lm", **FILTERS)
    errors = validated(model, X, np.digitize(Y, [3, 7])).frontier["error"]
    assert 0 < errors[1] < errors[0] < 0.3


@pytest.mark.parametrize("classes", [False, True])
def test_it_is_the_error_of_the_validation(classes):
    kind, y = (fdsel.LMDCClassifierCV, Y > 5) if classes else (fdsel.LMDCRegressorCV, Y)
    result = fdsel.evaluate(kind(max_points=1, model="lm"), X, y, n_folds=3, frontier=True)
    first, row = result.predictions, result.frontier.iloc[0]
    for ours, theirs in (("error", "prediction"), ("pls", "pls")):
        if classes:
            error = (first[theirs] != first["reference"]).groupby(first["reference"]).mean().mean()
        else:
            error = np.sqrt(np.mean((first[theirs] - first["reference"]) ** 2))
        assert row[ours] == pytest.approx(error, abs=0.02 if classes else 1e-9)
