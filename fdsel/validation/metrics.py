"""Figures of merit."""

import numpy as np

from fdsel.numerics.arrays import Array


def regression_figures(y: Array, predicted: Array) -> dict[str, float]:
    """RMSE, bias, SEP, slope, R2 and RPD of `predicted` (repeats, n), averaged over the repeats.

    Errors are predicted minus reference. The slope is of predicted on reference.
    """
    errors, centered = predicted - y, y - y.mean()
    mse, spread = np.mean(errors**2), centered @ centered
    with np.errstate(divide="ignore", invalid="ignore"):  # a test set may be one sample
        sep = np.sqrt(errors.var(axis=1).mean() * len(y) / np.float64(len(y) - 1))
        figures = {
            "rmse": np.sqrt(mse),
            "bias": errors.mean(),
            "sep": sep,
            "slope": (predicted @ centered).mean() / spread,
            "r2": 1 - mse * len(y) / spread,
            "rpd": np.sqrt(spread / (len(y) - 1)) / sep,
        }
    return {name: float(value) for name, value in figures.items()}


def paired_interval(losses: Array, rival: Array, units: Array, root: bool) -> tuple[float, float]:
    """A 95% bootstrap interval for the difference of two mean losses, or of their roots.

    Whole `units` are resampled. The fitted models are held fixed, so the interval shows the luck
    of the samples predicted, not that of the samples trained on.
    """
    totals = np.array([np.bincount(units, x) for x in (losses, rival, np.ones(len(units)))])
    count, rng = totals.shape[1], np.random.default_rng(0)
    draws = np.array(
        [
            totals @ np.bincount(rng.integers(count, size=count), minlength=count)
            for _ in range(2000)
        ]
    )
    ours, theirs = (draws[:, :2] / draws[:, 2:]).T ** (0.5 if root else 1)
    low, high = np.quantile(ours - theirs, [0.025, 0.975])
    return float(low), float(high)
