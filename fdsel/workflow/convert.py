"""Writing any input as a clean CSV or NetCDF file."""

from collections.abc import Callable, Sequence
from pathlib import Path

from fdsel.io.export import spectra_csv, spectra_netcdf
from fdsel.io.read import read_spectra
from fdsel.io.spectra import Spectra
from fdsel.io.write import Content, real_path
from fdsel.workflow.inputs import Reading
from fdsel.workflow.outputs import OutputFile

WRITERS: dict[str, Callable[[Spectra], Content]] = {".csv": spectra_csv, ".nc": spectra_netcdf}


def convert_file(
    source: Path, out: Path, reading: Reading, drop: Sequence[str] = (), force: bool = False
) -> Spectra:
    """What was written to `out`, whose name ends in one of `WRITERS`."""
    writer, inputs = WRITERS[out.suffix.lower()], [source, reading.get("reference")]
    output = OutputFile(out, "convert", [str(real_path(source))], inputs, force, "name")
    output.check()
    if source.is_dir() and real_path(out).parent.samefile(source):
        raise ValueError(
            f"In {source}, {out.name} would be read as one more scan. Put it elsewhere."
        )
    spectra = read_spectra(source, **reading, drop=drop)
    if writer is spectra_csv and (units := ", ".join(spectra.frame.attrs.values())):
        lost = f"CSV has no place for the units ({units}); NetCDF (.nc) keeps them."
        spectra.notes = (*spectra.notes, lost)
    output.write(writer(spectra))
    return spectra
