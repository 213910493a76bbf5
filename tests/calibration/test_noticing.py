"""What a fit, or a prediction, notices unasked: spikes, the other scale, and parts of a whole."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from samples import mixtures

import fdsel
from fdsel.cli.commands import main
from fdsel.fitting.closure import find_whole

(X, Y), (NEW, NEW_Y) = mixtures(60, 80, noise=0.1), mixtures(60, 80, seed=1, noise=0.1)
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def spiked(spectra, seed):
    rng, values = np.random.default_rng(seed), spectra.to_numpy().copy()
    values[np.arange(0, 60, 3), rng.integers(80, size=20)] += rng.uniform(2, 8, 20)
    return pd.DataFrame(values, columns=spectra.columns)


@pytest.mark.parametrize("kind", [fdsel.PLSRegressorCV, fdsel.LMDCRegressorCV])
def test_spikes_are_removed_in_the_fit_and_in_prediction(kind):
    clean, model = kind().fit(X, Y), kind().fit(spiked(X, 0), Y)
    assert model.pretreatment_.startswith("despike") and "despike" not in clean.pretreatment_
    table = model.predict_table(new := spiked(NEW, 1))
    assert np.std(table["prediction"] - NEW_Y) < 1.3 * np.std(clean.predict(NEW) - NEW_Y)
    assert table["flagged"].sum() <= 3
    assert_allclose(model.predict(new[model.channels_]), table["prediction"])
    again = kind(pretreatment=model.pretreatment_).fit(spiked(X, 0), Y)
    assert_allclose(again.predict(new), table["prediction"])


def test_spikes_that_are_the_signal_stay():
    events = spiked(X, 0)
    model = fdsel.PLSRegressorCV(robust=False).fit(events, events.sum(axis=1))
    assert "despike" not in model.pretreatment_


def test_the_command_says_why_there_is_no_equation(tmp_path):
    spiked(X, 0).assign(y=Y).to_csv(tmp_path / "d.csv", index=False)
    words = f"fit {tmp_path}/d.csv --target y --out {tmp_path}/o --method pls --folds 2"
    result = CliRunner().invoke(main, words.split())
    assert result.exit_code == 0 and "no equation.txt" in result.output


def test_the_pls_baseline_is_despiked_too():
    table = fdsel.evaluate(fdsel.PLSRegressorCV(), spiked(X, 0), Y, test=(spiked(NEW, 1), NEW_Y))
    table = table.predictions
    assert np.std(table["pls"] - table["prediction"]) < 0.05


@pytest.mark.parametrize(
    ("fitted", "given", "formula"),
    [
        (lambda a: a, lambda a: 10**-a, r"log10\(1 / X\)"),
        (lambda a: a, lambda a: 100 * 10**-a, r"log10\(100 / X\)"),
        (lambda a: 10**-a, lambda a: a, r": 10 \*\* -X"),
    ],
)
def test_the_other_scale_is_named(fitted, given, formula):
    model, other = fdsel.PLSRegressorCV(pretreatment="none").fit(fitted(X), Y), given(NEW)
    model.predict(fitted(NEW) + 2)  # far off, but not upside down
    for call in (model.predict, model.predict_table):
        with pytest.warns(UserWarning, match=formula):
            call(other[:5])
    assert "upside down" in fdsel.check(model, other, NEW_Y).cautions[0]
    with pytest.warns(UserWarning):
        moved = fdsel.transfer(model, other.iloc[:10, ::2], source=fitted(NEW[:10]))
    assert "upside down" in moved.cautions_[0]


def test_parts_of_a_whole_are_found_despite_rounding_gaps_and_a_typing_error():
    rng = np.random.default_rng(0)
    parts = (100 * rng.dirichlet([2, 2, 2], 60)).round()
    parts[0, 0], parts[1, 1] = np.nan, 500
    assert find_whole(np.c_[rng.uniform(0, 0.01, 60), parts]) == ([1, 2, 3], 100)
    assert find_whole(parts + rng.normal(size=(60, 1))) is None
    assert find_whole(rng.integers(2, size=(60, 2)) * 1.0) is None
    meat = fdsel.datasets.load_tecator().table[["fat", "water", "protein"]]
    assert find_whole(meat.to_numpy()) is None  # about 99, for the ash is missing


def test_their_predictions_sum_to_it_everywhere(tmp_path):
    silt = 30 * (X[1060] - X[1316]) + np.random.default_rng(0).normal(size=60)
    soil = pd.DataFrame({"carbon": Y, "sand": 5 * Y, "silt": silt, "clay": 100 - 5 * Y - silt})
    fitted = fdsel.make_pipeline(fdsel.Detrend(), fdsel.PLSRegressorCV()).fit(X, soil)
    fdsel.save(fitted, tmp_path / "m.json")
    predicted = (model := fdsel.load(tmp_path / "m.json")).predict(NEW)
    assert_allclose(predicted[:, 1:].sum(axis=1), 100, rtol=1e-12)
    assert_allclose(model.predict_table(NEW).filter(like="prediction"), predicted)
    alone = [part.predict(model[0].transform(NEW)) for part in model[-1].estimators_.values()]
    moved = np.abs(predicted - np.transpose(alone)).mean(axis=0)
    assert moved[0] < 1e-9 < moved[1] < moved[2]  # the better known part moves less
    exec(model.equation(), names := {"R": NEW.iloc[0]})
    assert_allclose([names[f"y{k}"] for k in (1, 2, 3, 4)], predicted[0])
    assert "sand, silt, clay sum to 100" in model[-1].summary()
