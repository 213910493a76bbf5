"""PLS as a model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import mixtures
from sklearn.cross_decomposition import PLSRegression

import fdsel
from fdsel.calibration.pretreatment import Pretreated, candidate_pretreatments

(X, Y), (NEW, NEW_Y) = mixtures(80, 40, noise=0.3), mixtures(50, 40, seed=1, noise=0.3)
SCATTER = np.random.default_rng(0).uniform(0.1, 5, (80, 1))


@pytest.mark.parametrize("spectra", [X, X * SCATTER], ids=["plain", "scattered"])
def test_it_equals_scikit_learn_on_its_pretreatment(spectra):
    y = Y if spectra is X else Y / X.iloc[:, 3:].std(axis=1)
    model = fdsel.PLSRegressorCV(exclude=[(1000, 1010)]).fit(spectra, y)
    pretreatments = candidate_pretreatments(X.columns.to_numpy(), X.columns > 1010)
    (pretreatment,) = (
        pretreatment for pretreatment in pretreatments if str(pretreatment) == model.pretreatment_
    )
    assert pretreatment.settings.snv == (spectra is not X)
    known, new = (Pretreated(table.to_numpy())(pretreatment.at()) for table in (spectra, NEW))
    oracle = PLSRegression(model.n_components_, scale=False).fit(known, y)
    assert_allclose(model.predict(NEW), oracle.predict(new), atol=1e-8)
    assert_allclose(
        np.cov(model.transform(spectra).T, ddof=0), np.eye(model.n_components_), atol=1e-8
    )
    read = (
        fdsel.SNV().fit_transform(NEW.iloc[:, 3:]) if pretreatment.settings.snv else NEW.iloc[:, 3:]
    )
    assert np.ptp(model.predict(NEW) - read @ model.regression_vector_.to_numpy()[3:]) < 1e-8


def test_it_is_the_rival_of_the_verdict():
    table = fdsel.evaluate(fdsel.PLSRegressorCV(), X, Y, n_folds=3, n_repeats=1).predictions
    assert_allclose(table["prediction"], table["pls"], atol=1e-8)


def test_the_depth_is_bounded():
    assert fdsel.PLSRegressorCV(max_components=1).fit(X, Y).n_components_ == 1
    with pytest.raises(ValueError, match="max_components"):
        fdsel.PLSRegressorCV(max_components=0).fit(X, Y)
