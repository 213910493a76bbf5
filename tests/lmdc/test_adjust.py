"""Peaks beyond what known covariates explain."""

import io

import numpy as np
import pandas as pd
import pytest
import sklearn
from click.testing import CliRunner
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_validate

import fdsel
from fdsel.cli import main

RNG, N = np.random.default_rng(0), 90
KNOWN = pd.DataFrame({"age": RNG.normal(size=N), "site": RNG.choice(list("ab"), N)})
BOTH = KNOWN["age"] + 2 * (KNOWN["site"] == "a")
X = RNG.normal(size=(N, 12))
X[:, 2] += 2 * BOTH
Y = BOTH + X[:, 8] + 0.3 * RNG.normal(size=N)


@pytest.mark.parametrize("y", [Y, np.where(Y > 1, "high", "low")], ids=["numbers", "classes"])
@pytest.mark.parametrize("selector", [fdsel.LMDCSelector, fdsel.RecursiveLMDCSelector])
def test_the_confounder_s_peak_goes(selector, y):
    assert 2 in selector().fit(X, y).positions_
    fitted = selector().fit(X, y, adjust=KNOWN)
    assert fitted.positions_.tolist() == [8]
    assert_allclose(fitted.transform(X), X[:, [8]])


def test_the_curve_is_that_of_the_residuals_with_replicates_and_chunks():
    known, rows = pd.get_dummies(KNOWN), np.repeat(np.arange(N), 2)
    x, y = (z - LinearRegression().fit(known, z).predict(known) for z in (X, Y))
    scans = X[rows] + np.resize([-0.01, 0.01], 2 * N)[:, None]
    for curves in (scans, pytest.importorskip("dask.array").from_array(scans, (50, 5))):
        design = fdsel.StudyDesign(rows)
        fitted = fdsel.LMDCSelector().fit(curves, Y[rows], design, adjust=KNOWN.iloc[rows])
        assert_allclose(fitted.dcor_, fdsel.dcor_curve(x, y), atol=1e-9)


def test_pipelines_pass_it_on():
    model = fdsel.make_pipeline(fdsel.LMDCSelector(), fdsel.AdditiveRegressor())
    assert model.fit(X, Y, adjust=KNOWN)[0].positions_.tolist() == [8]
    plain = sklearn.pipeline.make_pipeline(fdsel.LMDCSelector(), LinearRegression())
    with sklearn.config_context(enable_metadata_routing=True):
        for pipeline in (model, plain):
            folds = cross_validate(
                pipeline, X, Y, params={"adjust": KNOWN}, cv=3, return_estimator=True
            )
            assert all(fit[0].positions_.tolist() == [8] for fit in folds["estimator"])
    with pytest.raises(TypeError, match="takes adjust"):
        fdsel.make_pipeline(fdsel.SNV(), fdsel.LMDCRegressor()).fit(X, Y, adjust=KNOWN)


@pytest.mark.parametrize(("adjust", "message"), [(2 * Y, "wholly"), (KNOWN[1:], "has 89")])
def test_bad_covariates_are_refused(adjust, message):
    with pytest.raises(ValueError, match=message):
        fdsel.LMDCSelector().fit(X, Y, adjust=adjust)


def test_the_command_takes_it(tmp_path):
    table = KNOWN.assign(y=Y.mask(Y.index == 0), age=KNOWN["age"].mask(Y.index == 1))
    table.join(pd.DataFrame(X).add_prefix("t")).to_csv(tmp_path / "data.csv", index=False)
    options = ["--target", "y", "--adjust", "age", "--adjust", "site"]
    run = CliRunner().invoke(main, ["select", str(tmp_path / "data.csv"), *options])
    assert pd.read_csv(io.StringIO(run.stdout))["point"].tolist() == [8]
