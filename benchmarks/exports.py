"""Exported models against fdsel: agreement on spoiled spectra, and the time for one row.

python benchmarks/exports.py pinned
python benchmarks/exports.py real --data FOLDER
"""

import ctypes
import json
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime
import pandas as pd
from common import best_time, read_set, run_studies, show

import fdsel
from fdsel.exporting.files import exportable_recipe
from fdsel.exporting.vectors import tolerance
from fdsel.prediction.predict import predict_table

TESTS = Path(__file__).parent.parent / "tests"
WRONG = "flags or classes that differ"


def spoiled(curves: pd.DataFrame) -> pd.DataFrame:
    """The curves, and then copies with each kind of fault."""
    x, rng = curves.to_numpy(float), np.random.default_rng(0)
    size, t = np.nanstd(x), np.linspace(0, 1, x.shape[1])
    one = np.eye(x.shape[1], dtype=bool)[rng.integers(x.shape[1], size=len(x))]
    faults = [x, 0 * x, 100 * x, 1e6 * x, -x, x + size, np.roll(x, 2, axis=1), x + 5 * size * one]
    faults += [x + size * np.exp(-(((t - 0.7) / 0.03) ** 2)), rng.normal(x, size / 10)]
    faults += [np.where(one, np.nan, x), np.where(one, np.inf, x), np.nan * x, 0 * x + x[:, :1]]
    return pd.DataFrame(np.vstack(faults), columns=curves.columns)


def about(path: Path) -> dict:
    return json.loads(Path(f"{path}.json").read_text())


def inputs_for(path: Path, X) -> dict[str, np.ndarray]:
    """X as the manual says to pass it."""
    known, inputs = about(path), {}
    for name in known["inputs"]:
        if name == "spectra":
            values = X["spectrum"] if isinstance(X, dict) else X
        elif levels := known["other_inputs"][name].get("levels"):
            values = [levels.index(x) if x in levels else -1 for x in X[name]]
        else:
            values = X[name]
        inputs[name] = np.ascontiguousarray(values, float)
    return inputs


