"""The samples that the user leaves out by name."""

from collections.abc import Sequence

from fdsel.curves.labels import list_some, near_matches
from fdsel.workflow.inputs import Dataset


def leave_out_named(entries: Sequence[str], data: Dataset) -> list[str]:
    """Drop every scan of each NAME or NAME=REASON. Gives the names that the data lack."""
    known, reasons, absent = set(data.spectra.index.astype(str)), dict[str, list[str]](), []
    for entry in entries:
        name, _, reason = (entry, "", "") if entry in known else entry.partition("=")
        if (name := name.strip()) in known:
            reasons.setdefault(reason.strip() or "no reason given", []).append(name)
        else:
            absent.append(name)
    for reason, names in reasons.items():
        meant = data.spectra.index.astype(str).isin(names)
        data.note(
            f"Left out {meant.sum()} row(s) of {data.path.name}, {list_some(names)}: {reason}."
        )
        data.keep(~meant, f"left out by name ({reason})")
    return absent


def refuse_absent(names: Sequence[str], data: Dataset) -> None:
    """A mistyped name would leave its sample in."""
    if names:
        hint = near_matches(names[0], data.spectra.index.unique().tolist(), "samples")
        raise ValueError(f"--leave-out names {names[0]!r}, which is no sample of the data. {hint}")
