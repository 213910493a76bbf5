"""Timing and simulation loops shared by the benchmarks."""

import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed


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


def show(title: str, table: pd.DataFrame) -> None:
    """Print one result table."""
    print(f"\n{title}\n{table.to_string(float_format='{:.4g}'.format)}", flush=True)


def read_set(folder: Path, name: str, target: str) -> tuple[pd.DataFrame, pd.Series]:
    """The spectra and one response of `name.csv.gz`, without the rows that lack it."""
    table = pd.read_csv(folder / f"{name}.csv.gz").dropna(subset=target)
    axis = pd.to_numeric(table.columns, errors="coerce")
    spectra = table.loc[:, axis.notna()].set_axis(axis.dropna().astype(float), axis=1)
    return spectra.copy(), table[target]
