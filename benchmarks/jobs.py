"""The jobs that users run, beside a plain scikit-learn grid search of PLS.

python benchmarks/jobs.py [--data FOLDER] [tuned] [commands] [rows] [several] [features]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from common import best_time, read_set, run_studies, show, spectra
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV, KFold
from tasks import SEVERAL

import fdsel

TECATOR = Path(__file__).parent.parent / "datasets" / "tecator.csv"
SETS = {"tecator": "fat", "corn": "oil", "nirsoil": "Nt", "leaf_ely": "water"}


def _pretreated(X: pd.DataFrame) -> Iterator[np.ndarray]:
    raw = X.to_numpy()
    snv = (raw - raw.mean(axis=1, keepdims=True)) / raw.std(axis=1, keepdims=True)
    for values in (raw, snv):
        yield from (values, *(savgol_filter(values, 11, 2, order) for order in range(3)))


def grid_search(X: pd.DataFrame, y: pd.Series) -> None:
    """Eight pretreatments, each worked out once, by 20 numbers of components, by five folds."""
    for treated in _pretreated(X):
        GridSearchCV(PLSRegression(scale=False), {"n_components": range(1, 21)}).fit(treated, y)


def ikpls_search(X: pd.DataFrame, y: pd.Series) -> None:
    """The same search, where one fit gives every number of components."""
    from ikpls.numpy import PLS

    for treated, (train, held) in product(_pretreated(X), KFold().split(X)):
        fitted = PLS(scale_X=False, scale_Y=False).fit(treated[train], y.to_numpy()[train], 20)
        np.mean((fitted.predict(treated[held])[..., 0] - y.to_numpy()[held]) ** 2, axis=1)


def _tecator() -> tuple[pd.DataFrame, pd.Series]:
    tecator = fdsel.datasets.load_tecator()
    return tecator.frame, tecator.table["fat"]


def tuned(args: argparse.Namespace) -> None:
    rows = {}
    warnings.filterwarnings("ignore", "Set aside")
    for name, target in SETS.items() if args.data else [("tecator", "fat")]:
        X, y = read_set(args.data, name, target) if args.data else _tecator()
        ours, pls = (
            best_time(partial(kind().fit, X, y), 3)
            for kind in (fdsel.LMDCRegressorCV, fdsel.PLSRegressorCV)
        )
        theirs = best_time(partial(grid_search, X, y), 0.5)
        rows[f"{name}, {X.shape[0]} x {X.shape[1]}"] = {
            "Grid search, s": theirs,
            "`LMDCRegressorCV`, s": ours,
            "Times as fast": theirs / ours,
            "ikpls search, s": (peer := best_time(partial(ikpls_search, X, y), 2)),
            "`PLSRegressorCV`, s": pls,
            "Times as fast as ikpls": peer / pls,
        }
    show("One fit", pd.DataFrame(rows).T, "jobs.tuned")


def _python(cache: str, *arguments: object) -> None:
    environment = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, env=environment, text=True, check=False)
    if done.returncode not in (0, 3):  # a check may fail
        raise RuntimeError(done.stderr)


def commands(_: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        python, out = partial(_python, f"{folder}/cache"), f"{folder}/out"
        run = partial(python, "-m", "fdsel")
        fit = partial(run, "fit", TECATOR, "--target=fat", f"--out={out}")
        moving = ("transfer", out, TECATOR, f"--source={TECATOR}", f"--out={folder}/b.json")
        calls = {
            "`fit --method lmdc`": partial(fit, "--method=lmdc", "--derivative=2"),
            "`fit --method pls`": partial(fit, "--method=pls"),
            "`fit`": fit,
            "the grid search alone": partial(grid_search, *_tecator()),
            "`predict`": partial(run, "predict", out, TECATOR),
            '`python -c "import pandas"`': partial(python, "-c", "import pandas"),
            "`check`": partial(run, "check", out, TECATOR),
            "`transfer`": partial(run, *moving, "--force"),
            "`--help`": partial(run, "--help"),
        }
        rows = {"`fit`, the first time, with compilation": best_time(fit, 0)}
        rows |= {name: best_time(call, 4, 12) for name, call in calls.items()}
    show("Whole processes, on tecator", pd.DataFrame({"Seconds": rows}), "jobs.commands")


def rows(_: argparse.Namespace) -> None:
    (X, y), found = _tecator(), {}
    models = {
        "the default": fdsel.LMDCRegressorCV(),
        '`model="lm"`': fdsel.LMDCRegressorCV(model="lm"),
        "`max_points=None`": fdsel.LMDCRegressorCV(max_points=None),
        "`PLSRegressorCV`": fdsel.PLSRegressorCV(),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, model in models.items():
            fdsel.save(model.fit(X, y), path := Path(folder, "model.json"))
            loaded, row = fdsel.load(path), X.to_numpy()[:1]
            found[name] = {
                f"`{method}`, µs": 1e6 * best_time(partial(getattr(loaded, method), row), 1, 2000)
                for method in ("predict", "predict_table")
            } | {"File, kB": path.stat().st_size / 1000}
    show("One array row through a loaded model", pd.DataFrame(found).T, "jobs.rows")


def several(args: argparse.Namespace) -> None:
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        fit = partial(
            _python, f"{folder}/cache", "-m", "fdsel", "fit", "--force", f"--out={folder}/a"
        )
        fit(TECATOR, "--target=fat")
        for name, targets in SEVERAL.items():
            options = [f"--target={target}" for target in targets.split()]
            run = partial(fit, args.data / f"{name}.csv.gz")
            whole = best_time(partial(run, *options), 0)
            alone = np.sum([best_time(partial(run, option), 0) for option in options])
            found[name] = {"One run, s": whole, "A run each, s": alone, "Ratio": whole / alone}
    show("fdsel fit on several responses", pd.DataFrame(found).T, "jobs.several")


def feature_calls(folder: Path, n: int) -> dict[str, Callable[[], object]]:
    """Each newer feature through each of its interfaces, on n rows of 300 channels."""
    X, y = spectra(n + 100, 300, seed=7)
    old, new, truth = (X[:100], y[:100]), X[100:], y[100:]
    model, identity = fdsel.LMDCRegressorCV().fit(*old), fdsel.IdentityModel().fit(old[0])
    moved = fdsel.transfer(model, 1.05 * X[:10] + 0.01, source=X[:10])
    cube = xr.DataArray(new.to_numpy().reshape(10, -1, 300), dims=("y", "x", "wavelength"))
    cube = cube.assign_coords(wavelength=X.columns.to_numpy())
    registered = fdsel.make_pipeline(fdsel.Register(), fdsel.PLSRegressorCV(n_components=5))
    new.assign(y=truth).to_csv(table := folder / "new.csv", index=False, float_format="%.6g")
    fdsel.save(model, saved := folder / "model.json")
    (files := folder / "files").mkdir()
    for k, (_, row) in enumerate(new[: n // 10].iterrows()):
        row.to_csv(files / f"{k}.csv", header=False)
    run, out = partial(_python, f"{folder.parent}/cache", "-m", "fdsel"), f"--out={folder}/p.csv"
    return {
        "`evaluate`, 100 rows of that many channels": partial(
            fdsel.evaluate, fdsel.LMDCRegressorCV(), *spectra(100, n, seed=7), n_repeats=1
        ),
        "`check`": partial(fdsel.check, model, new, truth),
        "`fdsel check`": partial(run, "check", saved, table, "--target=y"),
        "`fdsel predict`": partial(run, "predict", saved, table, out, "--force"),
        "`fdsel predict`, a file each for a tenth of the rows": partial(
            run, "predict", saved, files, out, "--force"
        ),
        "a cube through a transferred model": partial(moved.predict, cube),
        "a cube through an identity model": partial(identity.predict, cube),
        "`IdentityModel.fit`": partial(fdsel.IdentityModel().fit, new),
        "`Register.fit_transform`": partial(fdsel.Register().fit_transform, new),
        "a pipeline of `Register` and PLS, fit": partial(registered.fit, new, truth),
        "`effect_test`": partial(fdsel.effect_test, new, pd.DataFrame({"y": truth}), "y"),
        "`fdsel effect`": partial(run, "effect", table, "--of=y"),
        "`importance`": partial(fdsel.importance, model, new, truth),
    }


def features(_: argparse.Namespace) -> None:
    warnings.simplefilter("ignore", UserWarning)
    found = {}
    with tempfile.TemporaryDirectory() as root:
        for n in (200, 20_000):
            (folder := Path(root, str(n))).mkdir()
            calls = feature_calls(folder, n)
            found[f"{n:,} rows, s"] = {name: best_time(call, 0.5) for name, call in calls.items()}
    show("The other features", pd.DataFrame(found).rename_axis("Job"), "jobs.features")


if __name__ == "__main__":
    run_studies(__doc__, [tuned, commands, rows, several, features])
