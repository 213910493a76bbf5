import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import mixtures
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

import fdsel
from fdsel import plotting

X, Y = mixtures()


@pytest.fixture
def ax():
    figure, axes = plt.subplots()
    yield axes
    figure.canvas.draw()
    plt.close("all")


def test_spectra_and_bands_with_a_gap(ax):
    gapped = X.drop(columns=X.columns[3:8])
    selector = fdsel.LMDCSelector().fit(gapped, Y)
    assert plotting.plot_spectra(gapped, selector, Y, ax=ax) is ax
    assert [line.get_xdata()[0] for line in ax.lines] == selector.points_.tolist()
    assert np.isnan(ax.collections[0].get_paths()[0].vertices[3]).all()


def test_axes_carry_the_units(ax):
    stated = X.copy()
    stated.attrs = {"axis_unit": "nm", "signal_unit": "absorbance"}
    plotting.plot_spectra(stated, ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("wavelength (nm)", "absorbance")


def test_the_curve_and_its_threshold(ax):
    selector = fdsel.LMDCSelector().fit(X, Y)
    curve, _, threshold = plotting.plot_dcor(selector).lines
    assert_allclose(curve.get_ydata(), selector.dcor_curve_)
    assert threshold.get_ydata()[0] == selector.threshold_


def test_an_effect_through_a_pipeline(ax):
    model = make_pipeline(fdsel.Derivative(), fdsel.LMDCRegressor(model="gam")).fit(X, Y)
    point = model[-1].points_[0]
    plotting.plot_effect(model, X, point, ax=ax)
    assert_allclose(
        ax.lines[0].get_ydata(), model[-1].partial_effect(model[0].transform(X), point)["effect"]
    )


def test_forward_plots(ax):
    table, y, truth = fdsel.datasets.make_mixed_covariates(n_curves=1, n_scalars=3)
    model = fdsel.ForwardRegressor(periods={"hour": 24}).fit(table, y)
    legend = plotting.plot_forward_path(model, ax=ax).get_legend()
    assert [text.get_text() for text in legend.texts] == model.selected_
    assert_allclose(plotting.plot_beta(model, "curve0").lines[1].get_ydata(), model.beta("curve0"))
    assert all(plotting.plot_effect(model, table, name).collections for name in truth)


def test_validation_plots(ax):
    result = fdsel.evaluate(fdsel.LMDCRegressor(model="lm"), X, Y)
    assert_allclose(plotting.plot_predicted(result, ax=ax).lines[-1].get_xdata(), Y)
    assert_allclose(
        plotting.plot_residuals(result).lines[-1].get_ydata(),
        result.predictions["prediction"][:60] - Y,
    )
    with pytest.raises(ValueError, match="for classes"):
        plotting.plot_confusion(result)
    classes = fdsel.evaluate(fdsel.LMDCClassifier(), X, Y > 5, baseline=False)
    assert_allclose(plotting.plot_confusion(classes).images[0].get_array(), classes.confusion)
    stable = fdsel.stability(fdsel.LMDCSelector(), X, Y, n_resamples=3)
    assert_allclose(
        plotting.plot_stability(stable).lines[0].get_ydata(), stable.points["frequency"]
    )


def test_scores_and_loadings(ax):
    model = fdsel.DirectionalRegression().fit(X, Y)
    assert_allclose(
        plotting.plot_scores(model, X, Y, ax=ax).collections[0].get_offsets(), model.transform(X)
    )
    assert_allclose(plotting.plot_loadings(model).lines[1].get_xdata(), X.columns)


def test_every_kind_of_term_has_a_panel(ax):
    table, y, _ = fdsel.datasets.make_mixed_covariates(400, n_curves=3, n_scalars=3)
    bent, pointed = (fdsel.to_xarray(table[f"curve{k}"]).to_numpy() for k in (1, 2))
    block = np.random.default_rng(1).normal(size=(400, 3))
    y += 2 * bent.mean(axis=1) ** 2 + 2 * np.abs(pointed[:, 7]) + block.sum(axis=1)
    table = dict(table.items()) | {"block": block}
    model = fdsel.ForwardRegressor(periods={"hour": 24}).fit(table, y)
    panels = {f"{a.get_xlabel()}|{a.get_ylabel()}": a for a in plotting.plot_effects(model, table)}
    assert {name for name in panels if name.endswith("|effect")} == {
        f"{name}|effect"
        for name in (
            "scalar0",
            "scalar2",
            "factor0",
            "hour",
            "block, leading score",
            "curve2 at 0.14286",
        )
    }
    shaded = panels["position on the axis|beta(t) of curve0"].collections[0].get_paths()[0]
    assert shaded.vertices[:, 1].max() == model.beta_band("curve0")["upper"].max()
    colours = panels["position on the axis|curve1"].collections[0].get_array()
    assert colours.max() == model.contributions(table)["curve1"].max()


def test_errors_in_the_order_of_a_series(ax):
    time = np.random.default_rng(0).permutation(len(Y))
    result = fdsel.evaluate(fdsel.PLSRegressorCV(), X, Y, time=time, n_repeats=1, baseline=False)
    assert_allclose(
        plotting.plot_residuals(result, against="order").lines[-1].get_xdata(), time + 1
    )
    with pytest.raises(ValueError, match="against"):
        plotting.plot_residuals(result, against="time")


def test_spectra_are_drawn_across_holes(ax):
    holed = X[:1].copy()
    holed.iloc[0, [0, 5, 6]] = np.nan
    drawn = plotting.plot_spectra(holed, ax=ax).collections[0].get_paths()[0].vertices
    assert_allclose(np.unique(drawn, axis=0), holed.iloc[0].dropna().reset_index())


def test_pretreated_curves_and_their_components(ax):
    model = fdsel.PLSRegressorCV(pretreatment="snv", n_components=4).fit(X, Y)
    treated = np.asarray(fdsel.SNV().fit_transform(X))
    curves = plotting.plot_pretreated(model, X, Y, ax=ax).collections[0].get_paths()
    assert_allclose([path.vertices[:, 1] for path in curves], treated, atol=1e-9)
    for given, values in ((None, X.to_numpy()), (model, treated)):
        drawn, pca = plotting.plot_pca(X, Y, model=given), PCA(2).fit(values)
        assert_allclose(abs(drawn.collections[0].get_offsets()), abs(pca.transform(values)))
        assert drawn.get_xlabel() == f"PC 1 ({pca.explained_variance_ratio_[0]:.1%})"


def test_the_diagnostics_of_pls(ax):
    model = fdsel.PLSRegressorCV(pretreatment="none", n_components=4).fit(X, Y)
    for plot, line, values in (
        (plotting.plot_components, 0, model.rmsecv_),
        (plotting.plot_loadings, 2, model.loadings_[1]),
        (plotting.plot_vip, 0, model.vip_),
        (plotting.plot_selectivity_ratio, 0, model.selectivity_ratio_),
    ):
        assert_allclose(plot(model).lines[line].get_ydata(), values)
    behind = plotting.plot_influence(model, X[:5], calibration=X, ax=ax).lines[2]
    assert_allclose(behind.get_xdata(), model.predict_table(X)["leverage"])
