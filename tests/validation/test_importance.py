"""What each region is worth."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import fdsel
from fdsel.plotting.places import importance_chart

AXIS = np.arange(1000.0, 1320, 5)
REGIONS = [(1000, 1075), (1080, 1155), (1160, 1235), (1240, 1315)]


def spectra(centres, n=60, owners=(0, 0), noise=0.02):
    """A band at each of the centres, of the compound that owns it; and the compounds."""
    rng = np.random.default_rng(0)
    amounts = rng.uniform(size=(n, 2))
    bands = np.exp(-(((AXIS - np.array(centres)[:, None]) / 12) ** 2))
    values = amounts[:, owners[: len(centres)]] @ bands + noise * rng.normal(size=(n, len(AXIS)))
    return pd.DataFrame(1 + values, columns=AXIS), amounts


def verdicts(model, X, y, **options):
    return fdsel.importance(model, X, y, regions=REGIONS, **options).regions["verdict"].tolist()


def test_the_loss_is_that_of_fits_without_the_region():
    X, amounts = spectra([1040], 16)
    y = amounts[:, 0]

    def rmse(table):
        predicted = cross_val_predict(Ridge(0.01), table.to_numpy(), y, cv=LeaveOneOut())
        return np.sqrt(np.mean((predicted - y) ** 2))

    result = fdsel.importance(Ridge(0.01), X, y, regions=REGIONS[:1], n_folds=16)
    row = result.regions.iloc[0]
    expected = rmse(X), rmse(X.loc[:, 1080:]) - rmse(X), rmse(X.loc[:, :1075])
    assert_allclose([result.error, row["loss"], row["alone"]], expected)
    assert 0 < row["low"] < row["loss"] < row["high"]


@pytest.mark.parametrize("model", [Ridge(0.01), fdsel.LMDCRegressorCV()], ids=str)
def test_needed_is_told_from_replaceable(model):
    X, amounts = spectra([1040])
    band, *empty = verdicts(model, X, amounts[:, 0])
    assert band == "needed"
    assert set(empty) <= {"not needed", "inconclusive"}
    X, amounts = spectra([1040, 1200])
    table = fdsel.importance(model, X, amounts[:, 0], regions=REGIONS).regions
    assert table["verdict"].tolist() == ["replaceable", "not needed"] * 2
    assert_allclose(table["by_start"], [1160, np.nan, 1000, np.nan])


def test_two_bands_that_both_matter_do_not_replace_each_other():
    X, amounts = spectra([1040, 1200], 200, owners=(0, 1))
    y = amounts.sum(axis=1) + 0.25 * np.random.default_rng(1).normal(size=200)
    assert verdicts(Ridge(0.1), X, y) == ["needed", "not needed"] * 2


@pytest.mark.parametrize("model", [LogisticRegression(C=100), fdsel.LMDCClassifierCV()], ids=str)
def test_classes(model):
    X, amounts = spectra([1120])
    labels = np.where(amounts[:, 0] > 0.5, "high", "low")
    assert verdicts(model, X, labels, n_folds=3)[1] == "needed"


def test_a_band_in_the_middle_is_found_from_coarse_to_fine():
    X, amounts = spectra([1158])
    result = fdsel.importance(fdsel.LMDCRegressorCV(), X, amounts[:, 0], n_levels=3)
    narrowest, far, off = (row for _, row in result.at([1158, 1000, 5]).iterrows())
    assert narrowest[["start", "end", "verdict"]].tolist() == [1140, 1175, "needed"]
    assert (far["level"], far["verdict"]) == (1, "not needed")  # and so was not divided
    assert off.isna().all()
    assert {mark.label for mark in importance_chart(result).marks} >= {"needed", "replaceable"}
    assert "stand-in" in repr(result)


def test_the_stand_in_s_snv_does_not_carry_a_region_into_the_others():
    X, amounts = spectra([1040], noise=1e-4)
    rng = np.random.default_rng(1)
    X = (X + np.sin(AXIS / 30)) * rng.uniform(0.2, 5, (60, 1)) + rng.normal(size=(60, 1))
    result = fdsel.importance(fdsel.LMDCRegressorCV(), X, amounts[:, 0], regions=REGIONS[:1])
    assert "SNV" in result.refitted
    assert result.regions["loss"].item() > 0.8 * result.guess_error


def test_replicates_are_held_out_together():
    X, _ = spectra([1040], 20)
    rng, groups = np.random.default_rng(1), np.repeat(np.arange(20), 3)
    scans = X.iloc[groups].reset_index(drop=True) + 1e-4 * rng.normal(size=(60, len(AXIS)))
    result = fdsel.importance(Ridge(1e-4), scans, rng.normal(size=20)[groups], groups, n_levels=1)
    assert result.error > 0.8 * result.guess_error


def test_options_that_name_places_follow_the_channels():
    X, amounts = spectra([1040])
    model = fdsel.LMDCRegressor(points=[1040], model="lm", argvals=AXIS, exclude=[(1300, 1315)])
    result = fdsel.importance(model, X.to_numpy(), amounts[:, 0], regions=REGIONS[::3], n_folds=2)
    assert result.regions[["end", "verdict"]].to_numpy().tolist() == [
        [1075, "needed"],
        [1295, "not needed"],
    ]


@pytest.mark.parametrize("surrogate", [False, True])
def test_regions_lie_within_the_model_s_ranges(surrogate):
    X, amounts = spectra([1040, 1200])
    model = fdsel.PLSRegressorCV(ranges=[(1000, 1075), (1250, 1315)], pretreatment="none")
    table = fdsel.importance(
        model, X, amounts[:, 0], n_levels=1, n_folds=2, surrogate=surrogate
    ).regions
    assert table.iloc[0][["start", "end", "verdict"]].tolist() == [1000, 1070, "needed"]


def test_other_covariates_stay_in_the_model():
    X, amounts = spectra([1040])
    table, model = {"dose": amounts[:, 1], "spectrum": X}, fdsel.ForwardRegressor()
    result = fdsel.importance(model, table, amounts @ [1, 3], regions=REGIONS[:1], n_folds=2)
    assert result.regions["loss"].item() == pytest.approx(amounts[:, 0].std(), abs=0.08)


@pytest.mark.parametrize("surrogate", [False, True])
def test_each_response_has_its_own_regions(surrogate):
    X, amounts = spectra([1040, 1200], owners=(0, 1))
    y = pd.DataFrame(amounts, columns=["oil", "water"])
    results = fdsel.importance(Ridge(0.01), X, y, regions=REGIONS, surrogate=surrogate)
    assert {name: x.regions["loss"].argmax() for name, x in results.items()} == {
        "oil": 0,
        "water": 2,
    }


def test_bad_input():
    X, amounts = spectra([1040])
    y = amounts[:, 0]
    with pytest.warns(UserWarning, match="on some regions alone"):
        fdsel.importance(PLSRegression(5), X, y, regions=[(1035, 1045)])
    with pytest.raises(ValueError, match="reads no channel"):
        fdsel.importance(Ridge(), X, y, regions=[(1, 2)])
    with pytest.raises(ValueError, match="must list ranges"):
        fdsel.importance(Ridge(), X, y, regions=(1000, 1100))
    with pytest.raises(TypeError, match="no curve"):
        fdsel.importance(fdsel.ForwardRegressor(), X, fdsel.as_curves(X))
    with pytest.raises(TypeError, match="a model that predicts"):
        fdsel.importance(fdsel.LMDCSelector(), X, y)
