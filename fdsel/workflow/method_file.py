"""The method file: what a fit was asked, and what it chose, under the names of the options."""

import tomllib
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from sklearn.base import BaseEstimator

from fdsel.io.sources import Files, paths_of
from fdsel.report.run import Run
from fdsel.workflow.provenance import checksums
from fdsel.workflow.request import Request

Options = dict[str, Any]
_HEADER = """\
# fdsel fit DATA --like FILE repeats [options], and on the same data also [data].
# With --freeze it keeps the [choices] too.

"""
# Other data have other samples, so these would be wrong for them.
_OF_THE_DATA = ("test", "reference", "leave-out")


class Method(NamedTuple):
    """The file's tables. `data` also holds the `sha256` of each file that was fitted."""

    options: Options
    data: Options
    choices: Options


def digests(data: Files) -> list[str]:
    """By which the same data are known again."""
    return list(checksums(paths_of(data)).values())


def forward_choices(step: BaseEstimator) -> Options:
    """The options that would pin a forward selection."""
    names = [*map(str, step.selected_)]
    return {"always": names, "max-points": len(names)} if names else {}


def _choices_of(run: Run) -> Options:
    """Of one model, as the options that would pin them."""
    step = run.chooser
    if run.method == "pls":
        return {"pretreatment": step.pretreatment_, "n-components": step.n_components_}
    if run.method == "forward":
        return forward_choices(step)
    if run.bands is not None:
        names = run.bands.get("name", [""] * len(run.bands))
        bands = zip(names, run.bands["center"].tolist(), run.bands["width"].tolist(), strict=True)
        include = [name or f"{center}:{width}" for name, center, width in bands]
        return {"include": include, "max-points": len(include), "model": step.model_type_}
    if run.whole_spectrum or not hasattr(step, "points_"):
        return {}
    points = step.points_.tolist()
    if run.method == "lmdc":
        return {"points": points, "model": step.model_type_} if points else {}
    if run.method != "cv":
        return {"points": points}
    return {"pretreatment": step.pretreatment_, "points": points, "model": step.model_type_}


def choices_in(run: Run) -> Options:
    """Where several responses differ, by their names. They cannot each have their own `model`."""
    each, choices = {part.y.columns[0]: _choices_of(part) for part in run.parts}, {}
    for name, first in next(iter(each.values())).items():
        values = {target: chosen.get(name) for target, chosen in each.items()}
        if all(value == first for value in values.values()):
            choices[name] = first
        elif name != "model" and None not in values.values():
            choices[name] = values
    return choices


def method_text(request: Request, choices: Options) -> str:
    """The file of a run that made these `choices`. The request's method is settled."""
    options = request.options
    local = {name: value for name, value in options.items() if name.startswith(_OF_THE_DATA)}
    method = Method(
        {"method": request.method} | {name: x for name, x in options.items() if name not in local},
        {"sha256": digests(request.data)} | local,
        choices,
    )
    return _HEADER + tomlkit.dumps(method._asdict())


def read_method(path: Path) -> Method:
    """A table that is absent is empty."""
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ValueError(
            f"{path} is not TOML ({error}). Give the method.toml that fdsel fit wrote."
        ) from error
    for name, table in tables.items():
        if name not in Method._fields or not isinstance(table, dict):
            raise ValueError(f"{path}: {name!r} must stand under [options], [data] or [choices].")
    return Method(*(tables.get(name, {}) for name in Method._fields))
