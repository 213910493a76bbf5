"""The best guess at the true relation, from the whole spectrum.

Choosing a few points on a few noisy reference values overfits. So a committee of full-spectrum
models first denoises the response, and the points are then chosen to reproduce the committee.
Members are weighted by marginal likelihood, which is far steadier than cross-validation on tens of
samples.
"""

from dataclasses import dataclass

import numpy as np

from fdsel.calibration.pretreatment import View
from fdsel.numerics.arrays import Array, center_and_scale, varies
from fdsel.numerics.regression.gaussian_process import fit_gaussian_process
from fdsel.numerics.regression.recursion import exchange, least_squares_path
from fdsel.numerics.regression.ridge import (
    Evidenced,
    Splits,
    fit_linear,
    fit_ridge,
    residuals_apart,
)
from fdsel.numerics.threads import thread_map
from fdsel.study.design import StudyDesign

_TEMPERATURE = 3.0  # no member is the true model, so likelihood ratios overstate the evidence
_SELECTION_PRICE = 1.5  # times log(points searched), for each point of a sparse member
_CURVED_VIEWS = 3
_WHITENINGS = (0.0, 0.5, 0.75)
_GROSS = 6.0  # robust standard deviations
_GROSS_ROUNDS = 3
_GAP = 1.5  # between the least gross error and the largest ordinary one
_FOLDS = 10


@dataclass(frozen=True)
class Member:
    """A model on some `columns` of one view."""

    kind: str
    view: View
    columns: slice | list[int]
    scale: Array
    fit: Evidenced


@dataclass(frozen=True)
class Committee:
    """Members with weights that sum to 1, and the `rows` that they were fitted on."""

    members: list[Member]
    weights: Array
    rows: Array

    @property
    def held_out(self) -> Array:
        """The residuals of rows held out as the study design asks."""
        return np.tensordot(self.weights, [member.fit.apart for member in self.members], 1)

    @property
    def surprises(self) -> Array:
        """The first output's leave-one-out residuals, less what an unusual spectrum explains."""
        scaled = [
            m.fit.held_out[:, 0] * np.median(m.fit.spread) / m.fit.spread for m in self.members
        ]
        return self.weights @ scaled

    def view_weights(self) -> dict[View, float]:
        """The weight of each pretreatment that has any, largest first."""
        totals: dict[View, float] = {}
        for member, weight in zip(self.members, self.weights, strict=True):
            totals[member.view] = totals.get(member.view, 0.0) + float(weight)
        return dict(sorted(totals.items(), key=lambda item: -item[1]))

    def predict(self, values: Array) -> Array:
        """(n, outputs) from whole spectra."""
        total = np.zeros((len(values), self.members[0].fit.held_out.shape[1]))
        for view in self.view_weights():
            seen = view.apply(values)
            for member, weight in zip(self.members, self.weights, strict=True):
                if member.view is view:
                    total += weight * member.fit.model.predict(seen[:, member.columns])
        return total


