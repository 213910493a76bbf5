"""New data as the inputs of a recipe: rows of a table, or the pixels of images."""

import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fdsel.curves.covariates import (
    has_names,
    level_text,
    named_columns,
    naming_column,
    read_covariate,
)
from fdsel.curves.cover import Cover, cover
from fdsel.curves.cubes import map_pixels, map_rows, on_complete_rows
from fdsel.curves.irregular import refuse_infinite
from fdsel.curves.labels import list_some
from fdsel.curves.layout import Layout
from fdsel.curves.read import (
    as_floats,
    axis_dimension,
    axis_name_in,
    check_finite,
    is_mapped,
    kind_of,
    read_columns,
    read_layout,
    unwrap,
)
from fdsel.curves.types import CurvesLike, Data, Values
from fdsel.numerics.arrays import Array, Mask
from fdsel.prediction.filling import CurveImputation
from fdsel.prediction.gathering import Placement, placement, read_with_holes
from fdsel.prediction.instrument import cover_readings
from fdsel.prediction.layout import Input, Inputs
from fdsel.prediction.linear_steps import LinearMap
from fdsel.prediction.recipe import Recipe

if TYPE_CHECKING:
    import xarray as xr

_SINGLE = "__value__"
OfInputs = Callable[..., Array]  # of one table per input


def _codes(labels: Array, levels: Array) -> Array:
    """The position of each label among the levels: -1 if it is unseen, NaN if it is missing."""
    codes, distinct = pd.factorize(labels.ravel())
    known = {level: k for k, level in enumerate(levels.tolist())}
    return np.array([*(known.get(level_text(x), -1) for x in distinct), np.nan])[codes, None]


@dataclass(frozen=True)
class _Source:
    """How one input's table is made from what was given."""

    item: Input
    have: Mask
    cover: Cover | Placement | None = None
    filters: LinearMap | None = None  # where spectra stand in for readings

    def table(self, given: Array) -> Array:
        if not self.have.any():
            return np.zeros((len(given), self.item.size))
        if self.item.levels is not None:
            return _codes(given, self.item.levels)
        values = as_floats(given) if self.cover is None else self.cover.gather(as_floats(given))
        with np.errstate(invalid="ignore"):  # an inf spoils only its own row
            return values if self.filters is None else self.filters.apply(values)


def _on_given(function: OfInputs, sources: list[_Source], masked: bool, *given: Array) -> Array:
    tables = [source.table(x) for source, x in zip(sources, given, strict=False)] or given
    holes = [isinstance(source.item.filling, CurveImputation) for source in sources]
    return on_complete_rows(function, *tables, holes=holes) if masked else function(*tables)


def _on_filled(function: OfInputs, recipe: Recipe, *tables: Array) -> Array:
    return function(*recipe.filled(tables))


@dataclass(frozen=True)
class GivenInputs:
    """What was `given` for each input: arrays for rows, or else images with their `along`."""

    recipe: Recipe
    sources: list[_Source]
    given: list[Any]
    along: Sequence[Hashable] | None = None
    samples: pd.Index | None = None

    @property
    def have(self) -> list[Array]:
        """For each input, the columns that there are."""
        return [source.have for source in self.sources]

    def map(self, function: OfInputs, outputs: int, *, fill: bool = True) -> Values:
        """(rows, outputs), or an image in which a pixel that cannot be filled is NaN.

        Without `fill`, the function gets the holes as NaN.
        """
        function = partial(_on_filled, function, self.recipe) if fill else function
        work = partial(_on_given, function, self.sources, self.along is not None)
        width = sum(len(s.cover.have if s.cover else s.have) for s in self.sources) or 1
        if self.along is None:
            return map_rows(work, *self.given, width=width)
        return map_pixels(work, list(zip(self.given, self.along, strict=True)), outputs, width)

    def filled_infinities(self) -> Array | bool:
        """Which rows hold an inf that is filled in like a hole. It is a fault all the same."""
        pairs = zip(self.sources, self.given, strict=False) if self.along is None else ()
        rows = [np.isinf(x).any(axis=1) for s, x in pairs if isinstance(s.cover, Placement)]
        return np.any(rows, axis=0) if rows else False

    def tables(self) -> list[Array]:
        """Each input in full, for rows."""
        if self.along is not None:
            raise ValueError("This needs one sample per row, and not an image.")
        tables = [s.table(x) for s, x in zip(self.sources, self.given, strict=False)]
        return [*self.recipe.filled(tables)] or self.given


