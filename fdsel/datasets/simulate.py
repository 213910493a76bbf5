"""Simulated data with a known truth."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fdsel.curves.convert import as_curves
from fdsel.curves.options import check_choice, check_count, generator
from fdsel.curves.types import CurvesLike, Seed
from fdsel.numerics.arrays import Array, standardize

SDR_MODELS = {
    "M2-1": (1, 2),
    "M2-2": (1, 4),
    "M2-3": (2, 3),
    "M2-4": (3, 4),
    "M4-1": (1, 2, 3, 4),
    "M4-2": (1, 2, 5, 6),
    "M4-3": (3, 4, 5, 6),
}


class Simulation(NamedTuple):
    """Predictors, a response, and what a perfect method would find."""

    X: CurvesLike
    y: Array
    truth: Any


def _wandering_curves(rng: np.random.Generator, n: int, p: int, memory: float) -> Array:
    """Stationary Ornstein-Uhlenbeck paths on [0, 1], with correlation exp(-distance / memory)."""
    keep = np.exp(-1 / (memory * max(p - 1, 1)))
    paths = rng.standard_normal((p, n))
    for k in range(1, p):
        paths[k] = keep * paths[k - 1] + np.sqrt(1 - keep**2) * paths[k]
    return np.ascontiguousarray(paths.T)


def make_impact_points(
    n_samples: int = 200,
    n_points: int = 101,
    *,
    points: Sequence[float] = (0.2, 0.5, 0.8),
    link: str = "linear",
    noise: float = 0.3,
    random_state: Seed = 0,
) -> Simulation:
    """Random curves on [0, 1], and a response that depends on a few of their points.

    Args:
        n_samples: The number of curves.
        n_points: The size of the grid.
        points: Where the response looks; none gives pure noise.
        link: "linear", or "nonlinear" for alternating parabolas and waves.
        noise: The standard deviation of the error. Each point adds a variance of 1.
        random_state: The seed.

    Returns:
        X as a DataFrame labelled by the axis, y, and the points moved onto the grid.
    """
    check_choice("link", link, ("linear", "nonlinear"))
    rng, axis = generator(random_state), np.linspace(0, 1, n_points)
    values = _wandering_curves(rng, n_samples, n_points, 0.1)
    columns = [int(np.abs(axis - point).argmin()) for point in points]
    y = noise * rng.standard_normal(n_samples)
    for k, x in enumerate(values[:, columns].T):
        curved = np.sin(2 * x) if k % 2 else x**2
        y += (-1) ** k * x if link == "linear" else standardize(curved)
    return Simulation(pd.DataFrame(values, columns=axis, copy=False), y, axis[columns])


def make_mixed_covariates(
    n_samples: int = 250,
    *,
    n_curves: int = 6,
    n_scalars: int = 20,
    n_factors: int = 3,
    effect: float = 1.0,
    random_state: Seed = 0,
) -> Simulation:
    """Curves, scalars, factors and an hour of the day, five of which drive the response.

    Args:
        n_samples: The number of rows.
        n_curves: The number of functional columns, each of 50 points.
        n_scalars: The number of numeric columns. Neighbours correlate at 0.3.
        n_factors: The number of factors, each of 4 levels.
        effect: The standard deviation of each true contribution. The error's is 1.
        random_state: The seed.

    Returns:
        X as a DataFrame, y, and the form of each true covariate by name. "hour" has period 24.
    """
    check_count("n_curves", n_curves)
    check_count("n_scalars", n_scalars, 2)
    check_count("n_factors", n_factors)
    rng, n, axis = generator(random_state), n_samples, np.linspace(0, 1, 50)
    scalars = _wandering_curves(rng, n, n_scalars, -1 / np.log(0.3) / (n_scalars - 1))
    curves = [_wandering_curves(rng, n, len(axis), 0.5) for _ in range(n_curves)]
    levels, hour = rng.integers(4, size=(n_factors, n)), rng.uniform(0, 24, n)
    table: dict[str, object] = {f"scalar{k}": x for k, x in enumerate(scalars.T)}
    table |= {f"factor{k}": np.array(list("abcd"))[codes] for k, codes in enumerate(levels)}
    table |= {f"curve{k}": pd.Series(as_curves(x, axis)) for k, x in enumerate(curves)}
    last = f"scalar{n_scalars - 1}"
    parts = {
        ("curve0", "linear"): curves[0] @ (0.3 + np.cos(np.pi * axis)),
        ("scalar0", "linear"): scalars[:, 0],
        (last, "smooth"): np.cos(1.5 * scalars[:, -1]),
        ("factor0", "factor"): np.array([-1.0, 1.0, 0.3, -0.3])[levels[0]],
        ("hour", "cyclic"): np.sin(2 * np.pi * (hour - 3) / 24),
    }
    y = effect * sum(map(standardize, parts.values())) + rng.standard_normal(n)
    return Simulation(pd.DataFrame(table | {"hour": hour}), y, dict(list(parts)))


def make_sparse_curves(
    n_samples: int = 300, *, visits: int = 5, noise: float = 0.5, random_state: Seed = 0
) -> Simulation:
    """A marker that is measured at a few visits in 24 months, and an outcome of its whole course.

    Args:
        n_samples: The number of subjects.
        visits: Their mean number of visits; each has at least one, at random times.
        noise: The standard deviation of a measurement's error. The outcome's is 0.5.
        random_state: The seed.

    Returns:
        X as a long table with the columns subject, month and marker; y for the subjects 0, 1, ...;
        and their true curves at each month, as a DataFrame.
    """
    check_count("visits", visits)
    rng, months = generator(random_state), np.arange(25.0)
    scores = rng.standard_normal((n_samples, 3)) * [1.5, 1.0, 0.5]

    def course(month: Array, deviation: Array) -> Array:
        t = month / 24
        waves = deviation[..., 1] * np.cos(np.pi * t) + deviation[..., 2] * np.cos(2 * np.pi * t)
        return 8 - 3 * t + 2 * np.exp(-6 * t) + deviation[..., 0] + np.sqrt(2) * waves

    subject = np.repeat(np.arange(n_samples), 1 + rng.poisson(visits - 1, n_samples))
    month = rng.uniform(0, 24, len(subject)).round(2)
    month = month[np.lexsort([month, subject])]
    marker = course(month, scores[subject]) + noise * rng.standard_normal(len(subject))
    y = scores[:, 0] - scores[:, 1] + 0.5 * rng.standard_normal(n_samples)
    table = pd.DataFrame({"subject": subject, "month": month, "marker": marker})
    return Simulation(table, y, pd.DataFrame(course(months, scores[:, None]), columns=months))


def make_sdr_model(
    model: str = "M2-1", n_samples: int = 100, n_features: int = 6, *, random_state: Seed = 0
) -> Simulation:
    """The models of Kim and Yoo (2021), "More on directional regression".

    Args:
        model: "M2-1" to "M2-4" have two responses, and "M4-1" to "M4-3" have four.
        n_samples: The number of rows.
        n_features: The number of standard normal predictors, at least 6.
        random_state: The seed.

    Returns:
        X, y, and the two true directions as rows.
    """
    check_choice("model", model, SDR_MODELS)
    check_count("n_features", n_features, 6)
    rng, truth = generator(random_state), np.zeros((2, n_features))
    truth[:, :6] = [[1, 1, 1, 0, 0, 0], [1, 0, 0, 0, 1, 3]]
    X = rng.standard_normal((n_samples, n_features))
    error = 0.2 * rng.standard_normal((7, n_samples))
    a, b = truth @ X.T
    responses = {
        1: 0.4 * a**2 + 3 * np.sin(b / 4),
        2: 3 * np.sin(a / 4) + 3 * np.sin(b / 4),
        3: 0.4 * a**2 + np.sqrt(np.abs(b)),
        4: 3 * np.sin(b / 4) + a**2 * error[4],
        5: a + (b / 4) ** 2,
        6: a + 1 + b,
    }
    return Simulation(
        X, np.column_stack([responses[k] + error[k] for k in SDR_MODELS[model]]), truth
    )