def _linear_members(view: View, values: Array, Y: Array, most: int, splits: Splits) -> list[Member]:
    X = view.apply(values)
    (n, p), deviation, live = X.shape, center_and_scale(X)[1], varies(X)
    if not live.any():
        return []
    scalings = (np.where(live, deviation[live].max(), np.inf), np.where(live, deviation, np.inf))
    members = [Member("ridge", view, slice(None), s, fit_ridge(X, Y, s, splits)) for s in scalings]
    path, left = least_squares_path(X, Y, min(most, n // 3))
    if path:
        cost = (n - 1) * np.log(left + 1e-300) + np.log(n * p) * np.arange(1, len(path) + 1)
        columns = exchange(X, Y, path[: cost.argmin() + 1], 2)
        fit = fit_ridge(X[:, columns], Y, deviation[columns], splits)
        fit = fit._replace(score=fit.score + _SELECTION_PRICE * len(columns) * np.log(p))
        members.append(Member("sparse", view, columns, deviation[columns], fit))
    return members


def _mean_member(view: View, Y: Array, splits: Splits) -> Member:
    n, line = len(Y), fit_linear(Y[:, :0], Y)
    residuals = Y - line.level
    apart = residuals_apart(np.eye(n) - 1 / n, residuals, splits)
    return Member("mean", view, [], np.empty(0), Evidenced(line, 0.0, residuals, np.ones(n), apart))


def _fit_once(
    views: list[View],
    values: Array,
    Y: Array,
    rows: Array,
    design: StudyDesign,
    most: int,
    n_jobs: int | None,
) -> Committee:
    values, Y = values[rows], Y[rows]
    splits = (
        [] if design.independent else design.take(rows).splits(Y, _FOLDS, np.random.default_rng(0))
    )
    found = thread_map(lambda view: _linear_members(view, values, Y, most, splits), views, n_jobs)
    members = sorted((member for group in found for member in group), key=lambda m: m.fit.score)
    if not members:
        raise ValueError("The curves are all the same, so there is nothing to calibrate on.")

    def curved(job: tuple[Member, float]) -> Member:
        base, whitening = job
        X = base.view.apply(values)[:, base.columns]
        fit = fit_gaussian_process(
            X, Y, base.scale, whitening=whitening, components=20, tuning_rows=400, splits=splits
        )
        return Member("gaussian process", base.view, base.columns, base.scale, fit)

    ridges = [member for member in members if member.kind == "ridge"][:_CURVED_VIEWS]
    members += thread_map(curved, [(base, w) for base in ridges for w in _WHITENINGS], n_jobs)
    scores = np.array([member.fit.score for member in members])
    weights = np.exp((scores.min() - scores) / (2 * _TEMPERATURE * Y.shape[1]))
    kept = np.flatnonzero(weights > 1e-3)
    committee = Committee([members[k] for k in kept], weights[kept] / weights[kept].sum(), rows)
    # Likelihood takes the rows as independent, so it can be fooled by shared batches or trends.
    mean = _mean_member(members[0].view, Y, splits)
    if splits and np.sum(committee.held_out**2) >= np.sum(mean.fit.apart**2):
        return Committee([mean], np.ones(1), rows)
    return committee


def _gross_limit(residuals: Array) -> float:
    sizes = np.abs(residuals - np.median(residuals))
    return _GROSS * max(np.quantile(sizes, 0.8) / 1.2816, 1e-6)  # y has unit variance


def gross_errors(residuals: Array, most: int) -> Array:
    """The rows of the worst `most` residuals that no ordinary error could explain.

    They must stand apart from the rest. A long tail without a gap is how the response is.
    """
    sizes = np.abs(residuals - np.median(residuals))
    worst = np.argsort(-sizes)[: most + 1]
    far, following = sizes[worst[:-1]], sizes[worst[1:]]
    gaps = np.flatnonzero((far > _gross_limit(residuals)) & (far > _GAP * following))
    return worst[: gaps.max(initial=-1) + 1]


def fit_committee(
    views: list[View],
    values: Array,
    Y: Array,
    design: StudyDesign,
    *,
    most: int,
    leniency: Array | None,
    n_jobs: int | None,
) -> Committee:
    """With a `leniency`, the usual size of each row's error, it leaves out gross errors in Y."""
    every = np.arange(len(Y))
    committee = _fit_once(views, values, Y, every, design, most, n_jobs)
    if leniency is None:
        return committee
    for _ in range(_GROSS_ROUNDS):
        rows, surprises = committee.rows, committee.surprises / leniency[committee.rows]
        aside = np.delete(every, rows)
        wrong = gross_errors(surprises, len(Y) // 10 - len(aside))
        # A gross error makes its neighbours look wrong too. They return once it is gone.
        misses = np.abs(Y[aside] - committee.predict(values[aside]))[:, 0] / leniency[aside]
        kept = np.union1d(np.delete(rows, wrong), aside[misses <= _gross_limit(surprises)])
        if np.array_equal(kept, rows) or not varies(Y[kept]):
            break
        committee = _fit_once(views, values, Y, kept, design, most, n_jobs)
    return committee
