"""Whether the rows are a series, and how far its memory reaches."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fdsel.curves.response import Response, group_means
from fdsel.numerics.arrays import Array, Indices, spread_rows, standardize, varies

_FEWEST_UNITS = 15
_COLUMNS = 24
_FADED, _STRONGLY = 0.2, 0.65
_SORTED = 0.85  # of the steps


def _lag_one(columns: Array) -> Array:
    """The lag-one correlation of each column, by successive differences."""
    steps, centered = np.diff(columns, axis=0), columns - columns.mean(axis=0)
    spread = np.einsum("ij,ij->j", centered, centered)
    live = spread > 1e-12 * len(columns)
    ratio = np.einsum("ij,ij->j", steps, steps) / np.where(live, 2 * spread, 1)
    return np.where(live, 1 - ratio, 0.0)


def midranks(column: Array) -> Array:
    """Ranks, with ties at their mean."""
    ascending = column[order := np.argsort(column)]
    ranks = np.empty(len(column))
    ranks[order] = ascending.searchsorted(ascending) + ascending.searchsorted(ascending, "right")
    return ranks / 2


def _per_unit(columns: Array, units: Indices) -> Array:
    single = units.max() + 1 == len(units)
    return columns[np.argsort(units)] if single else group_means(columns, units)


def _response_scores(response: Response, units: Indices) -> Array:
    """One row per unit: the response's standardised ranks, or its class indicators."""
    columns = response.columns()
    if response.classes is None:
        columns = np.column_stack([midranks(column) for column in columns.T])
    return standardize(_per_unit(columns, units))


def _one_way(column: Array) -> float:
    """The share of the steps that go in the commoner direction: 1 in a sorted file."""
    steps = np.diff(column)
    up, down = (steps > 1e-9).sum(), (steps < -1e-9).sum()
    return float(max(up, down) / max(up + down, 1))


def _unit_columns(values: Array, units: Indices) -> Array:
    columns = values[:, spread_rows(values.shape[1], _COLUMNS)]
    return standardize(_per_unit(columns, units))


class Likeness(NamedTuple):
    """The lag-one correlations of so many `units`: in y, in X, and in the part of X that y leaves.

    `one_way` is the share of y's steps that go in the commoner direction.
    """

    units: int
    in_y: float = 0.0
    in_x: float = 0.0
    in_rest: float = 0.0
    one_way: float = 0.0
    classes: bool = False

    @property
    def _clearly(self) -> float:
        return max(_FADED, 2 / np.sqrt(self.units))

    @property
    def is_series(self) -> bool:
        """Whether shuffled folds would leak.

        Most files drift a little or hold similar samples side by side, which such folds survive.
        So one of y and X must be strongly alike and the other clearly, or both almost strongly.
        """
        units, in_y, in_x, in_rest, one_way, _ = self
        if in_y < max(0.3, 2.5 / np.sqrt(units)):
            return False
        clearly = self._clearly
        # Classes come in blocks and numbers sorted, in any file. So only the spectra can tell.
        if one_way >= _SORTED:
            return bool(in_rest >= (0.8 if self.classes else max(0.5, 2 * clearly)))
        return bool(
            min(in_y, in_rest) >= max(0.6, 2 * clearly)
            or (in_y >= _STRONGLY and in_rest >= clearly)
            or (in_x >= 0.8 and in_rest >= 2 * clearly)
        )

    @property
    def misleads_tests(self) -> bool:
        """Whether a test would find too much, as it does long before folds leak."""
        sorted_ = self.in_y >= _STRONGLY and self.one_way >= _SORTED
        return bool(self.in_y > 0 and not sorted_ and self.in_rest >= 0.75 * self._clearly)


def likeness(values: Array, response: Response, units: Indices) -> Likeness:
    """How alike neighbouring units are; not at all, if y is so only by chance or by class."""
    count = int(units.max()) + 1
    if count < _FEWEST_UNITS or not values.shape[1]:
        return Likeness(count)
    least = max(0.15, 1.65 / np.sqrt(count))
    if response.classes is None and response.values.ndim == 1:  # most files end here, and quickly
        ranks = _per_unit(midranks(response.values), units)
        steps, centered = ranks[1:] - ranks[:-1], ranks - ranks.sum() / count
        if steps @ steps > 2 * (1 - least + 1e-9) * (centered @ centered):
            return Likeness(count)
    scores = _response_scores(response, units)
    alike = _lag_one(scores)
    if response.classes is None:
        in_y, one_way = alike.max(), max(map(_one_way, scores.T))
        lead = scores[:, [alike.argmax()]]
        explained = lead ** np.arange(4)
        if one_way >= _SORTED:  # all that y explains is then smooth along the rows, so take it out
            level = standardize(_per_unit(response.columns()[:, [alike.argmax()]], units))
            explained = np.hstack([explained, level ** np.arange(1, 4)])
    else:
        runs = 1 + np.diff(scores, axis=0).any(axis=1).sum()
        in_y, one_way = alike.mean(), 1.0 if runs <= len(response.classes) else 0.9
        explained = np.column_stack([np.ones(count), scores])
    if in_y < least or (response.classes is not None and one_way == 1):
        return Likeness(count)
    columns = _unit_columns(values, units)
    if not (live := varies(columns)).any():
        return Likeness(count)
    columns = columns[:, live]
    rest = columns - explained @ np.linalg.lstsq(explained, columns, rcond=1e-9)[0]
    in_x, in_rest = (float(_lag_one(x).mean()) for x in (columns, rest))
    return Likeness(count, float(in_y), in_x, in_rest, one_way, response.classes is not None)


