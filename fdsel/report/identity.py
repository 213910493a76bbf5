"""The run of an identity model, in words and as one HTML page."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from fdsel.curves.labels import format_point, list_some
from fdsel.identity.estimator import IdentityModel, confusions
from fdsel.identity.validation import confusion_of
from fdsel.numerics.arrays import Indices, code_means
from fdsel.plotting.chart import ACCENT, INK, Chart, ChartAxis, Line
from fdsel.plotting.identity import acceptance_chart
from fdsel.plotting.style import axis_scale, with_gaps
from fdsel.report.blocks import Block, Section, figures, items, render_page, table, text
from fdsel.report.record import source_blocks
from fdsel.report.words import listed

_ACCEPTANCE = (
    "Each held-out scan against its nearest class. Those under the line are accepted. T² measures "
    "the variation that the class shows, and Q all that it does not."
)
_CONTRIBUTIONS = "Each band's mean share in the distance of the rejected scans, by the final model."


@dataclass(frozen=True, eq=False)
class IdentityRun:
    """A fitted `model`, and what it made of the `spectra` that were `held_out` by some `scheme`.

    Their `codes` are positions among the classes, or -1 for foreign; scans share their `samples`.
    """

    model: IdentityModel
    source: str
    spectra: pd.DataFrame
    held_out: pd.DataFrame
    codes: Indices
    samples: Indices
    scheme: str
    notes: list[str]
    settings: Mapping[str, str]
    left_out: Mapping[str, list[object]]

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """The share of each kind of scan that each class accepts."""
        return confusion_of(self.model, self.held_out, self.codes)

    @cached_property
    def decisions(self) -> pd.DataFrame:
        """A row per scan, with its true `class`, and whether the decision on it is `right`."""
        labels = np.array([*self.model.classes_.tolist(), "foreign"], object)[self.codes]
        rows = self.held_out
        right = rows["accepted"].to_numpy() == (self.codes >= 0)
        for code, label in enumerate(self.model.classes_):
            if (name := f"pvalue_{label}") in rows:
                right &= (self.codes != code) | (rows[name].to_numpy() >= self.model.alpha)
        known = pd.DataFrame({"sample": rows.index, "class": labels, "right": right})
        return pd.concat([known, rows.reset_index(drop=True)], axis=1)

    @cached_property
    def rates(self) -> pd.DataFrame:
        """The sensitivity and the specificity, with exact 95% limits. Samples count once."""
        rates = {}
        for name, rows in (("sensitivity", self.codes >= 0), ("specificity", self.codes < 0)):
            if rows.any():
                right = self.decisions["right"].to_numpy(float)[rows]
                right = code_means(right, pd.factorize(self.samples[rows])[0])
                limits = binomtest(round(right.sum()), len(right)).proportion_ci()
                rates[name] = {"samples": len(right), "share": right.mean(), **limits._asdict()}
        return pd.DataFrame(rates).T

    @property
    def too_strict(self) -> bool:
        """Whether it clearly rejects more genuine samples than `alpha`."""
        return bool(self.rates["high"].get("sensitivity", 1) < 1 - self.model.alpha)


def answers(run: IdentityRun) -> list[str]:
    """What the validation found, in a sentence or two."""
    aim = f" The aim is {100 * (1 - run.model.alpha):g}%."
    forms = {"sensitivity": ("accepts", "genuine", aim), "specificity": ("rejects", "foreign", "")}
    lines = []
    for name, (count, share, low, high) in run.rates.iterrows():
        does, kind, rest = forms[str(name)]
        lines.append(
            f"It {does} {share:.1%} of {count:.0f} {kind} samples ({name}; 95% interval {low:.0%} "
            f"to {high:.0%}), by {run.scheme}.{rest}"
        )
    return lines


def cautions(run: IdentityRun) -> list[str]:
    """What limits those figures."""
    lines = [*run.model.cautions_, *confusions(run.confusion, run.model.alpha)]
    if run.too_strict:
        lines.insert(
            0,
            "It rejects more genuine samples than it should. Add such samples, and name their "
            "batches with --groups.",
        )
    if "specificity" not in run.rates.index and len(run.model.classes_) == 1:
        lines.append("No foreign sample was tested, so nothing shows what it would reject.")
    return lines


def needs(run: IdentityRun) -> str:
    """What the model reads."""
    bands = run.model.bands_
    where = f"from {format_point(bands['start'].min())} to {format_point(bands['end'].max())}"
    if run.model.max_points is not None:
        where = f"at {list_some(bands['point'].tolist(), 12)}"
    return f"It reads {len(bands)} band(s) {where}. Pretreatments: {run.model.pretreatment_}."


def _charts(run: IdentityRun) -> Iterator[tuple[str, Chart]]:
    yield _ACCEPTANCE, acceptance_chart(run.held_out, run.decisions["class"].to_numpy(str))
    rejected, lines = ~run.held_out["accepted"].to_numpy(), []
    for label, rows, colour in (
        ("genuine", run.codes >= 0, INK),
        ("foreign", run.codes < 0, ACCENT),
    ):
        if (rejected & rows).any():
            parts = run.model.contributions(run.spectra[rejected & rows])
            shares = 100 * parts.div(parts.sum(axis=1), axis=0).mean().to_numpy()
            lines.append(Line(*with_gaps(run.model.points_, shares), colour, label, dotted=True))
    if lines:
        scale = ChartAxis("share of the distance (%)", low=0)
        yield _CONTRIBUTIONS, Chart(axis_scale(run.model.layout_, run.model), scale, lines)


def _accuracy(run: IdentityRun) -> Iterator[Block]:
    yield figures(_charts(run))
    shares = run.confusion if len(run.model.classes_) > 1 else run.confusion.iloc[:, :1]
    shown = shares.map("{:.0%}".format, na_action="ignore").add_prefix("accepted by ").reset_index()
    shades = np.c_[np.zeros(len(shares)), shares.fillna(0)]
    yield table("Scans that each class accepts", shown, shades)


def _samples(run: IdentityRun) -> Iterator[Block]:
    wrong = run.decisions[~run.decisions["right"]]
    yield text("Genuine scans that their class rejects, and foreign ones that pass.", "quiet")
    yield text("" if len(wrong) else "None.")
    yield table("Wrong decisions", wrong[["sample", "class", "prediction", "pvalue", "reason"]])


def render_identity(run: IdentityRun) -> str:
    """The page."""
    verdict = [*(text(line, "strong") for line in answers(run)), items(cautions(run))]
    bands = run.model.bands_ if run.model.max_points is not None else run.model.bands_[:0]
    rows = [(why, len(names), listed(names)) for why, names in run.left_out.items() if names]
    left_out = table("Rows left out", pd.DataFrame(rows, columns=["why", "rows", "samples"]))
    look = "bad" if run.too_strict else "" if cautions(run) else "good"
    sections = [
        Section("verdict", "Can I use this model?", verdict, look),
        Section("accuracy", "What does it accept?", _accuracy(run)),
        Section("needs", "What does it need?", [text(needs(run)), table("Bands", bands)]),
        Section("samples", "Which samples need a look?", _samples(run)),
        Section(
            "record", "Record of the input", [*source_blocks(run.notes, run.settings), left_out]
        ),
    ]
    subtitle = f"Identity report: {list_some(run.model.classes_)}"
    return render_page(f"Identity from {run.source}", subtitle, sections)
