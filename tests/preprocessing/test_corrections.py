"""The pretreatments that laboratories use, against chemotools or their definitions."""

import numpy as np
import pandas as pd
import pybaselines
import pytest
from chemotools.baseline import PolynomialCorrection
from chemotools.scale import NormScaler, PointScaler
from chemotools.scatter import ExtendedMultiplicativeScatterCorrection
from numpy.testing import assert_allclose, assert_array_equal
from samples import mixtures
from sklearn.cross_decomposition import PLSRegression

import fdsel
from fdsel.preprocessing.spelling import read_steps

X, Y = mixtures(30, 80)
X = X / 4
AXIS, VALUES = X.columns.to_numpy(), X.to_numpy()
GAP = AXIS + 400 * (np.arange(80) >= 40)


def each(method, values, axis, **options):
    fit = getattr(pybaselines.Baseline(axis), method)
    return np.array([row - fit(row, **options)[0] for row in values])


@pytest.mark.parametrize(
    ("text", "oracle"),
    [
        ("reflectance to absorbance", lambda x: np.log10(1 / x)),
        ("absorbance percent", lambda x: np.log10(100 / x)),
        ("Kubelka-Munk", lambda x: (1 - x) ** 2 / (2 * x)),
        ("detrend", PolynomialCorrection(2).fit_transform),
        ("detrending of degree 1", PolynomialCorrection(1).fit_transform),
        ("EMSC", ExtendedMultiplicativeScatterCorrection().fit_transform),
        ("normalize", NormScaler(2).fit_transform),
        ("sum normalisation", NormScaler(1).fit_transform),
        ("normalize by area", lambda x: x / np.trapezoid(x, AXIS)[:, None]),
        ("normalize band 1040", PointScaler(10).fit_transform),
        ("normalize to the band 1040-1048", lambda x: x / x[:, 10:13].mean(1, keepdims=True)),
        ("asls baseline 1e3", lambda x: each("asls", x, AXIS, lam=1e3)),
        ("baseline modpoly 3", lambda x: each("modpoly", x, AXIS, poly_order=3)),
    ],
)
def test_each_equals_its_oracle_alone_and_in_a_saved_model(text, oracle, tmp_path):
    (step,), expected = read_steps(text), oracle(VALUES)
    assert read_steps(str(step)) == (step,)
    assert_allclose(step.transformer().fit_transform(X), expected, rtol=0, atol=1e-9)
    model = fdsel.PLSRegressorCV(pretreatment=text, n_components=2, robust=False).fit(X, Y)
    fdsel.save(model, tmp_path / "m.json")
    theirs = PLSRegression(2, scale=False).fit(expected, Y).predict(expected)
    assert_allclose(fdsel.load(tmp_path / "m.json").predict(X), theirs, rtol=0, atol=1e-9)


def test_emsc_takes_out_a_trend_a_gain_and_an_interferent_in_any_unit():
    reference, water = 1e9 * VALUES[0], np.sin(AXIS / 9)
    given = [3 * reference + 1e8 * water + 1e5 * AXIS]
    emsc = fdsel.EMSC(reference=reference, interferents=water, argvals=AXIS)
    assert_allclose(emsc.fit_transform(given)[0], reference, rtol=1e-9)


def test_absorbance_finds_percent_and_names_what_it_cannot_convert():
    assert_allclose(fdsel.Absorbance().fit_transform(100 * X), -np.log10(X))
    with pytest.warns(UserWarning, match="0 or less at 1000"):
        assert fdsel.Absorbance().fit_transform(X * (AXIS > 1000)).iloc[0, 0] == 6
    (stated := X.copy()).attrs["signal_unit"] = "absorbance"
    for model in (fdsel.Absorbance(), fdsel.PLSRegressorCV(pretreatment="absorbance")):
        with pytest.raises(ValueError, match="in absorbance already"):
            model.fit(stated, Y)


def test_a_baseline_is_not_drawn_across_a_gap():
    halves = [each("arpls", VALUES[:3, part], GAP[part]) for part in np.s_[:40, 40:]]
    assert_allclose(fdsel.Baseline(argvals=GAP).fit_transform(VALUES[:3]), np.hstack(halves))


def test_steps_between_detectors_are_found_and_removed():
    rng = np.random.default_rng(0)
    lines = rng.normal(size=(30, 1)) * AXIS / 100
    stepped = lines + rng.normal(size=(30, 2)) @ (np.array([[1100], [1240]]) < AXIS)
    for splice in (fdsel.Splice(argvals=AXIS), fdsel.Splice(at=[1241, 1100], argvals=AXIS)):
        assert_allclose(splice.fit_transform(stepped), lines, atol=1e-9)
        assert splice.at_.tolist() == [1100, 1240]
    assert_array_equal(fdsel.Splice().fit_transform(X), X)
    assert not len(fdsel.Splice(argvals=GAP).fit(lines + (GAP > 1400)).at_)


def test_only_the_spikes_change_and_they_become_straight_lines():
    spiked, expected = VALUES.copy(), VALUES.copy()
    for row, where in enumerate([[0], [79], [30], [55, 56], [10, 11, 12], [5, 70]]):
        spiked[row, where] += np.linspace(2, 1, len(where))
        others = np.setdiff1d(np.arange(80), where)
        expected[row] = np.interp(np.arange(80), others, VALUES[row, others])
    assert_allclose(fdsel.Despike().fit_transform(spiked), expected, rtol=0, atol=1e-14)
    assert fdsel.Despike(exclude=[(29, 31)]).fit_transform(spiked)[2, 30] == spiked[2, 30]


def test_a_spike_beside_a_gap_is_mended_from_its_own_side():
    values = VALUES + 5 * (np.arange(80) >= 40)
    values[0, 39] += 2
    assert fdsel.Despike(argvals=GAP).fit_transform(values)[0, 39] == values[0, 38]


def test_a_sharp_band_stays_if_it_recurs_or_has_flanks():
    values, offsets = VALUES.copy(), np.arange(80) - 50
    values[:3, 20] += 5
    values[5] += 5 / (1 + (offsets / 1.5) ** 2)
    values[6] += 5 * 0.5 ** ((offsets + 40) / 1.5) ** 2
    values[7] += np.sin(np.arange(80) * np.pi / 2)  # ringing
    assert_array_equal(fdsel.Despike().fit_transform(pd.DataFrame(values)), values)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("second derivative degree 3", "second derivative 11 3"),
        ("smoothing, polynomial order 3, window 21", "smoothing 21 3"),
        ("first derivative, 15 point window", "first derivative 15 2"),
        ("baseline modpoly degree 3", "baseline modpoly 3"),
        ("baseline lam 1000", "baseline arpls 1000"),
    ],
)
def test_a_number_goes_by_the_word_that_names_it(text, meant):
    assert read_steps(text) == read_steps(meant)


def test_a_number_that_the_step_lacks_is_refused():
    with pytest.raises(ValueError, match="Cannot read 'degree'"):
        read_steps("baseline asls degree 3")
