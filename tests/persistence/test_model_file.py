import json
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_files.models import new_rows
from numpy.testing import assert_allclose
from samples import mixtures
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline

import fdsel
from fdsel.persistence import document, model_file

HERE = Path(__file__).parent.parent
TEXT = (HERE / "model_files" / "v1" / "LMDCRegressor.json").read_text()
NEWEST = (HERE / "model_files" / "v2" / "ForwardRegressor.json").read_text()
X, Y = mixtures()


def test_loaded_models_keep_their_attributes():
    def load(name):
        return fdsel.load(HERE / "model_files" / "v1" / f"{name}.json")

    tuned, chain, forward = map(load, ["LMDCRegressorCV", "chain", "ForwardRegressor"])
    about = json.loads((HERE / "model_files" / "v1" / "LMDCRegressorCV.json").read_text())["about"]
    assert (tuned.points_.tolist(), tuned.pretreatment_) == (about["points"], about["pretreatment"])
    assert set(tuned.points_) <= set(tuned.channels_)
    assert chain[2].loadings_.index.tolist() == sorted(chain[1].points_)
    assert "direction1" in chain[-1].estimators_[1].summary()
    parts = forward[-1].contributions(forward[0].transform(new := new_rows("Forward")))
    assert np.ptp(parts.sum(axis=1) - forward.predict(new)) < 1e-9
    basis = load("BasisExpansion")
    assert_allclose(
        basis.transform(basis.inverse_transform(basis.transform(X))), basis.transform(X)
    )
    assert load("LMDCRegressor_gam").partial_effect(X, 1048).shape == (100, 3)


def numbers_in(node):
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from numbers_in(child)
    elif isinstance(node, float):
        yield node


@pytest.mark.parametrize(
    "model",
    [
        fdsel.LMDCRegressor(model="gam"),
        fdsel.LMDCRegressorCV(model="gam", max_points=3),
        fdsel.LMDCRegressorCV(model="gp", max_points=5),
        fdsel.LMDCRegressorCV(model="gp", max_points=3, filter_instrument=True),
        fdsel.ForwardRegressor(),
    ],
    ids=str,
)
def test_a_file_does_not_give_back_the_samples(model):
    y = Y**2
    text, recipe = model_file.model_text(model.fit(X, y)), model.recipe_
    tables = [X.to_numpy()] if hasattr(model, "points_") else [X[[c]] for c in model.selected_]
    if recipe.layout.items[0].optics is not None:
        tables = [model.transform(X)]
    features, function = recipe.matrix([np.asarray(x) for x in tables]), recipe.heads[0].function
    secrets = [X, y, features, (features - features.mean(axis=0)) / features.std(axis=0)]
    secrets.append(np.abs(model.predict(X) - y))
    if hasattr(function, "anchors"):
        secrets.append(at := (features - function.line.center) @ function.projection)
        apart = np.linalg.norm(at[:, None] - at, axis=2) + 1e9 * np.eye(len(at))
        nearest = np.linalg.norm(at[:, None] - function.inducing_points, axis=2).min(axis=1)
        assert np.median(nearest) > 0.3 * np.median(apart.min(axis=1))
    stored = np.unique(list(numbers_in(json.loads(text))))
    for secret in map(np.ravel, secrets):
        assert not np.isclose(secret[:, None], stored, rtol=1e-10, atol=0).any()


def test_a_tuned_additive_model_of_wide_spectra_is_small():
    wide, y = mixtures(100, 1500)
    assert len(model_file.model_text(fdsel.LMDCRegressorCV(model="gam").fit(wide, y**2))) < 400_000


@pytest.mark.parametrize(
    "model",
    [
        fdsel.LMDCRegressor(model="lm"),
        fdsel.LMDCRegressorCV(model="lm", max_points=3),
        fdsel.make_pipeline(fdsel.SNV(), fdsel.Derivative(), fdsel.LMDCRegressor(model="lm")),
    ],
    ids=["lmdc", "tuned", "pipeline"],
)
@pytest.mark.parametrize("y", [Y, np.exp(Y / 2)], ids=["plain", "skewed"])
def test_the_manual_s_script_matches_predict(model, y, tmp_path):
    page = (HERE.parent / "docs" / "reference" / "model-file.md").read_text(encoding="utf-8")
    (script,) = [x for x in re.findall(r"```python\n(.*?)```", page, re.S) if "def predict" in x]
    assert len(script.splitlines()) <= 20
    assert "fdsel" not in script
    exec(script, names := {})
    fdsel.save(model.fit(X.iloc[:, ::-1], y), tmp_path / "a")
    assert_allclose(names["predict"](tmp_path / "a", X.to_numpy()), model.predict(X), rtol=1e-10)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT[:-200], "truncated"),
        (TEXT.replace('"format_version": 1', '"format_version": 4'), "newer .* Upgrade"),
        (TEXT.replace('"alpha": 0.05', '"alpha": 0.06'), "checksum"),
        (NEWEST.replace('"alpha":0.05', '"alpha":0.06'), "checksum"),
        ("[1, 2]", "not an fdsel model"),
        ("[" * 100_000, "not valid JSON"),
    ],
    ids=["truncated", "newer", "edited", "edited 2", "other JSON", "deep"],
)
def test_bad_files(tmp_path, text, message):
    (tmp_path / "model.json").write_text(text)
    with pytest.raises(ValueError, match=message):
        fdsel.load(tmp_path / "model.json")