def _split_cube(cube: "xr.DataArray", layout: Inputs) -> dict[Hashable, "xr.DataArray"]:
    """The bands of a cube as a table's columns: by label if the table had them, else in order."""
    along, names, named = axis_dimension(cube), layout.names or (), layout.named
    labels = cube[along].to_numpy().tolist()
    if len(labels) == len(names) and (along not in cube.coords or not named):
        labels = list(names)
    return {label: cube.isel({along: k}, drop=True) for k, label in enumerate(labels)}


def _columns(recipe: Recipe, X: Any, owner: str, strict: bool) -> Mapping[Hashable, Any]:
    """What X holds, by the names of the inputs."""
    layout = recipe.layout
    if layout.main is not None:
        name = layout.items[layout.main].name
        if not (layout.table and has_names(X) and (name in X or isinstance(X, Mapping))):
            others = X if layout.table and has_names(X) else ()
            if not any(item.name in others for item in layout.items):
                return {name: X}
    names = layout.names or ()
    if kind_of(X) == "xarray" and X.ndim > 2:
        return _split_cube(X, layout)
    table = named_columns(X)
    if has_names(X):
        return table
    if len(table) != len(names):
        raise ValueError(
            f"X has {len(table)} features, but {owner} is expecting {len(names)} features as input."
        )
    table = dict(zip(names, table.values(), strict=True))
    for name, data in table.items():  # scikit-learn expects NaN to be refused in any column
        read_covariate(name, data, holes=layout.fills or not layout.items, strict=strict)
    return table


def _in_column(recipe: Recipe, item: Input) -> AbstractContextManager[None]:
    return naming_column(item.name) if recipe.layout.table else nullcontext()


def _covered(recipe: Recipe, k: int, new: Layout, fitted: Layout, owner: str) -> _Source:
    item = recipe.layout.items[k]
    if isinstance(item.filling, CurveImputation):
        plan = placement(new, fitted, item.filling, recipe.needed[k], owner)
        return _Source(item, plan.have, plan)
    if item.optics is not None:
        covered, filters = cover_readings(new, fitted, item.optics, owner)
        return _Source(item, np.ones(item.size, bool), covered, filters)
    covered = cover(new, fitted, recipe.needed[k], recipe.watched[k], owner)
    return _Source(item, covered.have, covered)


def _read_curves(
    recipe: Recipe, k: int, layout: Layout, X: CurvesLike, owner: str, strict: bool
) -> tuple[_Source, Array, pd.Index | None]:
    item = recipe.layout.items[k]
    if isinstance(item.filling, CurveImputation):
        data, plan, labels = read_with_holes(X, layout, item.filling, recipe.needed[k], owner)
        if strict:
            refuse_infinite(data, plan.coverage.layout.input_axis, labels)
        return _Source(item, plan.have, plan), data, labels
    fitted = item.fitted or layout
    data, new, labels = read_columns(X, fitted=fitted, strict=fitted.labelled)
    source = _covered(recipe, k, new, layout, owner)
    if strict and isinstance(covered := source.cover, Cover):
        read, axis = covered.columns(), (new if new.labelled else covered.layout).input_axis
        check_finite(data[:, read], axis[read], labels)
    return source, data, labels


