"""What `fdsel fit` prints."""

from pathlib import Path

import pandas as pd

from fdsel.cli.console import json_text
from fdsel.curves.labels import list_some
from fdsel.report import words
from fdsel.report.accuracy import criteria_table, merit, overview
from fdsel.report.blocks import cell
from fdsel.report.curve import CurveRun
from fdsel.report.run import Run
from fdsel.report.samples import flagged_samples
from fdsel.validation.outcome import Evaluation

_FIELDS = (
    "scheme",
    "metrics",
    "pls",
    "difference",
    "verdict",
    "systematic",
    "accepted",
    "detection_limit",
)
_AGAINST_GUESS = ("useful", "pls_useful", "ahead", "guess", "baseline")


def _validation(result: Evaluation) -> dict[str, object]:
    fields = {name: getattr(result, name) for name in (*_FIELDS, *_AGAINST_GUESS)}
    fields["criteria"] = result.criteria.to_dict("records")
    return fields | {"recall": None if result.recall is None else result.recall.to_dict()}


def _table(table: pd.DataFrame) -> str:
    texts = table.astype(object).apply(lambda column: column.map(lambda x: cell(x, column.name)))
    with pd.option_context("display.unicode.east_asian_width", True):
        return str(texts.to_string(index=False))


def _lines(*lines: str) -> str:
    return "\n".join(filter(None, lines))


def as_json(run: Run, paths: list[Path]) -> str:
    """For other programs."""
    return json_text(
        {
            "method": run.method,
            "task": "regression" if run.first.confusion is None else "classification",
            "samples": len(run.y),
            "design": run.first.design.describe(),
            "model": words.method_lines(run),
            "points": run.points.to_dict("records"),
            "channels": run.channels,
            "frontier": None if run.frontier is None else run.frontier.to_dict("records"),
            "validation": {target: _validation(result) for target, result in run.results.items()},
            "validation_by_column": {
                column: {target: _validation(result) for target, result in results.items()}
                for column, results in run.by_column.items()
            },
            "cautions": words.cautions(run),
            "notes": run.notes,
            "files": paths,
        }
    )


def _cautions(run: Run) -> list[str]:
    return [f"Caution: {line}" for line in words.cautions(run)]


def _criteria(run: Run) -> str:
    return _table(table) if len(table := criteria_table(run)) else ""


def _one_response(run: Run) -> list[str]:
    result, target = run.first, run.y.columns[0]
    figures = merit(result).rename(index=str.upper).T
    figures.index = ["model", *(["PLS"] if result.pls else []), "guess"]
    key = f"SLOPE is that of the references on the predictions. {words.detection(result)}".strip()
    recall = key if result.recall is None else words.details(result)
    return [
        _lines(words.answer(run), words.headline(target, result), *_cautions(run)),
        _criteria(run),
        _lines(_table(figures.reset_index(names="")), recall, result.verdict if result.pls else ""),
        _lines(words.cost(run), words.choice(run), words.pretreatment(run), words.how_many(run)),
        "" if run.bands is None else _table(run.bands),
    ]


def _several_responses(run: Run) -> list[str]:
    shared = len(run.parts) == 1 or run.bands is not None
    return [
        _lines(words.answer(run), *_cautions(run)),
        _criteria(run),
        _lines(f"Errors on held-out samples, by {run.first.scheme}:", _table(overview(run))),
        _lines(words.total_cost(run), words.choice(run) if shared else ""),
    ]


def _to_look_at(run: Run) -> str:
    names = flagged_samples(run)["sample"].tolist()
    return f"Samples to look at: {list_some(names)}." if names else ""


def as_text(run: Run, paths: list[Path]) -> str:
    """For people: the report's answers, in its order."""
    parts = [
        *(_several_responses(run) if len(run.results) > 1 else _one_response(run)),
        _to_look_at(run),
        f"Wrote {', '.join(map(str, paths))}",
    ]
    return "\n" + "\n\n".join(filter(None, parts))


def of_curve(run: CurveRun, paths: list[Path], for_programs: bool) -> str:
    """Where the target is a curve."""
    if not for_programs:
        terms = _table(run.terms) if len(run.terms) else ""
        parts = [_lines(*run.answers), terms, f"Wrote {', '.join(map(str, paths))}"]
        return "\n" + "\n\n".join(filter(None, parts))
    fields = ("scheme", "metrics", "baseline", "difference", "verdict", "useful")
    return json_text(
        {
            "method": "forward",
            "task": "curve",
            "samples": len(run.y),
            "design": run.result.design.describe(),
            "points": run.terms.to_dict("records"),
            "validation": {run.target: {name: getattr(run.result, name) for name in fields}},
            "notes": run.notes,
            "files": paths,
        }
    )