def run_onnx(path: Path, inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    session = onnxruntime.InferenceSession(path)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def run_c(path: Path, inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Compiled by gcc, and called row by row. Classes are turned into their labels."""
    library, known = path.with_suffix(".so"), about(path)
    subprocess.run(["gcc", "-std=c99", "-shared", "-fPIC", path, "-o", library, "-lm"], check=True)
    function = getattr(ctypes.CDLL(str(library)), f"fdsel_{path.stem}")
    rows = len(next(iter(inputs.values())))
    outputs = {
        name: np.zeros(rows, bool if isinstance(values[0], bool) else float)
        for name, values in known["outputs"].items()
    }
    for k in range(rows):
        function(*(ctypes.c_void_p(x[k:].ctypes.data) for x in (inputs | outputs).values()))
    for name in {"prediction", "nearest"} & set(outputs) if "classes" in known else ():
        labels = np.array([*known["classes"], ""], object)
        outputs[name] = labels[np.nan_to_num(outputs[name], nan=-1).astype(int)]
    return outputs


def disagreement(outputs: dict[str, np.ndarray], table: pd.DataFrame) -> dict[str, float]:
    """The largest differences, relative for values over 1; and how many flags or labels differ."""
    table, wrong = table.drop(columns="reason", errors="ignore"), 0
    largest = {"results": 0.0, "measures": 0.0}
    assert list(outputs) == list(table)
    for name, got in outputs.items():
        if got.dtype.kind == "f":
            wanted = table[name].to_numpy(float, na_value=np.nan)
            same = (got == wanted) | (np.isnan(got) & np.isnan(wanted))
            apart = np.abs(got[~same] - wanted[~same]) / np.maximum(1, np.abs(wanted[~same]))
            kind = "results" if tolerance(name) == tolerance("prediction") else "measures"
            largest[kind] = float(np.nan_to_num(apart, nan=np.inf).max(initial=largest[kind]))
        else:
            wanted = ["" if pd.isna(x) else str(x) for x in table[name]]
            wrong += sum(str(x) != y for x, y in zip(got, wanted, strict=True))
    return largest | {WRONG: wrong}


def pinned_rows(name: str, model):
    """The tests' odd rows with every fault; only the complete ones if the model fills holes."""
    from model_files.models import odd_rows

    X = odd_rows(name.removesuffix("_holes"))
    if not isinstance(X, dict):
        return X if name.startswith("Additive") else _kept(spoiled(X), exportable_recipe(model))
    curve, *others = X
    curves = _kept(spoiled(pd.DataFrame(X[curve])), exportable_recipe(model))
    rows = {key: np.resize(X[key], len(curves)) for key in others}
    return {curve: curves if curve == "spectrum" else curves.to_numpy()} | rows


def _kept(curves: pd.DataFrame, recipe) -> pd.DataFrame:
    return curves[np.isfinite(curves).all(axis=1)] if recipe.layout.fills else curves


def _one_row_times(model, path: Path, X) -> tuple[float, float]:
    """In milliseconds: ONNX Runtime's, and predict_table's on a bare array where it takes one."""
    row = {name: x[:1] for name, x in X.items()} if isinstance(X, dict) else X[:1]
    session, inputs = onnxruntime.InferenceSession(path), inputs_for(path, row)
    if [*inputs] == ["spectra"] and not isinstance(X, dict):
        row = row.to_numpy()
    calls = (lambda: session.run(None, inputs), lambda: model.predict_table(row))
    return tuple(1000 * best_time(call) for call in calls)


def pinned(args) -> None:
    """Every model file that the tests pin."""
    sys.path.insert(0, str(TESTS))
    rows = []
    for file in sorted(TESTS.glob("model_files/v*/*.json")):
        model, row = fdsel.load(file), {"format": file.parent.name}
        with TemporaryDirectory() as folder:
            try:
                fdsel.export(model, path := Path(folder, "m.onnx"))
            except ValueError as error:
                row |= {"predicts": hasattr(model, "predict"), "refusal": str(error)[:60]}
            else:
                if not hasattr(model, "predict_table"):  # scikit-learn's MultiOutputRegressor
                    model.predict_table = partial(predict_table, exportable_recipe(model))
                X = pinned_rows(file.stem, model)
                apart = disagreement(run_onnx(path, inputs_for(path, X)), model.predict_table(X))
                ours, theirs = _one_row_times(model, path, X)
                row |= apart | {"ratio": ours / theirs}
        print(file.stem, row, flush=True)
        rows.append(row)
    table = pd.DataFrame(rows).groupby("format")
    summary = {
        "exported": table["results"].count(),
        "transformers, refused": table["predicts"].agg(lambda x: x.eq(False).sum()),
        "models refused": table["predicts"].agg(lambda x: x.eq(True).sum()),
        "results": table["results"].max(),
        "measures": table["measures"].max(),
        WRONG: table[WRONG].sum().astype(int),
        "largest time over fdsel's": table["ratio"].max(),
    }
    show("The pinned model files", pd.DataFrame(summary), "exports.pinned")


def _real_models(data: Path):
    """Each with spectra that it was not fitted on."""

    def split(name, target, folder=data):
        X, y = read_set(folder, name, target)
        X, new = X.sort_index(axis=1), np.arange(len(X)) % 5 == 0
        return X[~new][:200], y[~new][:200], X[new][:20]

    X, y, new = split("tecator", "fat")
    yield "tecator, tuned", fdsel.LMDCRegressorCV().fit(X, y), new
    filters = fdsel.LMDCRegressorCV(filter_instrument=True, bandwidth=10, max_points=4)
    yield "tecator, filters", filters.fit(X, y), new
    X, y, new = split("corn", "protein")
    yield "corn, whole spectrum", fdsel.LMDCRegressorCV(max_points=None).fit(X, y), new
    X, y, new = split("emulsion_raman", "pufa_total")
    despiked = fdsel.make_pipeline(fdsel.Despike(), fdsel.Derivative(), fdsel.PLSRegressorCV())
    yield "Raman, despiking and PLS", despiked.fit(X, y), new
    X, y, new = split("olive_oil_mir", "country")
    yield "olive oil, classes", fdsel.LMDCClassifierCV().fit(X, y), new
    yield "olive oil, identity", fdsel.IdentityModel().fit(X, y), new
    X, y, _ = split("corn_m5", "oil", data / "transfer")
    other, _, new = split("corn_mp5", "oil", data / "transfer")
    moved = fdsel.transfer(fdsel.PLSRegressorCV().fit(X, y), other[:20], source=X[:20])
    yield "corn, PLS, transferred", moved, new


def real(args) -> None:
    """Fits of real spectra: the worse of ONNX and C."""
    rows = {}
    for name, model, new in _real_models(args.data):
        table = model.predict_table(X := spoiled(new))
        with TemporaryDirectory() as folder:
            fdsel.export(model, path := Path(folder, "m.onnx"))
            fdsel.export(model, source := Path(folder, "m.c"))
            in_onnx = disagreement(run_onnx(path, inputs_for(path, X)), table)
            in_c = disagreement(run_c(source, inputs_for(source, X)), table)
            ours, theirs = _one_row_times(model, path, X)
            rows[name] = {
                "channels": X.shape[1],
                "ONNX, kB": path.stat().st_size // 1000,
                **{key: max(in_onnx[key], in_c[key]) for key in in_c},
                "ONNX Runtime, ms": ours,
                "predict_table, ms": theirs,
            }
        print(name, rows[name], flush=True)
    show("Real spectra", pd.DataFrame.from_dict(rows, orient="index"), "exports.real")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    run_studies(__doc__, [pinned, real])
