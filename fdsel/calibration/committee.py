"""The best guess at the true relation, from the whole spectrum.

Choosing a few points on a few noisy reference values overfits. So a committee of full-spectrum
models first denoises the response, and the points are then chosen to reproduce the committee.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fdsel.calibration.members import Function, Member, References, Ridge, fit_view, mean_member
from fdsel.calibration.pretreatment import ALL_THE_SAME, View, Viewed
from fdsel.calibration.process_members import Kernel, with_turned
from fdsel.calibration.reference_errors import relative_noise
from fdsel.calibration.sparse_members import curved_member, sparse_members
from fdsel.numerics.arrays import Array
from fdsel.numerics.pca import principal_axes
from fdsel.numerics.regression.functions import GaussianProcess
from fdsel.numerics.regression.ridge import Splits
from fdsel.numerics.threads import thread_map
from fdsel.study.design import StudyDesign
from fdsel.study.significance import Floor

_TEMPERATURE = 3.0  # no member is the true model, so likelihood ratios overstate the evidence
_SIGNIFICANT = 7.0  # the gain in score over the mean that noise seldom reaches
_BEYOND_DRIFT, _LEVEL = 60.0, 0.01  # a gain that no drift gives, and the test of lesser ones
_LEAST_VOTE = 0.05  # of the largest
_JOINT_VIEWS, _JOINT_BANDS = 6, 32
# The rank of a view, its number of band weights if any, and the whitening.
_SINGLE_VIEWS = ((0, 32, 0.5), (1, 64, 0.25), (2, 16, 0.75), (0, 0, 0.75), (1, 0, 0.5))
_BENDS = 12
_FOLDS, _REFITS = 10, 3
_AMPLE_ROWS = 400  # with this many, band weights hardly flatter the held-out errors


@dataclass(frozen=True)
class Committee:
    """Members with weights that sum to 1.

    `plain_error` is the leave-one-out RMSE of a ridge regression, which chooses next to nothing.
    """

    members: list[Member]
    weights: Array
    plain_error: float = 0.0

    @property
    def held_out(self) -> Array:
        """The residuals of rows held out as the study design asks."""
        return np.tensordot(self.weights, [member.fit.apart for member in self.members], 1)

    @property
    def leave_one_out(self) -> Array:
        """The residuals of single rows, whatever the design."""
        return np.tensordot(self.weights, [member.fit.held_out for member in self.members], 1)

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
            for view in member.views:
                totals[view] = totals.get(view, 0.0) + float(weight) / len(member.views)
        return dict(sorted(totals.items(), key=lambda item: -round(item[1], 9)))

    def _models(self, seen: Viewed) -> Iterator[tuple[float, Function, Array]]:
        for member, weight in zip(self.members, self.weights, strict=True):
            sums = member.sums(seen)
            yield from ((weight * share, model, sums) for share, model in member.models)

    def on(self, seen: Viewed) -> Array:
        """(n, outputs)."""
        return np.sum([w * model.predict(sums) for w, model, sums in self._models(seen)], axis=0)

    def predict(self, values: Array) -> Array:
        """The same, from whole spectra."""
        return self.on(Viewed(values))

    def tangents(self, seen: Viewed, at: Array) -> tuple[Array, Array]:
        """Linear functions of the spectra: the mean of its tangents at the rows `at`, and `bends`.

        The tangents differ along the bends, so points that can rebuild those keep what is curved
        in the relation. Each is as large as the error that its loss would cause.
        """
        lines = np.zeros((1, len(at), 1))
        for weight, model, X in self._models(seen):
            own = (
                model.tangents(X, at)
                if isinstance(model, GaussianProcess)
                else model.predict(X)[:, None]
            )
            lines = lines + weight * (own - own.mean(axis=0))
        mean = lines.mean(axis=1)
        rest = (lines - mean[:, None]).reshape(len(mean), -1) / np.sqrt(len(at))
        if not np.abs(rest).max() > 1e-9:
            return mean, rest[:, :0]
        return mean, rest @ principal_axes(rest, _BENDS)[0]


def _voting(members: list[Member], votes: Array) -> Committee:
    kept = np.flatnonzero(votes > _LEAST_VOTE * votes.max())
    return Committee([members[k] for k in kept], votes[kept] / votes[kept].sum())


class _Survey(NamedTuple):
    """A first look: the views, likeliest first, and a `quick` committee to judge the references."""

    seen: Viewed
    ridges: list[Ridge]
    sparse: list[Member]
    quick: Committee
    known: References


def _survey(
    views: list[View], values: Array, Y: Array, design: StudyDesign, n_jobs: int | None
) -> _Survey:
    splits = [] if design.independent else design.splits(Y, _FOLDS, np.random.default_rng(0))
    seen, known = Viewed(values), References(Y, 1 / design.row_weights, splits)
    found = thread_map(lambda view: fit_view(view, seen, known), views, n_jobs)
    ridges = sorted(filter(None, found), key=lambda ridge: round(ridge.fit.score, 6))
    if not ridges:
        raise ValueError(ALL_THE_SAME)
    sparse = sparse_members(ridges, known, n_jobs)
    curved = Kernel.of(ridges[:_JOINT_VIEWS]).process(known, 0.5)
    left = min(curved, sparse[0], key=lambda member: round(member.fit.score, 3)).fit.held_out
    sparse += filter(None, [curved_member(list(filter(None, found)), known, left)])
    members = [ridges[0].member, curved, *sparse]
    scores = np.array([member.fit.score for member in members])
    votes = np.exp((scores.min() - scores) / (2 * _TEMPERATURE * Y.shape[1]))
    return _Survey(seen, ridges, sparse, _voting(members, votes), known)


def _flattery(samples: int) -> float:
    """The power of a member's optimism that is left once the vote has averaged it.

    On few samples the vote itself goes to the most flattered.
    """
    return 0.5 + min(0.6, (34 / samples) ** 2)


def _flattered(member: Member, factor: float) -> Member:
    return replace(member, fit=member.fit._replace(apart=factor * member.fit.apart))


def _processes(
    survey: _Survey, known: References, refits: Splits, n_jobs: int | None
) -> list[Member]:
    """Gaussian processes that differ in their views, band weights and whitening, to err apart."""
    joint = Kernel.of(survey.ridges[:_JOINT_VIEWS])
    weighted = joint.weighted(known, _JOINT_BANDS)
    optimism = joint.optimism(weighted.weights, known, _JOINT_BANDS, refits)
    factor = optimism ** _flattery(len(known.Y))

    def fit(plan: tuple[int, int, float] | None) -> Member:
        kernel, whitening = weighted, 0.5
        if plan is not None:
            rank, bands, whitening = plan
            kernel = Kernel.of([survey.ridges[rank]])
            if not bands:
                return kernel.process(known, whitening)
            kernel = kernel.weighted(known, bands)
        member = _flattered(kernel.process(known, whitening), factor)
        return with_turned(member, survey.seen, known)

    plans = [plan for plan in _SINGLE_VIEWS if plan[0] < len(survey.ridges)]
    return thread_map(fit, [None, *plans], n_jobs)


def _beats(errors: Array, rival: Array, splits: Splits) -> bool:
    """Whether the squared errors are under half the rival's, or lower by two standard errors."""
    own, other = (np.array([np.sum(x[held] ** 2) for _, held in splits]) for x in (errors, rival))
    gains = other - own
    return bool(gains.mean() > min(own.mean(), 2 * gains.std() / np.sqrt(len(gains))))


