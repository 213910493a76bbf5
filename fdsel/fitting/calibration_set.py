"""The one value that every method learns from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fdsel.curves.covariates import Column, Covariate
from fdsel.curves.cubes import map_rows
from fdsel.curves.layout import Layout
from fdsel.curves.response import Response, average_groups
from fdsel.numerics.arrays import Array, Indices, Mask, standardize
from fdsel.outliers.rule import NO_OUTLIERS, Outliers
from fdsel.prediction.layout import Inputs
from fdsel.prediction.steps import Step
from fdsel.study.design import StudyDesign
from fdsel.study.effective_size import FEWEST_HEAVY, heavy_part
from fdsel.study.samples import averaged_codes, sample_design


@dataclass(frozen=True)
class CalibrationSet:
    """Checked inputs, their response, and the study design, with one row for each scan.

    Attributes:
        layout: What each input is.
        inputs: A (rows, columns) table for each, as a recipe takes them. A factor is the position
            of its label among the levels.
        response: Numbers or classes. Several columns of numbers may hold NaN.
        design: Which rows depend on one another, and their weights.
        rows: The number of each row in the X that the user gave.
        names: The name of each column of the response. A single response has None.
        outliers: The rows of that X which were set aside, and so are not among these.
        given: For each row before `distinct`, its number for the user, and which of `rows` stands
            for it.
        leading: Steps that a set of curves alone has been through. The model will start with them.
        treated: The curves after those steps.
    """

    layout: Inputs
    inputs: tuple[Array, ...]
    response: Response
    design: StudyDesign
    rows: Indices
    names: tuple[str | None, ...] = (None,)
    outliers: Outliers = NO_OUTLIERS
    given: tuple[Indices, Indices] | None = None
    leading: tuple[Step, ...] = ()
    treated: Array | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def values(self) -> Array:
        """The first curves, as `treated`; or, if there are none, all the columns, standardised."""
        if self.treated is not None:
            return self.treated
        kinds = [item.kind for item in self.layout.items]
        if "curve" in kinds:
            return self.inputs[kinds.index("curve")]
        return standardize(np.hstack(self.inputs))

    @property
    def curve_layout(self) -> Layout:
        """The axis and labels of a set that holds curves alone."""
        (item,) = self.layout.items
        assert item.layout is not None
        return item.layout

    @property
    def axis(self) -> Array:
        """The ascending argvals of such a set."""
        return self.curve_layout.axis

    @property
    def allowed(self) -> Mask:
        """A mask of the points on that axis which the user has not excluded."""
        return self.layout.items[0].allowed

    @cached_property
    def covariates(self) -> list[Covariate]:
        """The inputs under their names, with factors as labels and scalars as vectors."""
        covariates = []
        for item, table in zip(self.layout.items, self.inputs, strict=True):
            values = table if item.layout is not None else table[:, 0]
            if item.levels is not None:
                values = item.levels[np.rint(values).astype(np.intp)]
            covariates.append(Covariate(Column(item.name, item.kind, item.layout), values))
        return covariates

    def take(self, rows: Array | slice) -> "CalibrationSet":
        """Some of the rows."""
        return replace(
            self,
            inputs=tuple(table[rows] for table in self.inputs),
            response=self.response.take(rows),
            design=self.design.take(rows),
            rows=self.rows[rows],
            treated=None if self.treated is None else self.treated[rows],
        )

    def after(self, step: Step) -> "CalibrationSet":
        """With one more `leading` step."""
        treated = map_rows(step.apply, self.values)
        return replace(self, leading=(*self.leading, step), treated=treated)

    def each_response(self) -> list["CalibrationSet"]:
        """A set for each column of the response, with the rows that have a value for it."""
        return [
            replace(self if len(rows) == len(self) else self.take(rows), response=y, names=(name,))
            for name, (rows, y) in zip(self.names, self.response.each(), strict=True)
        ]

    def distinct(self) -> "CalibrationSet":
        """Without repeated copies of a row. The first copy gets the weight of them all."""
        rows, design = self.design.distinct()
        numbers, twins = self.design.row_numbers, self.design.twins
        given = (
            self.rows if numbers is None else numbers,
            self.rows if twins is None else self.rows[rows][twins],
        )
        return replace(
            self if len(rows) == len(self) else self.take(rows), design=design, given=given
        )

    def reported(self, outliers: Outliers) -> Outliers:
        """Some of `rows` as the user numbers them, each with all its copies."""
        if self.given is None:
            return outliers
        (numbers, firsts), reasons = (
            self.given,
            dict(zip(outliers.rows.tolist(), outliers.reasons, strict=True)),
        )
        aside = np.isin(firsts, outliers.rows)
        return Outliers(numbers[aside], [reasons[row] for row in firsts[aside].tolist()])

    @cached_property
    def sample_codes(self) -> Indices | None:
        """Each row's place in `averaged`, or None if no rows are averaged."""
        if self.design.replicates is None:
            return None
        return averaged_codes(self.values, self.design)

    @cached_property
    def averaged(self) -> "CalibrationSet":
        """One row for each sample: the mean of its replicates. Tests must see this set."""
        if (codes := self.sample_codes) is None:
            return replace(self, design=sample_design(self.design, None))
        tables = (*self.inputs, self.values) if self.leading else self.inputs
        means = [average_groups(x, self.response, codes, self.design.weights) for x in tables]
        response = means[0][1]
        return replace(
            self,
            inputs=tuple(table for table, _ in means[: len(self.inputs)]),
            treated=means[-1][0] if self.leading else None,
            response=response,
            design=replace(self.design.per_sample(), response=response),
            rows=self.rows[np.unique(codes, return_index=True)[1]],
        )

    def heavy(self, least: int = FEWEST_HEAVY) -> "CalibrationSet":
        """For a step that takes no weights: light rows are thinned out, but the `least` remain."""
        if self.design.weights is None:
            return self
        rows, design = heavy_part(self.design, least)
        return replace(self.take(rows), design=design)
