import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from samples import fitted_models, mixtures, new_rows, output
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import fdsel
from fdsel.persistence import model_file

HERE = Path(__file__).parent.parent
RELEASED = sorted((HERE / "model_files").glob("v*/*.json"))
TEXT = (HERE / "model_files" / "v1" / "LMDCRegressor.json").read_text()
X, Y = mixtures()


def test_every_kind_predicts_the_same_in_a_new_process(tmp_path):
    models = fitted_models()
    for name, (model, _) in models.items():
        fdsel.save(model, tmp_path / name)
    script = (
        "import json, pathlib, sys, fdsel, samples\n"
        "print(json.dumps({p.name: samples.output(fdsel.load(p), samples.new_rows(p.name)).tolist()"
        " for p in pathlib.Path(sys.argv[1]).iterdir()}))"
    )
    found = json.loads(subprocess.check_output([sys.executable, "-c", script, tmp_path], cwd=HERE))
    for name, (model, new) in models.items():
        assert_allclose(found[name], output(model, new), rtol=0, atol=1e-12, err_msg=name)
        loaded = fdsel.load(tmp_path / name)
        assert repr(loaded) == repr(model)
        if hasattr(model, "summary"):
            assert loaded.summary() == model.summary()
        if hasattr(model, "predict_table"):
            pd.testing.assert_frame_equal(loaded.predict_table(new), model.predict_table(new))


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_released_files_still_open(path):
    expected = json.loads((path.parent.parent / f"{path.parent.name}_outputs.json").read_text())
    model, new = fdsel.load(path), new_rows(path.stem)
    assert_allclose(output(model, new), expected[path.stem], atol=1e-9)
    if hasattr(model, "predict_table"):
        assert "flagged" in model.predict_table(new)
        assert model.summary()


def test_every_estimator_has_a_released_file():
    public = (getattr(fdsel, name) for name in fdsel.__all__)
    names = [
        kind.__name__
        for kind in public
        if isinstance(kind, type) and issubclass(kind, BaseEstimator)
    ]
    stored = "".join(path.read_text() for path in RELEASED)
    assert [name for name in names if f'"type": "{name}"' not in stored] == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT[:-200], "truncated"),
        (TEXT.replace('"format_version": 1', '"format_version": 2'), "newer .* Upgrade"),
        (TEXT.replace('"alpha": 0.05', '"alpha": 0.06'), "checksum"),
        ("[1, 2]", "not an fdsel model"),
        ("[" * 100_000, "not valid JSON"),
    ],
    ids=["truncated", "newer", "edited", "other JSON", "deep"],
)
def test_bad_files(tmp_path, text, message):
    (tmp_path / "model.json").write_text(text)
    with pytest.raises(ValueError, match=message):
        fdsel.load(tmp_path / "model.json")


def test_another_axis():
    with pytest.raises(ValueError, match="another axis"):
        fdsel.load(RELEASED[0].with_name("LMDCRegressorCV.json")).predict(
            X.set_axis(X.columns + 2, axis=1)
        )


def test_foreign_and_unfitted_estimators_are_refused(tmp_path):
    for model in (make_pipeline(fdsel.SNV(), Ridge()), fdsel.LMDCRegressor(model=Ridge())):
        with pytest.raises(TypeError, match="Ridge is not part of fdsel"):
            fdsel.save(model.fit(X, Y), tmp_path / "model.json")
    with pytest.raises(ValueError, match="not fitted"):
        fdsel.save(fdsel.LMDCRegressor(), tmp_path / "model.json")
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
    [None, -1, 10**30, 1.5, "os.system", "Pipeline", [], [[]], {}, {"type": "eval"}]
)


@settings(max_examples=300)
@given(where=st.integers(0, 10_000), junk=JUNK)
def test_any_content_gives_an_estimator_or_a_clear_error(tmp_path_factory, where, junk):
    document = json.loads(TEXT)
    found = list(places(document))
    node, key = found[where % len(found)]
    node[key] = junk
    document["sha256"] = model_file._checksum(document)
    path = tmp_path_factory.getbasetemp() / "fuzz.json"
    path.write_text(json.dumps(document))
    try:
        assert isinstance(fdsel.load(path), fdsel.LMDCRegressor)
    except ValueError as error:
        assert str(error).startswith(str(path))


def test_labels_and_output_setting_survive(tmp_path):
    for labels in (Y > 5, (Y > 5) * 7, pd.Categorical(np.where(Y > 5, "é", "b"))):
        model = fdsel.LMDCClassifier().fit(X, labels)
        fdsel.save(model, tmp_path / "m")
        assert fdsel.load(tmp_path / "m").predict(X).tolist() == model.predict(X).tolist()
    fdsel.save(fdsel.SNV().set_output(transform="pandas").fit(X), tmp_path / "m")
    assert isinstance(fdsel.load(tmp_path / "m").transform(X.to_numpy()), pd.DataFrame)
