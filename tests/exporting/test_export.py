"""An exported model gives what `predict_table` gives. benchmarks/exports.py tries every file."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from click.testing import CliRunner
from exports import about, disagreement, inputs_for, pinned_rows, run_c, run_onnx, spoiled
from model_files.models import X, Y, odd_rows
from sklearn.preprocessing import StandardScaler

import fdsel
from fdsel.cli import main
from fdsel.exporting import files, graph
from fdsel.exporting.vectors import difference

FILES = Path(__file__).parents[1] / "model_files" / "v3"
MANUAL = (Path(__file__).parents[2] / "docs" / "guides" / "export.md").read_text(encoding="utf-8")
needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
pytestmark = pytest.mark.filterwarnings("ignore:The export fills no holes")


def pinned(name):
    return fdsel.load(FILES / f"{name}.json")


def line():
    return fdsel.LMDCRegressor(model="lm", max_points=2)


def assert_agrees(outputs, table):
    assert max(disagreement(outputs, table).values()) < 1e-9


@pytest.mark.parametrize(
    "name", ["LMDCRegressorCV_several", "ForwardRegressor_curve", "IdentityModel_outlier"]
)
def test_predictions_and_flags_agree_on_spoiled_spectra(name, tmp_path):
    fdsel.export(model := pinned(name), path := tmp_path / "m.onnx")
    table = model.predict_table(rows := pinned_rows(name, model))
    assert_agrees(run_onnx(path, inputs_for(path, rows)), table)
    assert table["flagged"].any() and not table["flagged"].all()


def test_a_registration_is_exported(tmp_path):
    model = fdsel.PLSRegressorCV(pretreatment="register, snv", n_components=2).fit(X, Y)
    fdsel.export(model, path := tmp_path / "m.onnx")
    rows = pinned_rows("", model)
    assert_agrees(run_onnx(path, inputs_for(path, rows)), model.predict_table(rows))


def test_a_model_that_fills_holes_is_exact_on_complete_rows(tmp_path):
    with pytest.warns(UserWarning, match="fills no holes"):
        fdsel.export(model := pinned("regridded_holes"), path := tmp_path / "m.onnx", level=0.8)
    rows = odd_rows("")
    assert_agrees(run_onnx(path, inputs_for(path, rows)), model.predict_table(rows, level=0.8))
    holed = run_onnx(path, inputs_for(path, rows.mask(rows > 0)[:1]))
    assert holed["missing_values"][0] and holed["flagged"][0] and np.isnan(holed["prediction"][0])


def test_the_command_writes_metadata_and_test_vectors(tmp_path):
    source, path = FILES / "LMDCRegressorCV_filters.json", tmp_path / "m.onnx"
    result = CliRunner().invoke(main, ["export", str(source), str(path), "--readings"])
    assert result.exit_code == 0, result.output
    metadata = {x.key: x.value for x in onnx.load(path).metadata_props}
    assert metadata["model_sha256"] == json.loads(source.read_text())["sha256"]
    (item,), known = fdsel.load(source).recipe_.layout.items, about(path)
    assert json.loads(metadata["axis"]) == known["axis"] == item.layout.axis.tolist()
    rows = np.array(known["inputs"]["spectra"], float)
    outputs, readings = run_onnx(path, {"spectra": rows}), item.optics.weights.apply(X.to_numpy())
    for name, values in known["outputs"].items():
        np.testing.assert_allclose(outputs[name], np.array(values, float), atol=1e-9)
    assert np.nanmin(np.abs(rows[:, None] - readings).max(axis=2)) > 1e-6
    path.write_text("mine")
    result = CliRunner().invoke(main, ["export", str(source), str(path)])
    assert "--force" in result.output and path.read_text() == "mine"


@needs_gcc
def test_the_manual_s_c_program_runs(tmp_path):
    model = fdsel.make_pipeline(fdsel.Despike(), fdsel.PLSRegressorCV(n_components=2)).fit(X, Y)
    fdsel.export(model, path := tmp_path / "fat.c")
    assert set(about(path)["outputs"]["flagged"]) == {False, True}
    rows = spoiled(odd_rows(""))
    assert_agrees(run_c(path, inputs_for(path, rows)), model.predict_table(rows))
    program = re.search(r"```c\n(.*?)```", MANUAL, re.S)[1].replace("100", "24")
    (tmp_path / "main.c").write_text(program)
    subprocess.run(["gcc", "main.c", "-lm", "-o", "fat"], cwd=tmp_path, check=True)
    scan = " ".join(map(str, rows.iloc[0]))
    printed = subprocess.check_output([tmp_path / "fat"], input=scan, text=True)
    assert float(printed.split()[0]) == pytest.approx(model.predict(rows[:1])[0], abs=0.006)


@needs_gcc
def test_a_user_s_names_are_no_c_code(tmp_path):
    table = {"double": Y + np.sin(Y), "a */ é": np.array(list("ab" * 30))}
    model = fdsel.ForwardClassifier(force=[*table]).fit(table, np.where(Y % 1 > 0.5, "*/", "да"))
    fdsel.export(model, path := tmp_path / "main.c")
    assert_agrees(run_c(path, inputs_for(path, table)), model.predict_table(table))


def test_a_graph_that_differs_is_not_written(tmp_path, monkeypatch):
    def other_level(recipe, inputs, level, *others, **options):
        return graph.trace(recipe, inputs, level + 1e-6, *others, **options)

    monkeypatch.setattr(files, "trace", other_level)
    with pytest.raises(ValueError, match="does not reproduce lower"):
        fdsel.export(pinned("ForwardRegressor_poisson"), tmp_path / "m.onnx")
    assert not [*tmp_path.iterdir()]
    known, unknown = np.array([1.0]), np.array([np.nan])
    assert difference(known, unknown) > 1 < difference(unknown, known)
    assert difference(np.array([True]), np.array([False])) > 1


def test_what_cannot_be_exported_is_refused_by_name(tmp_path, monkeypatch):
    for model, message in (
        (fdsel.make_pipeline(fdsel.Baseline(), line()).fit(X, Y), "Baseline cannot"),
        (fdsel.make_pipeline(StandardScaler(), line()).fit(X, Y), "StandardScaler cannot"),
        (pinned("SNV"), "SNV cannot"),
        (line(), "not fitted"),
    ):
        with pytest.raises(ValueError, match=message):
            fdsel.export(model, tmp_path / "m.onnx")
    with pytest.raises(TypeError, match=r"fdsel\.load"):
        fdsel.export("model.json", tmp_path / "m.onnx")
    with pytest.raises(ValueError, match=r"end in \.onnx"):
        fdsel.export(model := pinned("LMDCRegressor"), tmp_path / "m.json")
    with pytest.raises(ValueError, match="filter instrument"):
        fdsel.export(model, tmp_path / "m.onnx", readings=True)
    monkeypatch.setitem(sys.modules, "ndonnx", None)
    with pytest.raises(ImportError, match="extra 'export'"):
        fdsel.export(model, tmp_path / "m.onnx")
    assert not [*tmp_path.iterdir()]