def _read_rows(
    recipe: Recipe, X: Data, columns: Mapping[Hashable, Any], owner: str, strict: bool
) -> GivenInputs:
    sources, given, samples = [], {}, X.index if isinstance(X, pd.DataFrame) else None
    for k, item in enumerate(recipe.layout.items):
        source, data = _Source(item, np.full(item.size, item.name in columns)), None
        if item.name in columns and item.layout is not None:
            with _in_column(recipe, item):
                source, data, labels = _read_curves(
                    recipe, k, item.layout, columns[item.name], owner, strict
                )
        elif item.name in columns:
            column = columns[item.name]
            holes = item.filling is not None
            covariate = read_covariate(item.name, column, item.kind, holes=holes, strict=strict)
            seen, data = covariate.values[~covariate.missing], covariate.values[:, None]
            labels = column.index if isinstance(column, pd.Series) else None
            if item.levels is not None and len(unseen := np.setdiff1d(seen, item.levels)):
                warnings.warn(
                    f"Column {item.name!r} has the level(s) {list_some(unseen)}, unseen in "
                    "training. They are predicted at the average effect.",
                    stacklevel=5,
                )
        sources.append(source)
        if data is not None:
            given[item.name], samples = data, labels if samples is None else samples
    lengths = {name: len(data) for name, data in given.items()}
    first, n = next(iter(lengths.items()), None) or (None, len(columns[next(iter(columns))]))
    for name, length in lengths.items():
        if length != n:
            raise ValueError(
                f"Column {name!r} has {length} rows, but {first!r} has {n}. "
                "They must be equally long."
            )
    blank = np.zeros((n, 1))
    tables = [given.get(item.name, blank) for item in recipe.layout.items]
    return GivenInputs(recipe, sources, tables or [blank], None, samples)


def _read_pixels(recipe: Recipe, columns: Mapping[Hashable, Any], owner: str) -> GivenInputs:
    import xarray as xr

    sources, images, along = [], [], []
    for k, item in enumerate(recipe.layout.items):
        source = _Source(item, np.full(item.size, item.name in columns))
        image = columns.get(item.name, 0.0)
        if kind_of(image) != "xarray" and np.ndim(image):
            raise ValueError(
                f"Beside an image, {item.name!r} must be one value, or a DataArray on the image's "
                "dimensions."
            )
        image, dimension = xr.DataArray(image), _SINGLE
        if item.name in columns and item.layout is not None:
            with _in_column(recipe, item):
                new = read_layout(image, axis_name=axis_name_in(image, item.layout))
                source = _covered(recipe, k, new, item.layout, owner)
            dimension = axis_dimension(image, new.axis_name)
        sources.append(source)
        images.append(image.expand_dims(_SINGLE, -1) if dimension == _SINGLE else image)
        along.append(dimension)
    if not sources:  # a model without inputs still answers for every pixel
        first = next(x for x in columns.values() if kind_of(x) == "xarray")
        first = first.isel({axis_dimension(first): 0}, drop=True) if first.ndim > 2 else first
        images, along = [xr.zeros_like(first, float).expand_dims(_SINGLE, -1)], [_SINGLE]
    return GivenInputs(recipe, sources, images, along)


def _is_image(data: Any, item: Input) -> bool:
    if item.layout is not None:
        return is_mapped(data)
    return kind_of(data) == "xarray" and data.ndim > 1


def read_inputs(recipe: Recipe, X: Data, owner: str, *, strict: bool = True) -> GivenInputs:
    """Find each input in X. One that only the checks would look at may be absent.

    With `strict`, a row with inf, or with NaN that the recipe cannot fill, is refused.
    """
    items, columns = recipe.layout.items, _columns(recipe, X, owner, strict)
    used = {part.input for part in recipe.features}
    if missing := [items[k].name for k in sorted(used) if items[k].name not in columns]:
        raise ValueError(f"X lacks the columns {list_some(missing)}, which the model uses.")
    present = [(columns[item.name], item) for item in items if item.name in columns]
    if not items:
        first = unwrap(columns[next(iter(columns))])
        if is_mapped(X) or (kind_of(first) == "xarray" and first.ndim > 2):
            return _read_pixels(recipe, columns, owner)
    if any(_is_image(data, item) for data, item in present):
        return _read_pixels(recipe, columns, owner)
    return _read_rows(recipe, X, columns, owner, strict)
