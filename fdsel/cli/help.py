"""A command's options in its help, grouped by task."""

import click

from fdsel.cli.options import READING_FLAGS

# A flag that is listed nowhere stands under the last heading.
_GROUPS = {
    "What to predict": "target task method like freeze",
    "Samples and study design": "drop leave-out keep-all fill groups time replicates series "
    "weights class-weight",
    "Pretreatment and points": "pretreatment derivative range exclude points max-points model "
    "n-components components min-dcor alpha",
    "A filter instrument": "filter-instrument bandwidth include noise catalogue",
    "Forward selection": "covariate all-covariates period always family",
    "Identity": "genuine foreign",
    "Validation": "test test-sheet test-signal test-target folds repeats by",
    "Acceptance criteria": "max-error max-bias lab-error max-error-ratio slope-range min-recall",
    "Reading the files": " ".join(flag.partition("/")[0] for flag in READING_FLAGS),
    "Output and running": "",
}


class GroupedCommand(click.Command):
    """One with too many options for a flat list."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Each group under its heading."""
        records = {
            option.opts[-1].removeprefix("--"): record
            for option in self.get_params(ctx)
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx))
        }
        for heading, flags in _GROUPS.items():
            if rows := [records.pop(x) for x in flags.split() or [*records] if x in records]:
                with formatter.section(heading):
                    formatter.write_dl(rows)
