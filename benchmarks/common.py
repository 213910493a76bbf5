"""Timing and simulation loops shared by the benchmarks."""

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from results import record


def best_time(call: Callable[[], Any], budget: float = 1.0, most: int = 25) -> float:
    """The shortest of up to `most` warm calls, in seconds. A slow first call is the answer."""
    times: list[float] = []
    while len(times) < 2 or (len(times) <= most and sum(times[1:]) < budget):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        if times[0] > 20 * budget:
            break
    return min(times)


def _quietly(run: Callable[..., Any], seed: int, *settings: Any) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return run(seed, *settings)


def simulate(run: Callable[..., dict[str, Any]], runs: int, *settings: Any) -> pd.DataFrame:
    """`run(seed, *settings)` for the seeds 0, 1, ..., on every core."""
    jobs = (delayed(_quietly)(run, seed, *settings) for seed in range(runs))
    return pd.DataFrame(Parallel(n_jobs=-1)(jobs))


_command = [f"python benchmarks/{Path(sys.argv[0]).name}"]


def show(title: str, table: pd.DataFrame, key: str | None = None, *arguments: str) -> None:
    """Print one result table; with a `key`, also record it for the manual."""
    if key is not None:
        record(key, " ".join([*_command, *arguments]), table)
    print(f"\n{title}\n{table.to_string(float_format='{:.4g}'.format)}", flush=True)


@lru_cache(maxsize=2)
def read_set(folder: Path, name: str, target: str) -> tuple[pd.DataFrame, pd.Series]:
    """The spectra and one response of `name.csv.gz`, without the rows that lack it."""
    table = pd.read_csv(folder / f"{name}.csv.gz").dropna(subset=target)
    axis = pd.to_numeric(table.columns, errors="coerce")
    spectra = table.loc[:, axis.notna()].set_axis(axis.dropna().astype(float), axis=1)
    return spectra.copy(), table[target]


@lru_cache(maxsize=16)
def distinct_spectra(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The distinct spectra, and their first ten principal scores with unit variance."""
    table = pd.read_csv(folder / f"{name}.csv.gz")
    X = table.loc[:, pd.to_numeric(table.columns, errors="coerce").notna()]
    X = X.drop_duplicates().to_numpy(float)
    return X, np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[0][:, :10] * np.sqrt(len(X))


def spectra(n: int, p: int, seed: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """Mixtures of twelve bands with scatter and noise, and a slightly curved response."""
    rng, t = np.random.default_rng(seed), np.linspace(0, 1, p)
    bands = np.exp(-(((t - np.linspace(0.05, 0.95, 12)[:, None]) / 0.03) ** 2))
    amounts, values = rng.uniform(size=(n, 12)), rng.standard_normal((n, p))
    for rows in np.array_split(np.arange(n), 1 + n * p // 10**6):
        scatter = rng.normal(1, 0.03, (len(rows), 1))
        values[rows] = 0.005 * values[rows] + scatter * (0.5 + amounts[rows] @ bands)
    y = (
        amounts[:, 2]
        - amounts[:, 7]
        + 2 * (amounts[:, 5] - 0.2) ** 2
        + 0.05 * rng.standard_normal(n)
    )
    return pd.DataFrame(values, columns=1000 + 1500 * t, copy=False), y


def run_studies(
    description: str, studies: list[Callable[[argparse.Namespace], None]], runs: int = 1000
) -> None:
    """Run the studies named on the command line, or all of them."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("studies", nargs="*", help=", ".join(study.__name__ for study in studies))
    parser.add_argument("--runs", type=int, default=runs)
    parser.add_argument("--data", type=Path, help="the folder of real data sets")
    args = parser.parse_args()
    for study in studies:
        if study.__name__ in args.studies or not args.studies:
            given = {"--data FOLDER": args.data, f"--runs {args.runs}": args.runs != runs}
            _command[1:] = [study.__name__, *(option for option, used in given.items() if used)]
            study(args)
