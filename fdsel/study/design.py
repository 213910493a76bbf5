"""The study design, and the folds that respect it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from types import EllipsisType

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from fdsel.curves.response import Response, group_means
from fdsel.numerics.arrays import Array, Indices, Mask, code_means, standardize, varies
from fdsel.numerics.folds import assign_folds, balance_folds, merge_codes, run_folds
from fdsel.study import inference

Split = tuple[Array, Array]
_DOMINANT = 0.7  # of the samples
_FEWEST_RUNS = 10
TIMES = "the times given"


def _renumbered(codes: Indices | None, rows: Indices) -> Indices | None:
    return None if codes is None else pd.factorize(codes[rows])[0]


def _columns(y: Response | Array) -> Array:
    return y.columns() if isinstance(y, Response) else np.asarray(y)


@dataclass(frozen=True, eq=False, repr=False)
class StudyDesign:
    """Which rows depend on one another. Pass it anywhere as `groups=`.

    Codes count from 0 in order of first appearance. As an array, a design is its `units`.

    Attributes:
        samples: A code per row, shared by replicate scans and exact duplicates. They may be
            averaged, and count as one sample.
        batches: A code per row, or None. A batch stays in one fold and is never averaged.
        order: Each row's step in a series, or None.
        gap: The steps on each side of a held-out run that are not trained on.
        copies: Where one spectrum or sample occurs in several groups, a code that they share.
            The groups stay apart, and no split trains on a copy of a row that it holds out.
        ranks: The rows ranked by their values, so that folds do not depend on the row order.
        response: The response that the design was found with.
        samples_from: What showed the samples, in words.
        batches_from: What showed the batches.
        order_from: What showed the order.
        only_copies: The batches are nothing but a few exact duplicates that were kept as rows.
        weights: Each row's weight in a fit, or None if all are alike. It adds no evidence.
        twins: Where many rows are exact copies, a code that they share. Their weights add up.
        drift: Each row's step, where neighbours are too little alike to make a series, but enough
            to mislead a test; or None. Folds ignore it.
        refit: The rows belong to a fold of a validation, so a fit does not repeat its warnings.
        row_numbers: Each row's number in the user's X, where a pipeline has left rows out; or None.
        adjust: The columns of the covariates that a search for peaks adjusts for, or None.
    """

    samples: Indices
    batches: Indices | None = None
    order: Array | None = None
    gap: int = 0
    copies: Indices | None = None
    ranks: Indices | None = None
    response: Response | None = None
    samples_from: str = "the labels given"
    batches_from: str = "the labels given"
    order_from: str = "the order given"
    only_copies: bool = False
    weights: Array | None = None
    twins: Indices | None = None
    drift: Indices | None = None
    refit: bool = False
    row_numbers: Indices | None = None
    adjust: Array | None = None

    @property
    def n_samples(self) -> int:
        """The number of distinct samples."""
        return int(self.samples.max()) + 1

    @property
    def replicates(self) -> Indices | None:
        """`samples`, or None if every row is its own."""
        return self.samples if self.n_samples < len(self) else None

    @property
    def row_weights(self) -> Array:
        """`weights` with a mean of 1, or ones."""
        return np.ones(len(self)) if self.weights is None else self.weights / self.weights.mean()

    @property
    def scans(self) -> Indices:
        """For each row, how many rows its sample has."""
        return np.bincount(self.samples)[self.samples]

    @property
    def independent(self) -> bool:
        """Whether the samples are independent, so that folds may shuffle them."""
        return self.batches is None and self.order is None

    def for_tests(self) -> "StudyDesign":
        """With any `drift` taken for a series; or without it, if it runs through the batches."""
        if self.drift is None:
            return self
        if len(parts := self.dependences()) > 1:
            return parts[0]
        return replace(self, order=self.drift, drift=None, only_copies=False)

    def dependences(self) -> list["StudyDesign"]:
        """Itself; or its batches and the drift that runs through them, which are tested apart."""
        if self.drift is not None and self.batches is not None:
            firsts = np.unique(self.batches, return_index=True)[1]
            if (self.drift != self.drift[firsts][self.batches]).any():
                return [replace(self, drift=None), replace(self, batches=None)]
        return [self]

    @cached_property
    def _dominant(self) -> Mask:
        """The rows of a batch so large that holding it out would leave too little to learn from."""
        if self.batches is None:
            return np.zeros(len(self), bool)
        sizes = np.bincount(self.batches[np.unique(self.samples, return_index=True)[1]])
        return (self.batches == sizes.argmax()) & (sizes.max() > _DOMINANT * sizes.sum())

    @property
    def _wholes(self) -> Indices:
        return self.samples if self.batches is None else self.batches

    @cached_property
    def held_together(self) -> Indices:
        """What is held out or resampled whole: `units`, with a dominant batch divided."""
        if self.order is not None or not self._dominant.any():
            return self.units
        return pd.factorize(np.where(self._dominant, -1 - self.samples, self._wholes))[0]

    def steps(self) -> Array:
        """Each row's step in the series. A sample or batch is at its mean step."""
        if self.order is None:
            raise ValueError("This design is no series. Give study_design time= or series=True.")
        return code_means(self.order, self._wholes)[self._wholes]

    @property
    def units(self) -> Indices:
        """A code per row for what is independent: samples, batches, or runs of a series."""
        if self.order is None:
            return self._wholes
        steps = self.steps()
        runs = max(_FEWEST_RUNS, int(np.ptp(steps) + 1) // (2 * self.gap + 1))
        return pd.factorize(run_folds(steps, runs))[0]

    def take(self, rows: Array | slice) -> "StudyDesign":
        """The design of some rows."""
        rows = np.arange(len(self))[rows]
        return replace(
            self,
            samples=pd.factorize(self.samples[rows])[0],
            batches=_renumbered(self.batches, rows),
            order=None if self.order is None else self.order[rows],
            copies=_renumbered(self.copies, rows),
            ranks=None if self.ranks is None else self.ranks[rows],
            response=None if self.response is None else self.response.take(rows),
            weights=None if self.weights is None else self.weights[rows],
            twins=_renumbered(self.twins, rows),
            drift=None if self.drift is None else self.drift[rows],
            row_numbers=None if self.row_numbers is None else self.row_numbers[rows],
            adjust=None if self.adjust is None else self.adjust[rows],
        )

    def per_sample(self) -> "StudyDesign":
        """The design of the samples' means, in the order of their codes."""
        heads = self.distinct()[1]
        single = heads.take(np.unique(heads.samples, return_index=True)[1])
        if heads.adjust is not None:
            single = replace(single, adjust=group_means(heads.adjust, heads.samples, heads.weights))
        return (
            single
            if heads.weights is None
            else single.weighted(code_means(heads.weights, heads.samples))
        )

    def weighted(self, weights: Array | None) -> "StudyDesign":
        """With these positive weights, scaled to a mean of 1; or with none."""
        if weights is None:
            return replace(self, weights=None)
        return replace(self, weights=weights / weights.mean() if varies(weights) else None)

    def distinct(self) -> tuple[Array, "StudyDesign"]:
        """The first of each set of `twins`, and the design in which it has the weight of all."""
        if self.twins is None:
            return np.arange(len(self)), self
        rows = np.unique(self.twins, return_index=True)[1]
        weights = np.bincount(self.twins, self.weights).astype(np.float64)
        return rows, replace(self.take(rows), twins=None).weighted(weights)

    def describe(self) -> str:
        """What was found, and from what, in one line."""
        n, count = len(self), self.n_samples
        parts = [f"{n} independent samples" if self.for_tests().independent else f"{n} samples"]
        if count < n:
            parts = [f"{n} rows of {count} samples (from {self.samples_from})"]
        if self.batches is not None:
            parts.append(f"in {self.batches.max() + 1} batches (from {self.batches_from})")
        if self.order is None and self._dominant.any():
            parts.append("of which the largest is too large to hold out whole")
        if self.order is not None:
            parts.append(f"in a series (from {self.order_from}) with a gap of {self.gap}")
        line = ", ".join(parts)
        if self.drift is not None:
            alike = "neighbouring rows are somewhat alike, and the tests allow for that"
            timed = self.order_from == TIMES
            line += f"; {'time runs within the batches, so they are no series' if timed else alike}"
        if shared := self._shared_copies():
            line += f"; {shared} sample(s) recur in another group: no fold trains on a copy"
        return line

    def _shared_copies(self) -> int:
        if self.copies is None:
            return 0
        pairs = np.unique(np.column_stack([self.copies, self._wholes]), axis=0)
        return int((np.bincount(pairs[:, 0]) > 1).sum())

    def _dealt(self, n_folds: int) -> Indices:
        """The units to deal out, numbered by their values. Copies join theirs if folds allow."""
        units = self.held_together
        if self.copies is not None:
            joined = merge_codes(units, self.copies)
            room = max(np.bincount(units).max(), len(self) / n_folds)
            if np.bincount(joined).max() <= room and joined.max() + 1 >= n_folds:
                units = joined
        if self.ranks is None:
            return units
        by_rank, codes = np.argsort(self.ranks, kind="stable"), np.empty_like(units)
        codes[by_rank] = pd.factorize(units[by_rank])[0]
        return codes

    def folds(self, y: Response | Array, n_folds: int, rng: np.random.Generator) -> Indices:
        """A fold for each row, from 0; fewer than `n_folds` if there are fewer units.

        Folds span the range or the classes of y, except in a series, where each is one run.
        """
        if self.order is not None:
            if self.batches is not None and not self.batches.any():
                return replace(self, batches=None).folds(y, n_folds, rng)
            return run_folds(self.steps(), n_folds)
        response = y if isinstance(y, Response) else Response(np.asarray(y))
        units, level = self._dealt(n_folds), response.values.reshape(len(self), -1)[:, 0]
        if response.classes is None:
            level = standardize(level.astype(np.float64)).round(9)
        if self.batches is None or self._dominant.all():
            return assign_folds(units, level, n_folds, rng)
        if response.classes is None:
            level = np.searchsorted(np.quantile(level, [1 / 3, 2 / 3]), level)
        return balance_folds(units, level, n_folds, rng)

    def splits(self, y: Response | Array, n_folds: int, rng: np.random.Generator) -> list[Split]:
        """(train, test) row numbers for each of `folds`, less the gap and any copies."""
        folds = self.folds(y, n_folds, rng)
        held = (folds == fold for fold in range(folds.max() + 1))
        return [(np.flatnonzero(self._may_train(out)), np.flatnonzero(out)) for out in held]

    def _may_train(self, out: Mask) -> Mask:
        allowed = ~out
        if self.copies is not None:
            apart = allowed & ~np.isin(self.copies, self.copies[out])
            allowed = apart if apart.any() else allowed
        if self.order is not None:
            steps = self.steps()
            distance = np.maximum(steps[out].min() - steps, steps - steps[out].max())
            # Inner folds have fewer rows, so the gap shrinks to leave them a third.
            beyond = distance >= np.quantile(distance[allowed], 2 / 3) if allowed.any() else False
            allowed = allowed & ((distance > self.gap) | beyond)
        return allowed

    def _sample_columns(self, data: Response | Array) -> Array:
        columns = inference.probe_columns(_columns(data))
        if len(columns) == self.n_samples:
            return columns
        return standardize(group_means(columns, self.samples))

    def effective_samples(self, x: Array, y: Response | Array) -> float:
        """How many independent samples would tell as much about a relation of x and y.

        Both are given per sample or per row. Of several columns, the least favourable counts.
        """
        if self.independent or not np.size(x):
            return float(self.n_samples)
        single, a, b = self.per_sample(), self._sample_columns(x), self._sample_columns(y)
        inflation = 1.0
        if single.batches is not None:
            inflation = inference.batch_inflation(
                a, b, single.held_together if single.order is None else single.batches
            )
        if single.order is not None:
            rows = np.argsort(single.steps(), kind="stable")
            inflation = max(inflation, inference.series_inflation(a[rows], b[rows]))
        return self.n_samples / inflation

    # scikit-learn slices only what looks like an array, and its splitters need one of labels.
    def __len__(self) -> int:
        return len(self.samples)

    @property
    def shape(self) -> tuple[int]:
        """That of an array of labels, so that scikit-learn takes rows with one index."""
        return (len(self),)

    def __getitem__(
        self, key: int | Array | slice | tuple[Array, EllipsisType]
    ) -> "StudyDesign | int":
        rows = key[0] if isinstance(key, tuple) else key
        return int(self.units[rows]) if isinstance(rows, int | np.integer) else self.take(rows)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Indices:
        return np.array(self.units, dtype)

    def __iter__(self) -> Iterator[int]:
        return iter(self.units.tolist())

    def __repr__(self) -> str:
        return f"StudyDesign({self.describe()})"
