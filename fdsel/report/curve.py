"""The report of a model whose response is a curve."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from sklearn.base import BaseEstimator

from fdsel.curves.labels import format_position, list_some
from fdsel.curves.types import Data
from fdsel.estimator.flattening import leaves
from fdsel.outliers.rule import describe
from fdsel.plotting.effects import term_charts
from fdsel.plotting.validation import error_curve_chart
from fdsel.report.blocks import Block, Section, code, figures, items, render_page, table, text
from fdsel.report.record import source_blocks
from fdsel.validation.covariate_stability import count_covariates
from fdsel.validation.curve_evaluation import CurveEvaluation


@dataclass(frozen=True)
class CurveRun:
    """A fit from files. `X` and `y` are the calibration set, and `held_out` the curves tested."""

    target: str
    source: str
    X: Data
    y: pd.DataFrame
    held_out: pd.DataFrame
    result: CurveEvaluation
    notes: list[str]
    settings: dict[str, str]

    @property
    def chooser(self) -> BaseEstimator:
        """The forward selection."""
        return [*leaves(self.result.model)][-1]

    @property
    def terms(self) -> pd.DataFrame:
        """With the share of the folds that chose each, where there were folds."""
        terms, folds = self.chooser.terms_, self.result.fold_models
        if len(folds) < 2:
            return terms
        counted = count_covariates(self.chooser, [[*leaves(fold)][-1] for fold in folds])
        return terms.assign(frequency=counted.frequency[terms["covariate"]].to_numpy())

    @property
    def validation(self) -> pd.DataFrame:
        """A row for each held-out curve, with its references and then its predictions."""
        predicted = self.result.predictions
        table = predicted.index.to_frame(index=False)
        table[["repeat", "fold"]] += 1
        truth = self.held_out.iloc[table.pop("row")]
        table.insert(0, "sample", truth.index)
        parts = [
            x.reset_index(drop=True).rename(columns=lambda at, k=k: f"{k}_{format_position(at)}")
            for k, x in {"reference": truth, "prediction": predicted}.items()
        ]
        return pd.concat([table, *parts], axis=1)

    @property
    def answers(self) -> list[str]:
        """How well it predicts, what it needs, and what was set aside."""
        result, step = self.result, self.chooser
        lines = [f"{result.verdict} That was measured by {result.scheme}."]
        if "coverage" in result.metrics:
            lines.append(
                f"The pointwise 95% bands hold {result.coverage:.1%} of the held-out points, and "
                f"the simultaneous ones {result.curve_coverage:.1%} of the curves."
            )
        lines.append(f"It needs: {list_some(step.selected_, 20) or 'no covariate'}.")
        if len(step.outliers_):
            aside = describe(self.y.index[step.outliers_].tolist(), step.outlier_reasons_)
            lines.append(f"Caution: set aside {aside}. Check them, or fit them with --keep-all.")
        return lines


def _needs(run: CurveRun) -> Iterator[Block]:
    yield table("What was chosen", run.terms)
    charts = term_charts(run.result.model, run.X)
    yield figures((f"How {name} acts on {run.target}.", chart) for name, chart in charts)


def render_curve_report(run: CurveRun, method_file: str) -> str:
    """The page."""
    result, (verdict, *others) = run.result, run.answers
    along = [("The held-out error along the axis.", error_curve_chart(result))]
    merit = result.table.reset_index(names="figure")
    settings = run.settings | {"Study design": result.design.describe()}
    record = [*source_blocks(run.notes, settings), code(method_file)]
    look = "good" if result.useful else "bad"
    sections = [
        Section("verdict", "Can I use this model?", [text(verdict, "strong"), items(others)], look),
        Section("accuracy", "How well does it predict?", [table("Figures", merit), figures(along)]),
        Section("needs", "What does it need?", _needs(run)),
        Section("record", "Record of the input", record),
    ]
    subtitle = f"Report of {run.settings['Date']}: {len(run.y)} curves of {run.y.shape[1]} points"
    return render_page(f"{run.target} from {run.source}", subtitle, sections)
