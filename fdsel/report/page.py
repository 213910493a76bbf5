"""A run as one HTML page, in the order of a reader's questions."""

from fdsel.report.accuracy import accuracy_blocks, verdict_blocks
from fdsel.report.blocks import Section, render_page
from fdsel.report.needs import needs_blocks
from fdsel.report.record import record_blocks
from fdsel.report.run import Run
from fdsel.report.samples import samples_blocks
from fdsel.report.spectra import spectra_blocks
from fdsel.report.tuning import tuning_blocks
from fdsel.report.words import usable

_MOST_IN_TITLE = 60  # characters


def render_report(run: Run) -> str:
    """The page."""
    look = "good" if all(map(usable, run.results.values())) else "bad"
    sections = [
        Section("verdict", "Can I use this model?", verdict_blocks(run), look),
        Section("accuracy", "How well does it predict?", accuracy_blocks(run)),
        Section("needs", "What does it need?", needs_blocks(run)),
        Section("spectra", "What do the spectra show?", spectra_blocks(run)),
        Section("samples", "Which samples need a look?", samples_blocks(run)),
        Section("tuning", "How was it chosen?", tuning_blocks(run)),
        Section("record", "Record of the input", record_blocks(run)),
    ]
    targets = ", ".join(run.results)
    if len(targets) > _MOST_IN_TITLE and len(run.results) > 1:
        targets = f"{len(run.results)} responses"
    scans, channels = run.spectra.shape
    each = f"{len(run.curves)} curves each" if len(run.curves) > 1 else f"{channels} channels"
    subtitle = f"Calibration report of {run.settings['Date']}: {scans} scans of {each}"
    return render_page(f"{targets} from {run.source}", subtitle, sections)
