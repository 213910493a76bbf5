"""Files of every kind open whole, in this release and in each later one."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from model_files.models import fitted_models, new_rows, odd_rows
from numpy.testing import assert_allclose, assert_equal
from samples import output
from sklearn.base import BaseEstimator

import fdsel
from fdsel.additive.dispersion import FAMILIES
from fdsel.estimator.flattening import flattened
from fdsel.persistence import document, model_file
from fdsel.persistence.methods import METHODS

HERE = Path(__file__).parent.parent
RELEASED = sorted((HERE / "model_files").glob("v*/*.json"))
NEWEST = [path for path in RELEASED if path.parent.name == f"v{document.FORMAT_VERSION}"]
SCHEMA = json.loads(Path(document.__file__).with_name("model.schema.json").read_text())
FILLED = "anything but null or an empty list"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A folder with a new file of each kind, and the models by name."""
    folder, models = tmp_path_factory.mktemp("models"), fitted_models()
    for name, model in models.items():
        fdsel.save(model, folder / name)
    return folder, models


def objects_in(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for child in value if isinstance(value, list) else ():
        yield from objects_in(child)


def choices(field):
    """What a field of the schema may hold."""
    if "const" in field or "enum" in field:
        return field.get("enum") or [field["const"]]
    return [True, False] if field.get("type") == "boolean" else [FILLED]


def unpinned(schema, paths):
    """The choices that no file makes. An object is known by its fields, or by its `type`."""
    allowed = {
        (tuple(sorted(part["required"] + [name] * (name == "lineage"))), name, choice)  # optional
        for part in objects_in(schema)
        if "required" in part and "properties" in part
        for name, field in part["properties"].items()
        for choice in choices(field)
    }
    used = {
        (("type",) if "type" in part else tuple(sorted(part)), name, choice)
        for path in paths
        for part in objects_in(json.loads(path.read_text()))
        for name, value in part.items()
        if value not in (None, [])
        for choice in (FILLED, value if isinstance(value, str | int) else FILLED)
    }
    return sorted(allowed - used, key=str)


def test_all_that_the_schema_allows_is_pinned():
    assert unpinned(SCHEMA, NEWEST) == []
    without = [path for path in NEWEST if "_wide" not in path.name]
    assert (("count", "kind"), "kind", "average") in unpinned(SCHEMA, without)


def test_every_family_scale_and_type_of_label_is_pinned():
    parts = [part for path in NEWEST for part in objects_in(json.loads(path.read_text()))]
    assert {part["family"] for part in parts if "family" in part} == set(FAMILIES)
    heads = [head for part in parts for head in part.get("heads", ())]
    scales = [head["transform"] for head in heads if "transform" in head]
    assert {scale["power"] for scale in scales} >= {0, 0.5, 1}
    assert {scale["floor"] for scale in scales} == {None, 0}
    classes = [head["classes"] for head in heads if "classes" in head]
    assert {labels["dtype"] for labels in classes} >= {"str", "int64", "bool"}
    assert {len(labels["items"]) for labels in classes} == {1, 2, 3}
    assert any(part.get("before") for part in parts)


def test_every_estimator_has_a_place_in_the_format():
    public = {name: getattr(fdsel, name) for name in fdsel.__all__}
    estimators = {
        name for name, x in public.items() if isinstance(x, type) and issubclass(x, BaseEstimator)
    }
    assert estimators == {"Pipeline", *(method.estimator for method in METHODS.values())}


def test_every_model_is_pinned(saved):
    assert set(saved[1]) == {path.stem for path in NEWEST}


def test_the_published_schema_is_that_of_the_code():
    assert document.schema() == SCHEMA
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    broken = json.loads(NEWEST[0].with_name("ForwardRegressor.json").read_text())
    del broken["recipe"]["heads"][0]["function"]["line"]["slopes"]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(broken, SCHEMA)


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_released_files_give_what_they_gave(path, tmp_path):
    outputs, tables = (
        json.loads((path.parent.parent / f"{path.parent.name}_{kind}.json").read_text())
        for kind in ("outputs", "tables")
    )
    fdsel.save(fdsel.load(path), again := tmp_path / "again.json")
    for file in (path, again):
        model = fdsel.load(file)
        assert_allclose(output(model, new_rows(path.stem)), outputs[path.stem], atol=1e-9)
        assert hasattr(model, "predict_table") == (path.stem in tables)
        if pinned := tables.get(path.stem):
            found = model.predict_table(odd_rows(path.stem))[list(pinned)]
            pd.testing.assert_frame_equal(
                found, pd.DataFrame(pinned), check_dtype=False, rtol=1e-9, atol=1e-9
            )
        assert not hasattr(model, "summary") or model.summary()
    upgraded, written = model_file.read_document(path), json.loads(again.read_text())
    jsonschema.Draft202012Validator(SCHEMA).validate(upgraded)
    assert written["recipe"] == upgraded["recipe"]
    assert findings(written) == findings(upgraded)


def findings(content):
    return [part["findings"] for part in objects_in(content["summary"]) if "findings" in part]


def test_the_upgrade_imports_no_estimator():
    script = (
        "import sys, pathlib\nfrom fdsel.persistence.model_file import read_document\n"
        "for path in sys.argv[1:]: read_document(pathlib.Path(path))\n"
        "print([name for name in sys.modules if name.startswith(('sklearn', 'fdsel.estimator'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", script, *RELEASED], text=True) == "[]\n"


