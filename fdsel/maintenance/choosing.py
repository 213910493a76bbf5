"""Which few samples to use as standards, or to send to the reference lab next."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdsel.curves.matching import by_label
from fdsel.curves.options import check_choice, check_count
from fdsel.curves.response import Response, group_means
from fdsel.curves.stacking import stack_rows
from fdsel.curves.types import Data
from fdsel.maintenance.batch import Batch, Model, unpack
from fdsel.maintenance.expected import calibration_size
from fdsel.numerics.arrays import Array, Indices, Mask, standardize
from fdsel.numerics.pca import principal_axes
from fdsel.numerics.spanning import kennard_stone, most_uncertain, nearest_to
from fdsel.prediction.recipe import Recipe
from fdsel.study.find import Labels, find_design
from fdsel.study.rows import main_curves, row_names, row_values

METHODS = ("kennard-stone", "uncertainty")
_COMPONENTS = 10


def _scores(recipe: Recipe, features: Array) -> list[Array]:
    """For each response, features whose squared length is the leverage of a linear model."""
    count = calibration_size(recipe)
    score_blocks = [
        (features[:, check.columns] - check.center)
        @ check.whitening
        * check.whitening.shape[1] ** 0.5
        for check in recipe.screen.leverages
        if check.whitening.size
    ]
    return [scores / np.sqrt(count) for scores in score_blocks or [standardize(features)]]


def _beside(X: Data, like: Data, n: int, model: "Model | None") -> tuple[Array, Array]:
    """The `n` candidates and the new set, where distances are those of Mahalanobis.

    That is in the model's features, or else in the candidates' leading principal components.
    """
    try:
        if model is not None:
            whole = unpack(model)
            batches = (Batch.read(whole.recipe, whole.prepare(x)) for x in (X, like))
            scores = np.hstack(_scores(whole.recipe, np.vstack([x.features for x in batches])))
            return scores[:n], scores[n:]
        values = row_values(both := stack_rows(X, like), main_curves(both))
    except ValueError as error:
        raise ValueError(f"In the samples to resemble: {error}") from error
    values = values - values[:n].mean(axis=0)
    axes, singular = principal_axes(values[:n], _COMPONENTS)
    scores = values @ axes / singular
    return scores[:n], scores[n:]


def _faulty(batch: Batch, standards: bool) -> Mask:
    """Zeros and wrong units. An odd spectrum is worth a reference, but is a bad standard."""
    flags = batch.flags
    if standards:
        return flags.get("unusual_spectrum", np.zeros(len(batch), bool))
    return flags.get("spectral_scale", np.zeros(len(batch))) > 1


def _measured_rows(measured: ArrayLike | None, n: int) -> Indices:
    rows = np.ravel([] if measured is None else measured)
    if len(rows) == n and (rows.dtype == bool or (n > 2 and np.isin(rows, (0, 1)).all())):
        return np.flatnonzero(rows)
    if len(rows) and not (rows.dtype.kind in "iu" and 0 <= rows.min() <= rows.max() < n):
        raise ValueError(f"measured must be row numbers from 0 to {n - 1}, or a mask of {n} rows.")
    return rows.astype(np.intp)


def choose_samples(
    X: Data,
    count: int = 10,
    *,
    model: "Model | None" = None,
    method: str | None = None,
    like: "Data | None" = None,
    measured: ArrayLike | None = None,
    groups: Labels = None,
) -> Indices:
    """The row numbers of the most telling samples, the best first, with one scan of each.

    Args:
        X: The candidates. They need no references.
        count: How many to choose.
        model: A fitted predictor. Spectra that it finds faulty are passed over.
        method: "kennard-stone" spreads the choice over the spectra, which suits standards and a
            first calibration set. "uncertainty", the default with a model, takes those that it
            knows least about, allowing for what the earlier ones will teach it.
        like: Instead of a `method`, new samples that the chosen ones should resemble. Each gets its
            nearest candidate, then its second nearest, and so on.
        measured: Rows that are chosen already, as numbers or a mask. The choice complements them.
        groups: Labels shared by scans of one sample. They are also found from names.

    Examples:
        >>> choose_samples([[0, 0], [1, 1], [5, 5], [9, 9], [10, 10]], 3).tolist()
        [0, 4, 2]
        >>> choose_samples([[0, 0], [1, 1], [5, 5], [9, 9], [10, 10]], 2, like=[[8, 8]]).tolist()
        [3, 4]
    """
    check_count("count", count)
    if like is not None and method is not None:
        raise ValueError("like and method are two ways to choose. Give only one.")
    if method is None:
        method = "kennard-stone" if model is None else "uncertainty"
    check_choice("method", method, METHODS)
    spanning = method == "kennard-stone" and like is None
    if model is None and method == "uncertainty":
        raise ValueError("The method 'uncertainty' needs a fitted model. Give one.")
    values = row_values(X, curves := main_curves(X))
    n, labels = len(values), X.index if isinstance(X, pd.DataFrame) else None
    groups = by_label(groups, labels, "groups")
    if isinstance(measured, pd.Series) and measured.isin((0, 1)).all():
        measured = by_label(measured, labels, "measured")
    design = find_design(
        values, Response(np.zeros(n)), groups, names=row_names(X, curves), series=False
    )
    samples, tables, weights, faulty = design.samples, [values], np.ones(n), np.zeros(n, bool)
    if groups is not None and design.batches is not None:
        samples = design.batches  # without references, the labels are all there is to go by
    if model is not None:
        whole = unpack(model)
        batch = Batch.read(whole.recipe, whole.prepare(X))
        faulty = _faulty(batch, spanning)
        tables = tables if spanning else _scores(whole.recipe, batch.features)
        if whole.recipe.classes is not None:
            odds = whole.recipe.mean(batch.features)
            weights = 1 - np.sum(odds**2, axis=1) + 1e-6
    done = np.isin(samples, samples[_measured_rows(measured, n)])
    rows = np.flatnonzero(~faulty | done)
    _, firsts, codes = np.unique(samples[rows], return_index=True, return_inverse=True)
    taken = np.flatnonzero(done[rows[firsts]]).tolist()
    if count > (free := len(firsts) - len(taken)):
        left_out = f", as the model finds {faulty.sum()} spectra faulty" if faulty.any() else ""
        raise ValueError(
            f"There are {free} samples to choose from{left_out}. Ask for fewer than {count}."
        )
    if like is not None:
        points, targets = _beside(X, like, n, model)
        nearest = nearest_to(group_means(points[rows], codes), targets, count, taken)
        return np.asarray(rows[firsts[nearest]])
    tables = [group_means(table[rows], codes) for table in tables]
    if spanning:
        return np.asarray(rows[firsts[kennard_stone(tables[0], count, taken)]])
    weights = group_means(weights[rows], codes)
    return np.asarray(rows[firsts[most_uncertain(tables, weights, count, taken)]])
