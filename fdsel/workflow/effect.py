"""The test of one column's effect on the curves of a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd

from fdsel.curves.labels import list_some
from fdsel.effect.result import EffectResult
from fdsel.effect.testing import effect_test
from fdsel.io.export import csv_text
from fdsel.io.sources import Files, paths_of
from fdsel.plotting.effect_test import plot_effect_test
from fdsel.study.find import Labels
from fdsel.study.rows import study_design
from fdsel.workflow.design import complete_column, complete_covariates, time_column
from fdsel.workflow.holes import filler, leave_out_empty, note_holes
from fdsel.workflow.inputs import Dataset, ReadKeywords, Tell, load
from fdsel.workflow.outputs import OutputFile
from fdsel.workflow.workers import workers

_IMAGES = (".png", ".svg", ".pdf")


@dataclass(frozen=True)
class EffectRequest:
    """The options of `fdsel effect`."""

    reading: ReadKeywords
    data: Files
    of: str
    adjust: Sequence[str] = ()
    factors: Sequence[str] = ()
    groups: str | None = None
    time: str | None = None
    method: str = "linear"
    alpha: float = 0.05
    permutations: int = 999
    seed: int = 0
    jobs: int | None = None
    scheduler: str | None = None
    drop: Sequence[str] = ()
    out: Path | None = None
    plot: Path | None = None
    force: bool = False

    def output(self, path: Path, option: str) -> OutputFile:
        """The file that an `option` names."""
        inputs = [*paths_of(self.data), self.reading.get("reference")]
        return OutputFile(path, "effect", [self.of], inputs, self.force, option)


def effect_table(result: EffectResult) -> pd.DataFrame:
    """A row for each point and contrast: the effect, its band and the point's adjusted p-value."""
    count, table = len(result.contrasts) or 1, result.effect.reset_index(drop=True)
    table.insert(0, "point", np.tile(result.layout.axis, count))
    if result.contrasts:
        table.insert(0, "contrast", np.repeat(result.contrasts, len(result.layout.axis)))
    return table.assign(pvalue=np.tile(result.pvalues, count))


def _image(result: EffectResult, suffix: str) -> bytes:
    from matplotlib.figure import Figure

    figure, content = Figure(figsize=(8, 4), layout="constrained"), BytesIO()
    plot_effect_test(result, ax=figure.add_subplot())
    figure.savefig(content, format=suffix[1:].lower(), dpi=150)
    return content.getvalue()


def _covariates(request: EffectRequest, data: Dataset) -> pd.DataFrame:
    names = [request.of, *request.adjust]
    if others := [name for name in request.factors if name not in names]:
        raise ValueError(f"--factor names {list_some(others)}. Also name it in --of or --adjust.")
    table = complete_covariates(data, names)
    return table.astype(dict.fromkeys(request.factors, "category"))


def _groups(request: EffectRequest, data: Dataset, tested: pd.Series) -> Labels:
    groups = None if request.groups is None else complete_column(data, request.groups, "--groups")
    if request.time is None:
        return groups
    return study_design(data.spectra, tested, groups, time=time_column(data, request.time))


def effect_file(request: EffectRequest, tell: Tell) -> EffectResult:
    """The result. Its table is written to `request.out`, and its picture to `request.plot`."""
    if request.out is not None:
        request.output(request.out, "--out").check_for_csv()
    if request.plot is not None:
        if request.plot.suffix.lower() not in _IMAGES:
            raise ValueError(f"End --plot in one of {', '.join(_IMAGES)}; got {request.plot.name}.")
        request.output(request.plot, "--plot").check()
    data = load(request.data, request.reading, tell, request.drop)
    data.check_one_curve("effect")
    leave_out_empty(data)
    table = _covariates(request, data)
    fill = request.method == "dcor" and note_holes(data)
    curves = filler(data, mixed=False).fit_transform(data.spectra) if fill else data.spectra
    with workers(request.scheduler, request.jobs) as n_jobs:
        result = effect_test(
            curves,
            table,
            request.of,
            adjust=request.adjust,
            groups=_groups(request, data, table[request.of]),
            method=request.method,
            alpha=request.alpha,
            n_permutations=request.permutations,
            random_state=request.seed,
            n_jobs=n_jobs,
        )
    if request.out is not None:
        request.output(request.out, "--out").write(csv_text(effect_table(result)))
    if request.plot is not None:
        request.output(request.plot, "--plot").write(_image(result, request.plot.suffix))
    return result