def test_every_kind_predicts_the_same_in_a_new_process(saved):
    script = (
        "import json, pathlib, sys, fdsel, samples\nfrom model_files.models import new_rows\n"
        "print(json.dumps({p.name: samples.output(fdsel.load(p), new_rows(p.name)).tolist()"
        " for p in pathlib.Path(sys.argv[1]).iterdir()}))"
    )
    folder, models = saved
    found = json.loads(subprocess.check_output([sys.executable, "-c", script, folder], cwd=HERE))
    for name, model in models.items():
        assert_allclose(found[name], output(model, new_rows(name)), atol=1e-12, err_msg=name)


def assert_same(loaded, fitted, place):
    """Down through every step, and every public attribute that a fit sets."""
    if isinstance(fitted, BaseEstimator):
        assert repr(loaded) == repr(fitted), place
        for name in dir(fitted):
            learnt = name.endswith("_") and not name.startswith("_") and name != "recipe_"
            if (learnt or name == "steps") and hasattr(fitted, name):
                assert_same(getattr(loaded, name), getattr(fitted, name), f"{place}.{name}")
        if hasattr(fitted, "summary"):
            assert loaded.summary() == fitted.summary(), place
        if hasattr(fitted, "coef_") and not flattened(fitted).before:
            assert loaded.equation() == fitted.equation(), place
    elif isinstance(fitted, dict):
        assert_same(list(loaded.items()), list(fitted.items()), place)
    elif isinstance(fitted, list | tuple):
        for k, pair in enumerate(zip(loaded, fitted, strict=True)):
            assert_same(*pair, f"{place}[{k}]")
    elif isinstance(fitted, pd.DataFrame):
        pd.testing.assert_frame_equal(loaded, fitted, obj=place)
    elif isinstance(fitted, xr.DataArray):
        assert loaded.identical(fitted), place
    elif hasattr(fitted, "__dataclass_fields__"):
        for name in fitted.__dataclass_fields__:
            assert_same(getattr(loaded, name), getattr(fitted, name), f"{place}.{name}")
    else:
        assert_equal(np.asarray(loaded), np.asarray(fitted), place)


def test_a_loaded_model_has_all_that_the_fitted_one_had(saved):
    folder, models = saved
    for name, model in models.items():
        assert_same(loaded := fdsel.load(folder / name), model, name)
        if hasattr(model, "predict_table"):
            rows = odd_rows(name)
            assert_same(loaded.predict_table(rows), model.predict_table(rows), name)