def _owed_to_drift(gain: float, survey: _Survey, design: StudyDesign) -> bool:
    """Whether a modest gain fails the tests' rule for a drift, for the held-out predictions."""
    Y = survey.known.Y
    if design.drift is None or gain > _BEYOND_DRIFT * Y.shape[1]:
        return False
    return Floor(design, Y).of_term(Y - survey.quick.leave_one_out) > _LEVEL


def _convene(
    survey: _Survey,
    tails: Array,
    design: StudyDesign,
    related: Callable[[], bool],
    n_jobs: int | None,
) -> Committee:
    """`tails` are further factors on the rows' variances, for errors with a heavy tail."""
    best, (Y, noise, splits) = survey.ridges[0], survey.known
    mean, mean_square = mean_member(best.view, survey.known), survey.known.mean_square
    nothing = Committee([mean], np.ones(1))
    gain = mean.fit.score - min(member.fit.score for member in survey.quick.members)
    significant = gain >= _SIGNIFICANT * np.sqrt(Y.shape[1]) or related()
    if not significant or _owed_to_drift(gain, survey, design):
        return nothing
    refits = design.splits(Y, _REFITS, np.random.default_rng(0)) if len(Y) < _AMPLE_ROWS else []
    refits = [(train, held) for train, held in refits if len(train) > 2]
    members = _processes(survey, References(Y, noise * tails, splits), refits, n_jobs)
    errors = [mean_square(member.fit.held_out) for member in members]
    # A sparse member's own errors owe too much to its choice of points; its score does not.
    for member in survey.sparse:
        own = mean_square(member.fit.held_out) + 1e-30
        fair = mean_square(best.fit.held_out) * np.exp((member.fit.score - best.fit.score) / Y.size)
        members.append(_flattered(member, max(1.0, fair / own) ** (_flattery(len(Y)) / 2)))
        errors.append(fair)
    if splits:  # a few batches are a shaky guide, so the single rows keep half the say
        errors = list(np.sqrt(np.multiply(errors, [mean_square(m.fit.apart) for m in members])))
    says = np.array([1 + member.say for member in members])
    committee = _voting(members, says / (np.array(errors) + 1e-30))
    # Likelihood takes the rows as independent, so it can be fooled by shared batches or trends.
    fooled = splits and not _beats(committee.held_out, mean.fit.apart, splits)
    plain_error = float(np.sqrt(mean_square(best.fit.held_out)))
    return nothing if fooled else replace(committee, plain_error=plain_error)


def fit_committee(
    views: list[View],
    values: Array,
    Y: Array,
    design: StudyDesign,
    *,
    leniency: Array | None,
    related: Callable[[], bool] = bool,
    n_jobs: int | None,
) -> Committee:
    """With a `leniency`, the usual size of each row's error, large errors in Y weigh less.

    It is the plain mean unless the likelihood, or else the test `related`, finds a relation.
    """
    survey, noise = _survey(views, values, Y, design, n_jobs), np.ones(len(Y))
    if leniency is not None:
        noise = relative_noise(survey.quick.surprises / leniency)
    return _convene(survey, noise, design, related, n_jobs)
