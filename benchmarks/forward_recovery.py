"""Forward selection in simulation: what it finds, and whether its intervals and bands cover.

python benchmarks/forward_recovery.py [--runs N] [recovery] [noise] [intervals] [bands]
"""

import argparse

import numpy as np
import pandas as pd
from common import run_studies, show, simulate, spectra
from scipy.integrate import trapezoid
from scipy.signal import lfilter

import fdsel
from fdsel.datasets import make_impact_points, make_mixed_covariates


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
    table = pd.DataFrame(table).drop("anything, %").rename_axis("Effect")
    show(f"250 rows, 30 candidates, 5 true; {runs} runs", table, "forward.recovery")


RESPONSES = {
    "normal": "gaussian",
    "log-normal": "gaussian",
    "skewed spectra": "gaussian",
    "visits": "gaussian",
    "series": "gaussian",
    "gamma": "gamma",
    "Poisson": "poisson",
    "negative binomial": "poisson",
}
BETAS = {
    "line": lambda t: 6 * (t - 0.3),
    "wave": lambda t: 6 * np.sin(2 * np.pi * t),
    "fast wave": lambda t: 8 * np.sin(6 * np.pi * t),
    "bump": lambda t: 8 * np.exp(-(((t - 0.3) / 0.1) ** 2)),
    "step": lambda t: 3.0 * (t > 0.5),
}
_VISITS, _NEW_ROWS = 5, 500


def _alike(values: np.ndarray, response: str) -> np.ndarray:
    """Rows that correlate at 0.7 with their subject's first, or with the row before."""
    if response == "visits":
        subjects = np.arange(len(values)) // _VISITS * _VISITS
        return np.where(
            (subjects == np.arange(len(values))).reshape(-1, *[1] * (values.ndim - 1)),
            values,
            0.7 * values[subjects] + 0.51**0.5 * values,
        )
    return lfilter([0.51**0.5], [1, -0.7], values, axis=0) if response == "series" else values


def _draw(seed: int, n: int, response: str, beta: str) -> tuple[dict, np.ndarray, object]:
    """A curve and a scalar that matter, and a scalar that does not; y; and the groups."""
    rng = np.random.default_rng([1, seed])
    if response == "skewed spectra":
        curves, y = spectra(n, 80, seed)
        return {"curve": curves}, np.exp(y + rng.normal(0, 0.1, n)), None
    curves = make_impact_points(n, 51, random_state=seed).X
    curves[:] = _alike(curves.to_numpy(), response)
    (x, idle, error), t = _alike(rng.normal(size=(n, 3)), response).T, curves.columns.to_numpy()
    signal = trapezoid(curves.to_numpy() * BETAS[beta](t), t) + x
    mean, groups = np.exp(1.5 + signal / 3), None
    y = {
        "log-normal": mean * np.exp(error / 4),
        "gamma": mean * rng.gamma(4, 1 / 4, n),
        "classes": signal + rng.logistic(size=n) > 0,
        "Poisson": rng.poisson(mean),
        "negative binomial": rng.poisson(mean * rng.gamma(3, 1 / 3, n)),
    }.get(response, signal + error)
    if response == "visits":
        groups = np.arange(n) // _VISITS
    elif response == "series":
        groups = fdsel.study_design(curves, y, time=np.arange(n))
    return {"curve": curves, "x": x, "idle": idle}, y, groups


def _interval_run(seed: int, n: int, response: str) -> dict[str, float]:
    model = fdsel.ForwardRegressor(family=RESPONSES[response]).fit(
        *_draw(seed, n, response, "wave")
    )
    new, y, _ = _draw(10**6 + seed, _NEW_ROWS, response, "wave")
    table = model.predict_table(new)
    inside = ((table["lower"] <= y) & (y <= table["upper"])).to_numpy()
    return {
        "All": 100 * inside.mean(),
        "Top fifth": 100 * inside[y >= np.quantile(y, 0.8)].mean(),
    }


def _unrelated_run(seed: int, response: str) -> dict[str, float]:
    X, (_, y, groups) = (
        _draw(10**6 + seed, 120, response, "wave")[0],
        _draw(seed, 120, response, "wave"),
    )
    model = fdsel.ForwardRegressor(family=RESPONSES[response]).fit({"curve": X["curve"]}, y, groups)
    return {response: 100 * len(model.selected_)}


def noise(args: argparse.Namespace) -> None:
    rows = {
        (f"30 candidates, {n} rows", "normal"): simulate(_run, args.runs, n, 0.0)["anything, %"]
        for n in (60, 250)
    } | {
        ("one curve, 120 rows", kind): simulate(_unrelated_run, args.runs // 5, kind)[kind]
        for kind in ("normal", "visits", "series", "gamma", "negative binomial")
    }
    table = {key: {"Runs": len(x), "% that select anything": x.mean()} for key, x in rows.items()}
    show("Noise", pd.DataFrame(table).T.rename_axis(["Offered", "Response"]), "forward.noise")


def intervals(args: argparse.Namespace) -> None:
    runs = args.runs // 25
    table = pd.concat(
        {
            n: pd.DataFrame({y: simulate(_interval_run, runs, n, y).mean() for y in RESPONSES}).T
            for n in (70, 250)
        },
        axis=1,
    )
    table.columns = [f"{figure}, {n} rows" for n, figure in table.columns]
    title = f"% of {_NEW_ROWS} new rows in the 95% interval; {runs} runs"
    show(title, table.rename_axis("Response"), "forward.intervals")


def _band_run(seed: int, n: int, response: str, beta: str) -> dict[str, float]:
    family = RESPONSES.get(response)
    model = fdsel.ForwardRegressor(family=family) if family else fdsel.ForwardClassifier()
    model.fit(*_draw(seed, n, response, beta))
    try:
        whole, each = (model.beta_band("curve", simultaneous=s) for s in (True, False))
    except ValueError:  # the curve did not enter as a coefficient function
        return {"linear": 0}
    truth = BETAS[beta](whole.index.to_numpy()) / (3 if family in ("gamma", "poisson") else 1)
    inside = [(band["lower"] <= truth) & (truth <= band["upper"]) for band in (whole, each)]
    return {
        "linear": 100,
        "simultaneous": 100 * inside[0].all(),
        "pointwise": 100 * inside[1].mean(),
        "worst point": inside[1].to_numpy(),
        "half width / peak": (whole["upper"] - whole["lower"]).mean() / 2 / np.abs(truth).max(),
    }


def bands(args: argparse.Namespace) -> None:
    runs, table = args.runs * 2 // 15, {}
    cases = [(n, "normal", beta) for beta in BETAS for n in (100, 500)]
    others = ("visits", "series", "gamma", "Poisson", "negative binomial", "classes")
    for case in cases + [(250, response, "wave") for response in others]:
        found = simulate(_band_run, runs, *case)
        worst = 100 * np.mean(found.pop("worst point").dropna().tolist(), axis=0).min()
        table[case] = dict(found.mean()) | {"worst point": worst}
    table = pd.DataFrame(table).T.rename_axis(["Rows", "Response", "β"])
    show(f"% of {runs} runs in which the 95% band holds beta", table, "forward.bands")


if __name__ == "__main__":
    run_studies(__doc__, [recovery, noise, intervals, bands], runs=750)
