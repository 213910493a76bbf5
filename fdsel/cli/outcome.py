"""What `fdsel fit` prints."""

from pathlib import Path

import pandas as pd

from fdsel.cli.console import json_text
from fdsel.curves.labels import format_point
from fdsel.report import words
from fdsel.report.run import Run
from fdsel.validation.outcome import Evaluation

_FIELDS = ("scheme", "metrics", "pls", "difference", "verdict")
_AGAINST_GUESS = ("useful", "pls_useful", "guess", "baseline")


def _validation(result: Evaluation) -> dict[str, object]:
    fields = {name: getattr(result, name) for name in (*_FIELDS, *_AGAINST_GUESS)}
    return fields | {"recall": None if result.recall is None else result.recall.to_dict()}


def _bands(table: pd.DataFrame) -> str:
    formats = {"center": format_point, "loss": "{:.3g}".format}
    return str(table.to_string(index=False, formatters=formats))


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
            "cautions": words.cautions(run),
            "notes": run.notes,
            "files": paths,
        }
    )


def as_text(run: Run, paths: list[Path]) -> str:
    """For people."""
    several = len(run.results) > 1
    model = words.method_lines(run)
    if run.method == "sdr":
        model.append(words.choice(run))
    parts = [
        "\n".join(words.headlines(run)),
        "\n".join(model),
        "" if run.bands is None else _bands(run.bands),
        words.how_many(run),
        *(
            f"{target}\n{result}" if several else result.summary()
            for target, result in run.results.items()
        ),
        "\n".join(f"Caution: {line}" for line in words.cautions(run)),
        f"Wrote {', '.join(map(str, paths))}",
    ]
    return "\n" + "\n\n".join(filter(None, parts))
