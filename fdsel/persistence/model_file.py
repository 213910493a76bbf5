"""One versioned JSON file per model."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fdsel.io.write import write_files
from fdsel.persistence.document import FORMAT, FORMAT_VERSION, assemble, checksum, top_node
from fdsel.persistence.format2 import from_format_2
from fdsel.persistence.recipe_format import read_recipe
from fdsel.persistence.values import Json
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.requirements import require

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

MODEL = "model.json"
_MOST_BYTES = 2**28
_REMEDY = "Copy it again from its source, or fit and save the model again."


def model_text(model: "BaseEstimator") -> str:
    """The file's content."""
    from fdsel.persistence.summary import build, describe

    if not hasattr(model, "get_params") or isinstance(model, type):
        raise TypeError(f"Expected a fitted estimator, as in save(model, path); got {model!r:.60}.")
    lines = (
        f'"{key}": {json.dumps(value, allow_nan=False, separators=(",", ":"))}'
        for key, value in assemble(describe(model)).items()
    )
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    if len(text) > _MOST_BYTES:
        raise ValueError(
            f"The model needs more than {_MOST_BYTES // 2**20} MiB. Save it with joblib."
        )
    try:  # now, while the fitted model still exists
        build(top_node(json.loads(text)))
    except ValueError as error:
        raise ValueError(
            f"The model's file would not open: {error}. Save it with joblib."
        ) from error
    return text


@contextmanager
def _distrusting(path: Path) -> Iterator[None]:
    """Whatever a damaged file sets off becomes one clear error."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        MemoryError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is damaged or was edited: {cause!s:.300}. {_REMEDY}") from error


def read_document(path: Path) -> Json:
    """The file's content in the current format, with its checksum verified."""
    with path.open("rb") as file:
        content = b"" if path.stat().st_size > _MOST_BYTES else file.read(_MOST_BYTES + 1)
    if max(path.stat().st_size, len(content)) > _MOST_BYTES:
        raise ValueError(f"{path} is over {_MOST_BYTES // 2**20} MiB, the limit for a model file.")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path} is not valid JSON, so it is truncated or not a model file ({error}). {_REMEDY}"
        ) from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} is not an fdsel model file. Use one from `save` or `fdsel fit`.")
    version = document.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, which is newer than this fdsel can read "
            f"({FORMAT_VERSION}). Upgrade fdsel."
        )
    with _distrusting(path):
        if version == 1:
            from fdsel.persistence.format1 import from_format_1

            return from_format_1(document)
        require(version in (2, FORMAT_VERSION), f"unknown format version {version!r:.40}")
        sound = document["sha256"] == checksum(document["recipe"], document["summary"])
        require(sound, "its content does not match its checksum")
        return from_format_2(document) if version == 2 else document


def load_recipe(path: Path) -> Recipe | None:
    """The recipe alone, which needs no estimator; None if the model is more than one."""
    document = read_document(path)
    with _distrusting(path):
        return None if document["recipe"] is None else read_recipe(document["recipe"])


def save(model: "BaseEstimator", path: str | os.PathLike[str]) -> None:
    """Write a fitted fdsel estimator, or a pipeline of them, as one JSON file.

    The write is atomic. An estimator from another library is refused with a `TypeError`.
    """
    text = model_text(model)
    write_files({Path(path): text})


def model_path(path: str | os.PathLike[str]) -> Path:
    """A fit's folder stands for its model."""
    return Path(path, MODEL) if Path(path).is_dir() else Path(path)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model written by `save` or `fdsel fit`. No code from the file is run.

    `path` is the file, or the folder of a fit. A pipeline comes back as an `fdsel.Pipeline`.
    """
    from fdsel.persistence.summary import build

    document = read_document(path := model_path(path))
    with _distrusting(path):
        model = build(top_node(document))
        require(not isinstance(model, str), "it holds no estimator")
    return model
