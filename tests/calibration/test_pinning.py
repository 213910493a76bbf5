"""Every automatic choice can be pinned, and then means what it says."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from samples import mixtures
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression

import fdsel
from fdsel.calibration.choices import pretreated_curves
from fdsel.cli.commands import main
from fdsel.preprocessing.spelling import read_steps

(X, Y), (NEW, _) = mixtures(50, 90, noise=0.3), mixtures(20, 90, seed=1)


def snv(x):
    return (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("text", "by_hand"),
    [
        ("none", lambda x: x),
        ("snv", snv),
        (
            "SNV, then a first derivative over 15 channels",
            lambda x: savgol_filter(snv(x), 15, 2, 1),
        ),
        ("2nd derivative 21 degree 4 + snv", lambda x: snv(savgol_filter(x, 21, 4, 2))),
        (
            "smoothing 7, first derivative",
            lambda x: savgol_filter(savgol_filter(x, 7, 2), 11, 2, 1),
        ),
    ],
)
def test_pinned_pls_equals_scikit_learn(text, by_hand):
    model = fdsel.PLSRegressorCV(pretreatment=text, n_components=4, ranges=[(1020, 1300)]).fit(X, Y)
    known, new = (by_hand(x.loc[:, 1020:1300].to_numpy()) for x in (X, NEW))
    oracle = PLSRegression(4, scale=False).fit(known, Y)
    assert_allclose(model.predict(NEW), oracle.predict(new), rtol=0, atol=1e-9)
    axis = X.columns.to_numpy()
    shown = pretreated_curves(text, X.to_numpy(), axis, allowed := np.isin(axis, model.channels_))
    assert_allclose(snv(shown[:, allowed]), snv(known), atol=1e-9)
    assert [*map(str, read_steps(model.pretreatment_))] == [*map(str, read_steps(text))]


def test_what_pls_says_of_each_channel_follows_the_definitions(tmp_path):
    model = fdsel.PLSRegressorCV(pretreatment="none", n_components=3, exclude=[(1000, 1010)])
    fdsel.save(model.fit(X, Y), tmp_path / "m.json")
    model, centered = fdsel.load(tmp_path / "m.json"), (X - X.mean()).to_numpy()[:, 3:]
    oracle = PLSRegression(3, scale=False).fit(centered, Y)
    explained = np.sum(oracle.x_scores_**2, axis=0) * oracle.y_loadings_[0] ** 2
    vip = np.sqrt(87 * oracle.x_weights_**2 @ explained / explained.sum())
    assert_allclose(model.vip_, np.r_[[np.nan] * 3, vip], atol=1e-9)
    assert float((model.vip_**2).mean()) == pytest.approx(1, abs=1e-12)
    score = centered @ oracle.coef_[0]
    part = np.outer(score, score @ centered) / (score @ score)
    assert_allclose(model.selectivity_ratio_[3:], part.var(0) / (centered - part).var(0), 1e-9)
    rebuilt = model.transform(X) @ model.loadings_.to_numpy()[:, 3:]
    assert_allclose(rebuilt, oracle.x_scores_ @ oracle.x_loadings_.T, atol=1e-9)
    assert model.rmsecv_[3] == model.steps_["score"][0] < model.rmsecv_[1]


def test_the_choices_given_back_give_the_same_model():
    both = pd.DataFrame({"a": Y, "b": Y / X.std(axis=1)})
    pls = fdsel.PLSRegressorCV().fit(X, both)
    pins = {
        option: {name: getattr(part, f"{option}_") for name, part in pls.estimators_.items()}
        for option in ("pretreatment", "n_components")
    }
    assert_allclose(fdsel.PLSRegressorCV(**pins).fit(X, both).predict(NEW), pls.predict(NEW))
    tuned = fdsel.LMDCRegressorCV(max_points=5).fit(X, Y)
    for pins in ({"max_points": 5}, {"points": tuned.points_, "model": tuned.model_type_}):
        again = fdsel.LMDCRegressorCV(pretreatment=tuned.pretreatment_, **pins).fit(X, Y)
        assert again.points_.tolist() == tuned.points_.tolist()
        assert_allclose(again.predict(NEW), tuned.predict(NEW), atol=1e-9)


def test_given_points_are_read_from_the_pinned_pretreatment():
    model = fdsel.LMDCClassifierCV(
        pretreatment="msc, savgol 1st derivative 15", points=[1201, 1100]
    )
    model.fit(X, Y > 5)
    slopes = savgol_filter(fdsel.MSC().fit(X).transform(NEW), 15, 2, 1, delta=4)
    assert model.points_.tolist() == [1200, 1100]
    assert_allclose(model.transform(NEW), slopes[:, [50, 25]], atol=1e-12)


def test_a_list_is_chosen_from():
    model = fdsel.PLSRegressorCV(pretreatment=["msc", "none; snv"]).fit(X, Y)
    assert set(model.steps_["pretreatment"]) == {"MSC", "none", "SNV"}
    assert model.pretreatment_ == "none"  # the others divide the amounts away


def test_what_has_been_done_is_not_done_again():
    def tried(*steps, **options):
        pipeline = fdsel.make_pipeline(*steps, fdsel.PLSRegressorCV(**options)).fit(X, Y)
        assert "earlier_steps" not in vars(pipeline[-1])
        return " ".join(pipeline[-1].steps_["pretreatment"])

    assert tried(fdsel.SNV(), fdsel.Derivative()) == "none"
    for text in (tried(fdsel.MSC()), tried(pretreatment="msc, auto")):
        assert "SNV" not in text and "derivative" in text


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"pretreatment": "snv, third derivative"}, "Cannot read 'third'"),
        ({"pretreatment": "absorbance to reflectance"}, "Cannot read 'reflectance'"),
        ({"pretreatment": "snv 15"}, "Cannot read 15"),
        ({"pretreatment": "auto, snv"}, "must come last"),
        ({"pretreatment": "first derivative 14"}, "must be odd"),
        ({"pretreatment": "smoothing 91"}, "Narrow the window"),
        ({"pretreatment": []}, "must be a text"),
        ({"pretreatment": "snv", "filter_instrument": True}, "no spectrum to pretreat"),
        ({"points": [900]}, "holds 900"),
        ({"points": [1100], "max_points": None}, "Leave points out"),
        ({"ranges": [(1, 2)]}, "ranges holds 1 to 2"),
        ({"n_components": 50}, "at most 49"),
    ],
    ids=str,
)
def test_a_bad_pin_is_named(options, complaint):
    kind = fdsel.PLSRegressorCV if "n_components" in options else fdsel.LMDCRegressorCV
    with pytest.raises(ValueError, match=complaint):
        kind(**options).fit(X, Y)


def test_the_flags_reach_the_model(tmp_path):
    X.assign(y=Y).to_csv(tmp_path / "d.csv", index=False)
    flags = ["--pretreatment", "snv, first derivative 15", "--range", "1020", "1300"]
    words = f"fit {tmp_path}/d.csv --target y --out {tmp_path}/o --method pls --n-components 2"
    assert CliRunner().invoke(main, [*words.split(), "--folds", "2", *flags]).exit_code == 0
    model = fdsel.load(tmp_path / "o" / "model.json")
    assert (model.pretreatment_, model.n_components_) == ("SNV + first derivative (15 channels)", 2)
    assert model.channels_[[0, -1]].tolist() == [1020, 1300]
