"""Which rows are held out: by the design, by the caller's splitter, or as a test set."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import get_routing_for_object

from fdsel.curves.labels import list_some
from fdsel.curves.matching import in_rows_of
from fdsel.curves.options import check_count, generator
from fdsel.curves.read import as_floats
from fdsel.curves.response import Response, check_lengths, check_samples, spelled_as
from fdsel.curves.types import Seed
from fdsel.estimator.responses import in_order
from fdsel.numerics.arrays import Array, Indices, Mask
from fdsel.study.design import Split, StudyDesign
from fdsel.study.find import find_design
from fdsel.study.replicates import lone_rescans
from fdsel.study.rows import Predictors, row_names, row_values
from fdsel.validation.refitting import Sample

TestSet = tuple[Any, ...]  # X and y; then perhaps names, and groups


@runtime_checkable
class Splitter(Protocol):
    """As in scikit-learn."""

    def split(self, X: Predictors, y: Array, groups: Array | None, /) -> Iterable[Split]: ...


@dataclass(frozen=True)
class ValidationPlan:
    """The splits of a validation.

    Attributes:
        scheme: In words.
        splits: Training rows of X, and held-out rows of `source`.
        folds: The number under which each split is reported.
        source: X, or the test set.
        reference: The response of `source`, as (rows, columns).
        units: What is independent in `source`.
        design: That of `source`.
        is_test: Whether `source` is a test set.
        repeats: How often the folds were drawn.
    """

    scheme: str
    splits: list[Split]
    folds: list[int]
    source: Predictors
    reference: Array
    units: Indices
    design: StudyDesign
    is_test: bool = False
    repeats: int = 1

    def first_repeat(self) -> "ValidationPlan":
        """Without the later draws of the folds."""
        if self.repeats == 1:
            return self
        count = self.folds.index(0, 1)
        scheme = f"1{self.scheme.removeprefix(str(self.repeats))}"
        return replace(
            self, scheme=scheme, splits=self.splits[:count], folds=self.folds[:count], repeats=1
        )


def label_columns(response: Response) -> Array:
    """(rows, columns) of numbers, or of the classes' own labels."""
    values = response.values if response.classes is None else response.classes[response.values]
    return values.reshape(len(values), -1)


def _within(sample: Sample, scheme: str, splits: list[Split], folds: list[int]) -> ValidationPlan:
    reference = label_columns(sample.response)
    if sample.response.classes is not None:
        for train, _ in splits:
            if len(classes := np.unique(reference[train])) < 2:
                raise ValueError(
                    f"One fold would be trained on class {classes.tolist()[0]!r} alone "
                    f"({sample.design.describe()}). Each class needs samples in two or more folds: "
                    "measure it in another batch."
                )
    design = sample.design
    return ValidationPlan(scheme, splits, folds, sample.X, reference, design.held_together, design)


def by_design(sample: Sample, n_folds: int, n_repeats: int, seed: Seed) -> ValidationPlan:
    """Cross-validation that keeps samples, batches and runs whole."""
    check_count("n_folds", n_folds, 2)
    check_count("n_repeats", n_repeats)
    design, rng = sample.design, generator(seed)
    check_samples(design.n_samples, n_folds, f"{n_folds}-fold cross-validation", design.replicates)
    few_batches = design.batches is not None and design.held_together.max() < n_folds
    if design.order is not None or few_batches:
        n_repeats = 1  # there is only one way to draw these folds
    rounds = [design.splits(sample.response.filled(), n_folds, rng) for _ in range(n_repeats)]
    if len(rounds[0]) < 2:
        raise ValueError(
            "Every batch has the same mean time, so no run can be held out. Leave out time or "
            "groups."
        )
    scheme = f"{n_repeats} x {len(rounds[0])}-fold cross-validation"
    if design.order is not None:
        scheme += " of consecutive runs"
    elif design.batches is not None and design.held_together.max() == design.batches.max():
        scheme += " of whole batches"
    splits = [split for drawn in rounds for split in drawn]
    folds = [k for drawn in rounds for k in range(len(drawn))]
    return replace(_within(sample, scheme, splits, folds), repeats=n_repeats)


def _row_numbers(rows: ArrayLike, n: int, number: int) -> Indices:
    try:
        numbers = np.arange(n)[np.asarray(rows)] if np.size(rows) else np.empty(0, np.intp)
    except IndexError as error:
        raise ValueError(
            f"Split {number} of cv does not index the {n} rows of X: {error}."
        ) from None
    if numbers.ndim != 1 or not len(numbers):
        raise ValueError(f"Split {number} of cv needs a list of rows to train on and one to test.")
    return numbers


def _given_splits(sample: Sample, cv: Splitter | Iterable[Split]) -> Iterable[Split]:
    if isinstance(cv, str) or not isinstance(cv, Splitter | Iterable):
        raise ValueError(f"cv must be a splitter, or a list of (train, test) rows; got {cv!r}.")
    if not isinstance(cv, Splitter):
        return cv
    design, y = sample.design, label_columns(sample.response.filled())
    groups = design.units if design.batches is None else design.batches
    ignored = hasattr(cv, "get_metadata_routing") and not (
        get_routing_for_object(cv).consumes("split", ["groups"])
    )
    from_sklearn = type(cv).__module__.startswith(
        "sklearn."
    )  # they warn of groups that they ignore
    X = sample.X if isinstance(sample.X, pd.DataFrame) else row_values(sample.X, sample.curves)
    return cv.split(
        X, y[:, 0] if y.shape[1] == 1 else y, None if ignored and from_sklearn else groups
    )


