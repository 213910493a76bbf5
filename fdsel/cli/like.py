"""Between a command's options and a method file. The keys are the command's own flags."""

from itertools import cycle
from pathlib import Path
from typing import Any

import click

from fdsel.cli.console import remark
from fdsel.cli.options import named_files

# Where a fit runs and writes is no part of its method, and no file should decide it.
_OF_THE_RUN = ("like", "out", "force", "scheduler", "as_json")
_DEFAULTS = (click.core.ParameterSource.DEFAULT, click.core.ParameterSource.DEFAULT_MAP)
_METHOD = "fdsel.method"


def _flags(context: click.Context) -> dict[str, click.Option]:
    options = (x for x in context.command.params if isinstance(x, click.Option))
    return {x.opts[0].removeprefix("--"): x for x in options if x.name not in _OF_THE_RUN}


def _option(context: click.Context, flag: str) -> click.Option:
    from fdsel.curves.labels import near_matches

    if flag not in (flags := _flags(context)):
        hint = near_matches(flag, list(flags), "options")
        raise click.BadParameter(f"a method has no option {flag!r}. {hint}", param_hint="--like")
    return flags[flag]


def _as_typed(option: click.Option, value: Any) -> Any:
    """As the command line would give it, so that it is checked in the same way."""

    def texts(item: Any) -> Any:
        if not isinstance(item, list):
            return item if option.is_flag else str(item)
        return [*map(str, item)] if option.nargs > 1 else ",".join(map(str, item))

    if option.multiple:
        return [*map(texts, value if isinstance(value, list) else [value])]
    return texts(value)


def _converted(context: click.Context, option: click.Option, value: Any) -> Any:
    return option.process_value(context, _as_typed(option, value))


def _as_written(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [*map(_as_written, value)]
    return str(value) if isinstance(value, Path) else value


def read_like(context: click.Context, _: click.Parameter, path: Path | None) -> Path | None:
    """Makes the file's options the defaults. A fit's folder stands for its method file."""
    if path is None:
        return None
    from fdsel.workflow.method_file import read_method
    from fdsel.workflow.outputs import METHOD

    path = path / METHOD if path.is_dir() else path
    method = context.meta[_METHOD] = read_method(path)
    options = [(_option(context, flag), value) for flag, value in method.options.items()]
    context.default_map = {str(x.name): _as_typed(x, value) for x, value in options}
    return path


def _untyped(context: click.Context, table: dict[str, Any]) -> list[tuple[click.Option, Any]]:
    """The command line goes before the file."""
    options = [(_option(context, flag), value) for flag, value in table.items()]
    return [x for x in options if context.get_parameter_source(str(x[0].name)) in _DEFAULTS]


def limits_by_target(context: click.Context) -> dict[str, Any]:
    """The file's limits for each target, in the order of the targets that were typed."""
    from fdsel.workflow.request import BY_TARGET

    if _METHOD not in context.meta:
        return {}
    given, limits = context.meta[_METHOD].options.get("target", []), {}
    before, now = [given] if isinstance(given, str) else given, [*context.params["targets"]]
    for name in BY_TARGET:
        typed = context.get_parameter_source(name) not in _DEFAULTS
        if (values := context.params[name]) and not typed and now != before:
            stated, flag = dict(zip(before, cycle(values))), name.replace("_", "-")
            if other := [target for target in now if target not in stated]:
                raise click.UsageError(f"The method has no --{flag} for {other[0]!r}. Type one.")
            limits[name] = tuple(stated[target] for target in now)
    return limits


def data_options(context: click.Context) -> dict[str, Any]:
    """The file's options for its own samples, if DATA is the same."""
    from fdsel.workflow.method_file import digests

    if _METHOD not in context.meta:
        return {}
    table = dict(context.meta[_METHOD].data)
    same = table.pop("sha256", None) == digests(context.params["data"])
    options = _untyped(context, table)
    if options and not same:
        flags = ", ".join(option.opts[0] for option, _ in options)
        remark(f"These are not the method's own data, so it is repeated without its {flags}.")
    return {str(x.name): _converted(context, x, value) for x, value in options if same}


def _of_lone_target(choices: dict[str, Any], targets: tuple[str, ...]) -> dict[str, Any]:
    """A model of one response does not know its name, so it gets its entry of each table."""
    if len(targets) != 1:
        return choices
    tables = {flag: table for flag, table in choices.items() if isinstance(table, dict)}
    if any(targets[0] not in table for table in tables.values()):
        raise click.UsageError(f"The method holds no choices for {targets[0]!r}. Pass --no-freeze.")
    return choices | {flag: table[targets[0]] for flag, table in tables.items()}


def frozen_options(context: click.Context) -> dict[str, Any]:
    """With --freeze, the file's choices. A table gives one for each target."""
    from fdsel.workflow.request import applies

    if not context.params["freeze"]:
        return {}
    if _METHOD not in context.meta:
        raise click.UsageError("--freeze needs --like FILE.")
    choices, method = context.meta[_METHOD].choices, context.params["method"] or "cv"
    if not choices or not all(applies(str(_option(context, x).name), method) for x in choices):
        raise click.UsageError(
            f"{context.params['like']} holds no choices that --method {method} can keep. Pass "
            "--no-freeze to choose anew."
        )
    return {
        str(x.name): value if isinstance(value, dict) else _converted(context, x, value)
        for x, value in _untyped(context, _of_lone_target(choices, context.params["targets"]))
    }


def recorded(context: click.Context, values: dict[str, Any]) -> dict[str, Any]:
    """Every option that has one of these `values`, by its flag."""
    table = {}
    for flag, option in _flags(context).items():
        value = values[str(option.name)]
        if value in (None, ()) or (value is False and not option.secondary_opts):
            continue
        if option.callback is named_files:
            files = value if isinstance(value, list) else [(None, value)]
            value = [f"{name}={path}" if name else path for name, path in files]
        table[flag] = _as_written(value)
    return table
