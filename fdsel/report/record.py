"""What went in, and how to get the same again."""

import platform
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module

import pandas as pd

import fdsel
from fdsel.report.blocks import Block, code, facts, heading, items, table
from fdsel.report.run import Run
from fdsel.report.words import listed

_LIBRARIES = {x: x for x in ("numpy", "scipy", "numba", "pandas")} | {"sklearn": "scikit-learn"}


def source_blocks(notes: Sequence[str], settings: Mapping[str, str]) -> Iterator[Block]:
    """What the reader of the files noted; the settings; and the versions."""
    versions = [f"fdsel {fdsel.__version__}", f"Python {platform.python_version()}"]
    versions += [f"{name} {import_module(x).__version__}" for x, name in _LIBRARIES.items()]
    yield items(notes)
    yield facts({**settings, "Versions": ", ".join(versions)})


def _left_out(run: Run) -> pd.DataFrame:
    reasons, y = dict(run.left_out), run.y
    for target in y:
        reasons[f"no reference for {target}; used for the others"] = [*y.index[y[target].isna()]]
    for target, outliers in run.set_aside.items():
        for row, reason in zip(*outliers, strict=True):
            reasons.setdefault(f"not fitted for {target}: {reason}", []).append(y.index[row])
    rows = [(why, len(names), listed(names)) for why, names in reasons.items() if names]
    return pd.DataFrame(rows, columns=["why", "rows", "samples"])


def record_blocks(run: Run) -> Iterator[Block]:
    """The files, the design, the command and the versions; the rows left out; and the method."""
    design = {"Study design": run.first.design.describe(), "Validation": run.first.scheme}
    if len(run.parts) > 1:
        del design["Study design"]
        design |= {
            f"Study design of {x}": result.design.describe() for x, result in run.results.items()
        }
    yield from source_blocks(run.notes, run.settings | design)
    if len(left_out := _left_out(run)):
        yield heading("Rows left out")
        yield table("Rows left out", left_out)
    if run.method_file:
        yield heading("The method")
        yield code(run.method_file)
