"""Writing any input as a clean CSV or NetCDF file."""

from collections.abc import Callable, Sequence
from pathlib import Path

from fdsel.io.export import spectra_csv, spectra_netcdf
from fdsel.io.read import read_spectra
from fdsel.io.sources import Files, paths_of
from fdsel.io.spectra import Spectra
from fdsel.io.write import Content, real_path
from fdsel.workflow.inputs import ReadKeywords, with_every_curve
from fdsel.workflow.outputs import OutputFile

WRITERS: dict[str, Callable[[Spectra], Content]] = {".csv": spectra_csv, ".nc": spectra_netcdf}


def convert_file(
    files: Files, out: Path, reading: ReadKeywords, drop: Sequence[str] = (), force: bool = False
) -> Spectra:
    """What was written to `out`, whose name ends in one of `WRITERS`."""
    writer, sources = WRITERS[out.suffix.lower()], paths_of(files)
    inputs, made_of = [*sources, reading.get("reference")], [str(real_path(x)) for x in sources]
    output = OutputFile(out, "convert", made_of, inputs, force, "name")
    output.check()
    for source in sources:
        if source.is_dir() and real_path(out).parent.samefile(source):
            raise ValueError(
                f"In {source}, {out.name} would be read as one more scan. Put it elsewhere."
            )
    spectra = read_spectra(files, **with_every_curve(reading), drop=drop)
    stated = dict.fromkeys(unit for x in spectra.frames.values() for unit in x.attrs.values())
    if writer is spectra_csv and (units := ", ".join(stated)):
        lost = f"CSV has no place for the units ({units}); NetCDF (.nc) keeps them."
        spectra.notes = (*spectra.notes, lost)
    output.write(writer(spectra))
    return spectra