def drifts_within(values: Array, response: Response, samples: Indices, batches: Indices) -> bool:
    """Whether neighbouring samples are alike beyond what their batches share."""
    if not values.shape[1]:
        return False
    columns = values[:, spread_rows(values.shape[1], _COLUMNS)]
    scores = _response_scores(response, samples)[samples]
    x, y = (part - group_means(part, batches)[batches] for part in (columns, scores))
    # Where each batch has one reference, what is left of it is rounding.
    if not (live := y.std(axis=0) > 1e-6).any() or not likeness(values, response, samples).in_y:
        return False
    return likeness(x, Response(y[:, live]), samples).misleads_tests


def plateaus(values: Array, units: Indices) -> Array | None:
    """A code per row for each stretch between jumps, if the spectra move in little else.

    Then neighbours are alike because they come in batches. A drift spreads its movement: the
    largest tenth of Gaussian steps holds 44% of it at most.
    """
    steps = (np.diff(_unit_columns(values, units), axis=0) ** 2).sum(axis=1)
    if steps[steps > np.quantile(steps, 0.9)].sum() < 0.7 * steps.sum():
        return None
    stretches = np.r_[0, np.cumsum(steps > 20 * np.median(steps))]
    return stretches[units] if stretches[-1] >= 4 else None


def autocorrelations(columns: Array) -> Array:
    """(lags, columns) of standardised columns, from lag 0."""
    n = len(columns)
    power = np.abs(np.fft.rfft(columns, 2 * n, axis=0)) ** 2
    return np.fft.irfft(power, axis=0)[:n] / n


def memory(response: Response, order: Indices) -> int:
    """The steps of `order` until the response has forgotten its value; at most a fifth of all."""
    correlation = autocorrelations(_response_scores(response, order)).max(axis=1)
    return min(int(np.argmax(np.r_[correlation[1:], 0] < _FADED)), len(correlation) // 5)


def time_order(time: Array) -> Indices:
    """The rank of each number or date among the distinct ones."""
    stamps = pd.Series(time).infer_objects()
    if stamps.dtype.kind not in "iufMm":
        stamps = _parsed(stamps)
    if (missing := stamps.isna()).any():
        raise ValueError(f"time is missing in row {missing.argmax()}. Fill it in or drop that row.")
    order, distinct = pd.factorize(stamps, sort=True)
    if len(distinct) < 2:
        raise ValueError("time is the same in every row, so it gives no order. Leave it out.")
    return order


def _parsed(stamps: pd.Series) -> pd.Series:
    """Text as numbers or dates. Day and month are never guessed."""
    text, missing = stamps.astype(str).str.strip(), stamps.isna()
    spaced = text.str.replace(r"[./-]", "/", regex=True).str.split(n=1)
    clock = pd.to_timedelta(
        spaced.str[1]
        .astype(object)
        .fillna("0:0")
        .astype(str)
        .str.replace(r"^(\d+:\d+)$", r"\1:0", regex=True),
        errors="coerce",
    )
    readings = [
        pd.to_numeric(text, errors="coerce"),
        pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True),
        *(
            pd.to_datetime(spaced.str[0], format=form, errors="coerce") + clock
            for form in ("%d/%m/%Y", "%m/%d/%Y")
        ),
    ]
    complete = [reading for reading in readings if (reading.notna() | missing).all()]
    if not complete:
        row = (max(readings, key=pd.Series.count).isna() & ~missing).argmax()
        raise ValueError(
            f"time holds {stamps.iloc[row]!r} in row {row}, which is no number or date. "
            "Write dates as 2024-03-31."
        )
    if not complete[0].rank().equals(complete[-1].rank()):
        raise ValueError(
            f"The dates in time, such as {stamps.iloc[0]!r}, could be day or month first. "
            "Write them as 2024-03-31."
        )
    return complete[0]
