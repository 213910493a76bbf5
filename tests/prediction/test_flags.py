"""Flags are rare on ordinary samples, and rare classes are found."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import mixtures
from sklearn.base import clone

import fdsel
from fdsel.fitting.limits import FALSE_ALARMS

CLASSIFIERS = [
    fdsel.LMDCClassifier(),
    fdsel.LMDCClassifierCV(max_points=4),
    fdsel.make_pipeline(fdsel.DerivativeColumns(orders=[0]), fdsel.ForwardClassifier()),
]
each = pytest.mark.parametrize("model", CLASSIFIERS, ids=["lmdc", "tuned", "forward"])


def heavy_tailed(n, seed):
    (X, y), rng = mixtures(n, 80, seed), np.random.default_rng([1, seed])
    return X + 0.01 * rng.lognormal(0, 0.4, (n, 1)) * rng.normal(size=X.shape), y


@pytest.mark.parametrize("n", [25, 150])
def test_each_check_keeps_its_rate(n):
    new, model = heavy_tailed(1000, 99)[0], fdsel.LMDCRegressor(model="lm", stepwise=False)
    tables = [model.fit(*heavy_tailed(n, seed)).predict_table(new) for seed in range(6)]
    for flag in ("high_leverage", "unusual_spectrum", "outside_range"):
        assert np.mean([table[flag] for table in tables]) <= 2 * FALSE_ALARMS


def test_a_prediction_is_flagged_on_either_side_of_the_range():
    X, y = mixtures()
    steps = np.array([[-0.3], [0.0], [1.0], [1.3]])
    line = (
        X.iloc[y.argmin()].to_numpy() + steps * (X.iloc[y.argmax()] - X.iloc[y.argmin()]).to_numpy()
    )
    table = fdsel.LMDCRegressorCV(max_points=4).fit(X, y - 5).predict_table(line)
    assert table["outside_range"].tolist() == [True, False, False, True]


def test_a_gain_that_the_components_absorb_is_flagged_by_its_scale():
    X, y = mixtures()
    X = X * np.random.default_rng(0).uniform(0.8, 1.2, (60, 1))
    model = fdsel.make_pipeline(fdsel.SNV(), fdsel.LMDCRegressor()).fit(X, y)
    for gain in (0.0, 0.01, 100):
        assert (model.predict_table(gain * X)["spectral_scale"] > 1).all()


def rare(n, seed):
    X, y = mixtures(n, seed=seed, noise=2.0)
    return X, np.where(y > 9.7, "rare", "usual")


@each
def test_a_rare_class_is_found_by_default(model):
    (X, y), (new, truth) = rare(800, 0), rare(2000, 1)
    option = "forwardclassifier__class_weight" if hasattr(model, "steps") else "class_weight"
    default, plain = clone(model).fit(X, y), clone(model).set_params(**{option: None}).fit(X, y)
    recall = [np.mean(m.predict(new)[truth == "rare"] == "rare") for m in (default, plain)]
    assert recall[0] > 0.75 > 0.5 > recall[1]
    assert np.mean(default.predict(new)[truth == "usual"] == "usual") > 0.7
    assert plain.predict_proba(X)[:, 0].mean() == pytest.approx(np.mean(y == "rare"), abs=0.03)


def test_weights_by_label_move_the_decision_and_not_the_probabilities():
    X, y = rare(400, 0)
    weighted, plain = (fdsel.LMDCClassifier(class_weight=x).fit(X, y) for x in ({"rare": 3}, None))
    odds = plain.predict_proba(X)
    assert_allclose(weighted.predict_proba(X), odds)
    assert ((weighted.predict(X) == "rare") == (3 * odds[:, 0] > odds[:, 1])).all()
    chosen = odds[np.arange(400), (weighted.predict(X) != "rare") * 1]
    assert_allclose(weighted.predict_table(X)["probability"], chosen)
    with pytest.raises(ValueError, match="Did you mean 'rare'"):
        fdsel.LMDCClassifier(class_weight={"rar": 3}).fit(X, y)


@each
def test_none_of_these(model):
    """The stranger lies between the two classes, so it has an ordinary spectrum and leverage."""

    def draw(levels, seed):
        band = np.exp(-(((np.linspace(0, 1, 24) - 0.95) / 0.05) ** 2))
        return mixtures(len(levels), seed=seed)[0] + np.outer(levels, 4 * band)

    codes = np.arange(80) % 2
    model = clone(model).fit(draw(codes, 0), np.array(["a", "b"])[codes])
    table = model.predict_table(draw([0, 1, 0.5] * 30, 1), unknown="none of these")
    assert np.mean(table["prediction"] == ["a", "b", "none of these"] * 30) > 0.95
    assert not table["high_leverage"][2::3].any()
    assert set(model.predict(draw([0.5] * 9, 1))) <= {"a", "b"}