def by_splitter(sample: Sample, cv: Splitter | Iterable[Split]) -> ValidationPlan:
    """The caller's splits, as they are. The scheme owns up to any that divide a sample."""
    samples, splits, leaked = sample.design.samples, [], set()
    for number, pair in enumerate(_given_splits(sample, cv)):
        if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
            raise ValueError(f"Split {number} of cv is no pair. Give (train, test) rows for each.")
        train, held = (_row_numbers(rows, len(samples), number) for rows in pair)
        if len(both := np.intersect1d(train, held)):
            raise ValueError(f"Split {number} of cv trains and tests on row {both[0]}. Part them.")
        leaked.update(held[np.isin(samples[held], samples[train])].tolist())
        splits.append((train, held))
    if not splits:
        raise ValueError("cv gave no splits. A generator can be used only once: pass a list.")
    scheme = f"{len(splits)} split(s) " + (
        f"of {type(cv).__name__}" if isinstance(cv, Splitter) else "as given"
    )
    if leaked:
        scheme += (
            f", which train on repeats of {len(leaked)} held-out rows and so flatter the error"
        )
    return _within(sample, scheme, splits, list(range(len(splits))))


def _test_reference(y: ArrayLike, n: int, trained: Response) -> Array:
    reference = np.atleast_1d(
        as_floats(y, "y") if trained.classes is None else np.asarray(spelled_as(y, trained.classes))
    )
    check_lengths(n, len(reference), "the test set's y")
    reference = reference.reshape(n, -1)
    if reference.shape[1] != (width := label_columns(trained).shape[1]):
        raise ValueError(f"The test set's y has {reference.shape[1]} column(s), but y has {width}.")
    missing = ~np.isfinite(reference) if trained.classes is None else pd.isna(reference)
    if width > 1:  # gaps are allowed
        if (scarce := (~missing).sum(axis=0) < 2).any():
            raise ValueError(
                f"Column {scarce.argmax()} of the test set's y has fewer than two values. Add "
                "references, or leave that response out."
            )
        missing = np.isinf(reference)
    if missing.any():
        row = missing.any(axis=1).argmax()
        raise ValueError(f"The test set's y is missing in row {row}. Drop that row.")
    labels = reference[:, 0].tolist()
    if trained.classes is not None and set(labels).isdisjoint(classes := trained.classes.tolist()):
        raise ValueError(
            f"None of the test set's labels, such as {labels[0]!r}, is among the classes of y: "
            f"{list_some(classes)}. Spell them alike, and as text in both or as numbers in both."
        )
    return reference


def _as_response(reference: Array, classify: bool) -> Response:
    if classify:
        codes, classes = pd.factorize(reference[:, 0])
        return Response(codes, classes)
    return Response(reference)


def _repeats(sample: Sample, values: Array, reference: Array, names: ArrayLike | None) -> Mask:
    """Which test rows are copies or further scans of a calibration sample."""
    if sample.curves is None:
        return np.zeros(len(values), bool)
    classify = sample.response.classes is not None
    references = np.vstack([reference, label_columns(sample.response)])
    if names is not None and sample.names is not None:
        names = np.r_[np.asarray(names, object).ravel(), np.asarray(sample.names, object).ravel()]
    stacked, count = np.vstack([values, sample.curves.values]), len(values)
    pooled = find_design(
        stacked,
        _as_response(references, classify),
        names=None if sample.names is None else names,
        series=False,
    )
    codes = pooled.samples if pooled.copies is None else pooled.copies
    repeats = np.isin(codes[:count], codes[count:])
    return repeats if classify else repeats | lone_rescans(stacked, references, codes, count)


def by_test_set(sample: Sample, test: TestSet, responses: Sequence[object]) -> ValidationPlan:
    """The rows of the test set that repeat no calibration sample. `responses` name y's columns."""
    if not isinstance(test, tuple | list) or len(test) not in (2, 3, 4):
        raise ValueError("test must be (X, y), (X, y, names) or (X, y, names, groups).")
    new, curves = test[0], sample.curves_of(test[0])
    values = row_values(new, curves)
    y = in_order(in_rows_of(new, y=test[1])[0], responses, "The test set's y")
    reference = _test_reference(y, len(values), sample.response)
    names = test[2] if len(test) > 2 else row_names(new, curves)
    response = _as_response(reference, sample.response.classes is not None)
    test_design = grouped = find_design(values, response, names=names)
    if len(test) > 3 and test[3] is not None:
        grouped = find_design(values, response, in_rows_of(new, groups=test[3])[0], names=names)
    repeats = _repeats(sample, values, reference, names)
    held = np.flatnonzero(~np.isin(test_design.samples, test_design.samples[repeats]))
    if not len(held):
        raise ValueError(
            f"All {len(values)} rows of the test set repeat calibration samples, so they test "
            "nothing. Test on other samples, or leave the test set out to cross-validate."
        )
    kept = test_design.take(held)
    scheme = f"a test set of {kept.n_samples} samples"
    if kept.replicates is not None:
        scheme += f" in {len(held)} rows"
    if dropped := len(values) - len(held):
        scheme += f"; {dropped} more rows also occur in training and are not counted"
    splits = [(np.arange(len(sample.design)), held)]
    return ValidationPlan(
        scheme, splits, [0], new, reference, test_design.units, grouped, is_test=True
    )
