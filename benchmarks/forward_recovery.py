"""How often forward selection finds the truth, and how often it selects noise.

python benchmarks/forward_recovery.py [--runs 1000] [--data FOLDER] [recovery] [noise] [aemet]
"""

import argparse

import numpy as np
import pandas as pd
from common import read_set, run_studies, show, simulate
from sklearn.model_selection import KFold, cross_val_score

import fdsel
from fdsel.datasets import make_mixed_covariates


def _run(seed: int, n: int, effect: float) -> dict[str, float]:
    X, y, truth = make_mixed_covariates(n, effect=effect, random_state=seed)
    model = fdsel.ForwardRegressor(periods={"hour": 24}).fit(X, y)
    forms = model.steps_.query("kept").set_index("covariate")["form"]
    scalars = [
        forms[name] == form for name, form in truth.items() if "scalar" in name and name in forms
    ]
    return {
        "exactly the true set, %": 100 * (set(forms.index) == set(truth)),
        "true ones found": len(set(forms.index) & set(truth)),
        "false ones": len(set(forms.index) - set(truth)),
        "right form of scalars, %": 100 * np.mean(scalars) if scalars else np.nan,
        "anything, %": 100 * (len(forms) > 0),
    }


def recovery(args: argparse.Namespace) -> None:
    runs = args.runs // 5
    table = {effect: simulate(_run, runs, 250, effect).mean() for effect in (1.0, 0.5, 0.35, 0.25)}
    show(
        f"250 rows, 30 candidates, 5 true; by the size of each effect; {runs} runs",
        pd.DataFrame(table),
    )


def noise(args: argparse.Namespace) -> None:
    table = {f"n={n}": simulate(_run, args.runs, n, 0.0)[["anything, %"]].mean() for n in (60, 250)}
    show(f"pure noise, {args.runs} runs", pd.DataFrame(table))


def aemet(args: argparse.Namespace) -> None:
    if args.data is None:
        return
    X = pd.read_csv(args.data / "aemet_stations.csv.gz")
    for name in ("temp", "wind_speed", "logprec"):
        X[name] = fdsel.as_curves(read_set(args.data, f"aemet_{name}", "altitude")[0])
    y, model = X.pop("altitude"), fdsel.ForwardRegressor()
    scores = cross_val_score(
        model, X, y, cv=KFold(5, shuffle=True, random_state=0), error_score="raise"
    )
    print(f"\naemet altitude: R2 {scores.round(3)}, selected {model.fit(X, y).selected_}")


if __name__ == "__main__":
    run_studies(__doc__, [recovery, noise, aemet])
