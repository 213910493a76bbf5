"""A run as one HTML page."""

import platform
from importlib.metadata import version
from importlib.resources import files

import jinja2
import pandas as pd

import fdsel
from fdsel.curves.labels import format_point
from fdsel.report import words
from fdsel.report.figures import effect_pictures, main_pictures
from fdsel.report.run import Run

_MOST_ROWS = 200
_LONGEST_EQUATION = 2000  # characters
_LIBRARIES = ("numpy", "scipy", "numba", "pandas", "scikit-learn")


def _cell(column: str, value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return format_point(value) if column in ("point", "start", "end") else f"{value:.4g}"
    return str(value)


def as_table(table: pd.DataFrame) -> dict[str, object]:
    shown = table.head(_MOST_ROWS).dropna(axis=1, how="all").astype(object)
    return {
        "head": [str(name).replace("_", " ") for name in shown.columns],
        "rows": [list(map(_cell, shown.columns, row)) for row in shown.to_numpy()],
        "more": len(table) - len(shown),
    }


def _figures_of_merit(run: Run) -> pd.DataFrame:
    rows = [
        {"response": target, "model": name}
        | {key.upper(): x for key, x in figures.items() if key != "rmse"}
        for target, result in run.results.items()
        for name, figures in (
            ("this model", result.metrics),
            ("tuned PLS", result.pls),
            (result.guess, result.baseline),
        )
        if figures
    ]
    return pd.DataFrame(rows)


def _short_equation(run: Run) -> str:
    text = run.model.equation() if hasattr(run.model, "coef_") else ""
    return text if len(text) <= _LONGEST_EQUATION else ""


def render_report(run: Run) -> str:
    """The page. It needs no other file and runs no script."""
    source = (files("fdsel.report") / "report.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    versions = [f"fdsel {fdsel.__version__}", f"Python {platform.python_version()}"]
    versions += [f"{name} {version(name)}" for name in _LIBRARIES]
    return template.render(
        run=run,
        choice=words.choice(run),
        outcomes=[
            (headline, words.details(result), result.verdict)
            for headline, result in zip(words.headlines(run), run.results.values(), strict=True)
        ],
        useful=all(result.useful for result in run.results.values()),
        cautions=words.cautions(run),
        method=words.method_lines(run),
        merit=as_table(_figures_of_merit(run)),
        pictures=main_pictures(run),
        effects=effect_pictures(run),
        points=as_table(run.points),
        how_many=words.how_many(run),
        frontier=None if run.frontier is None else as_table(run.frontier),
        equation=_short_equation(run),
        steps=as_table(run.steps),
        flagged=as_table(words.flagged_samples(run)),
        settings=run.settings | {"Versions": ", ".join(versions)},
    )
