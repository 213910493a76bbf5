"""What `fdsel fit --method identity` adds to the command, and what it prints."""

from typing import TYPE_CHECKING

import click

from fdsel.cli.console import json_text, remark
from fdsel.cli.options import Command, named_files

if TYPE_CHECKING:
    from fdsel.workflow.request import Request


def knows_foreign(command: Command) -> Command:
    """Adds the two ways to give samples that belong to no class."""
    foreign = click.option(
        "--foreign",
        type=click.Path(),
        multiple=True,
        callback=named_files,
        help="Spectra that must be rejected. They choose the region, and test it (identity).",
    )
    genuine = click.option(
        "--genuine",
        multiple=True,
        metavar="CLASS",
        help="Model only this class, and take the others as foreign (identity). Can be repeated.",
    )
    return genuine(foreign(command))


def run_identity(request: "Request", as_json: bool) -> None:
    """Fit, write the files, and print the report's answers."""
    from fdsel.report.identity import answers, cautions, needs
    from fdsel.workflow.identity import fit_identity_file

    run, paths = fit_identity_file(request, remark)
    if not as_json:
        lines = [*answers(run), *(f"Caution: {line}" for line in cautions(run)), needs(run)]
        click.echo("\n".join(["", *lines, "", f"Wrote {', '.join(map(str, paths))}"]))
        return
    confusion = run.confusion.rename(index=str, columns=str)
    result = {
        "method": "identity",
        "classes": run.model.classes_.tolist(),
        "design": run.settings["Study design"],
        "points": run.model.bands_.to_dict("records"),
        "validation": {"scheme": run.scheme, **run.rates.to_dict("index")},
        "accepted": {label: row.to_dict() for label, row in confusion.iterrows()},
        "cautions": cautions(run),
        "notes": run.notes,
        "files": paths,
    }
    click.echo(json_text(result))