def test_another_axis():
    model = fdsel.load(HERE / "model_files" / "v1" / "LMDCRegressorCV.json")
    with pytest.raises(ValueError, match="another axis"):
        model.predict(X.set_axis(X.columns + 2, axis=1))


def test_foreign_and_unfitted_estimators_are_refused(tmp_path):
    for model in (make_pipeline(fdsel.SNV(), Ridge()), fdsel.LMDCRegressor(model=Ridge())):
        with pytest.raises(TypeError, match="Ridge is not part of fdsel"):
            fdsel.save(model.fit(X, Y), tmp_path / "model.json")
    with pytest.raises(ValueError, match="not fitted"):
        fdsel.save(fdsel.LMDCRegressor(), tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


def test_a_foreign_classifier_within_a_pipeline_is_named(tmp_path):
    model = fdsel.make_pipeline(fdsel.SNV(), fdsel.LMDCClassifier(model=LogisticRegression()))
    with pytest.raises(TypeError, match="LogisticRegression is not part of fdsel"):
        fdsel.save(model.fit(X, Y > 5), tmp_path / "model.json")


def test_no_file_is_written_that_would_not_open(tmp_path):
    wide = np.random.default_rng(0).normal(size=(3, 12_000))
    model = fdsel.Derivative(method="savgol", window=4001).fit(wide)
    with pytest.raises(ValueError, match="would not open: the recipe's steps are too large"):
        fdsel.save(model, tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "model.json").write_text(TEXT)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        fdsel.save(fdsel.SNV().fit(X), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == [TEXT]


def places(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node[:2]):
        yield node, key
        if isinstance(child, dict | list):
            yield from places(child)


JUNK = st.sampled_from(
    [None, -1, 10**9, 10**30, 1.5, "os.system", "Pipeline", [], [[]], {}, {"type": "eval"}]
)


@pytest.mark.parametrize(
    "name", ["v1/LMDCRegressor", "v1/Forward_command", "v2/ForwardRegressor", "v2/chain"]
)
@settings(max_examples=120)
@given(where=st.randoms(use_true_random=True), junk=JUNK)
def test_any_content_gives_an_estimator_or_a_clear_error(tmp_path_factory, name, where, junk):
    content = json.loads((HERE / "model_files" / f"{name}.json").read_text())
    node, key = where.choice(list(places(content)))
    node[key] = junk
    signed = ("model", "context") if name.startswith("v1") else ("recipe", "summary")
    content["sha256"] = document.checksum(*(content[key] for key in signed))
    path = tmp_path_factory.getbasetemp() / "fuzz.json"
    path.write_text(json.dumps(content))
    try:
        assert isinstance(fdsel.load(path), BaseEstimator)
    except ValueError as error:
        assert str(error).startswith(str(path))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"kind": "take", "columns": [24]}, "a column that does not exist"),
        ({"kind": "take", "columns": [0.5]}, "features/0/steps/0/columns should be of integers"),
        ({"kind": "exec"}, "steps/0/kind should be one of"),
        ({"kind": "average", "count": 0}, "misshapen"),
        ({"kind": "sums", "sums": [{"start": 10**9, "weights": [1], "offset": 0}]}, "not exist"),
        ({"kind": "take", "columns": []}, "features that do not exist"),
    ],
)
def test_a_forged_recipe_is_refused_with_the_cause(step, message, tmp_path):
    content = json.loads((HERE / "model_files" / "v2" / "LMDCRegressor.json").read_text())
    content["recipe"]["features"][0]["steps"] = [step]
    content["sha256"] = document.checksum(content["recipe"], content["summary"])
    (tmp_path / "a").write_text(json.dumps(content))
    with pytest.raises(ValueError, match=f"damaged or was edited: .*{message}"):
        fdsel.load(tmp_path / "a")


def test_labels_and_output_setting_survive(tmp_path):
    for labels in (Y > 5, (Y > 5) * 7, pd.Categorical(np.where(Y > 5, "é", "b"))):
        model = fdsel.LMDCClassifier().fit(X, labels)
        fdsel.save(model, tmp_path / "m")
        assert fdsel.load(tmp_path / "m").predict(X).tolist() == model.predict(X).tolist()
    fdsel.save(fdsel.SNV().set_output(transform="pandas").fit(X), tmp_path / "m")
    assert isinstance(fdsel.load(tmp_path / "m").transform(X.to_numpy()), pd.DataFrame)
