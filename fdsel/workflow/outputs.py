"""Where results go."""

import itertools
import re
from collections.abc import Iterable
from pathlib import Path


def protect(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse to write over anything that is being read."""
    for out, source in itertools.product(filter(None, outputs), filter(None, inputs)):
        if out.exists() and (out.samefile(source) or out.resolve().parent.samefile(source)):
            raise ValueError(f"Writing {out} would replace an input. Choose another --out.")


def new_folder(targets: Iterable[str]) -> Path:
    """A name that no earlier result has."""
    stem = re.sub(r"\W+", "-", "-".join(["fdsel", *targets]))[:60].strip("-")
    names = (Path(stem if k == 1 else f"{stem}-{k}") for k in itertools.count(1))
    return next(path for path in names if not path.exists())
