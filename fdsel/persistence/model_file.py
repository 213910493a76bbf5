"""One versioned JSON file per model."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator

import fdsel
from fdsel.io.write import write_files
from fdsel.persistence.codec import decode, encode

FORMAT, FORMAT_VERSION = "fdsel model", 1
_MOST_BYTES = 2**28


def _checksum(document: dict[str, Any]) -> str:
    content = json.dumps([document["model"], document["context"]], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()


def _steps(model: Any) -> list[Any]:
    if not hasattr(model, "steps"):
        return [model]
    return [s for _, step in model.steps if step not in (None, "passthrough") for s in _steps(step)]


def _about(steps: list[Any]) -> dict[str, Any]:
    """For people and other programs. Loading ignores it."""
    about: dict[str, Any] = {"steps": [type(step).__name__ for step in steps]}
    if hasattr(steps[0], "layout_"):
        about["axis"] = steps[0].layout_.describe()
    for step in steps:
        for name in ("pretreatment_", "model_type_", "points_"):
            if (value := getattr(step, name, None)) is not None:
                about[name[:-1]] = value if isinstance(value, str) else value.tolist()
    return about


def model_text(model: Any, context: dict[str, Any] | None = None) -> str:
    """The file's content. `context` is what the command line needs besides the model."""
    if not isinstance(model, BaseEstimator):
        raise TypeError(f"Expected a fitted estimator, as in save(model, path); got {model!r:.60}.")
    encoded, steps = encode(model), _steps(model)
    for step in steps or [model]:
        if "n_features_in_" not in vars(step):
            raise ValueError(f"This {type(step).__name__} is not fitted yet. Call fit first.")
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": f"fdsel {fdsel.__version__}",
        "about": _about(steps),
        "context": encode(context or {}),
        "model": encoded,
    }
    document["sha256"] = _checksum(document)
    lines = (f'"{key}": {json.dumps(value, allow_nan=False)}' for key, value in document.items())
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    if len(text) > _MOST_BYTES:
        raise ValueError(
            f"The model needs more than {_MOST_BYTES // 2**20} MiB. Save it with joblib."
        )
    return text


def read_model(path: Path) -> tuple[Any, dict[str, Any]]:
    """The model and its context."""
    if path.stat().st_size > _MOST_BYTES:
        raise ValueError(f"{path} is over {_MOST_BYTES // 2**20} MiB, the limit for a model file.")
    remedy = "Copy it again from its source, or fit and save the model again."
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path} is not valid JSON, so it is truncated or not a model file ({error}). {remedy}"
        ) from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} is not an fdsel model file. Use one from `save` or `fdsel fit`.")
    version = document.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, which is newer than this fdsel can read "
            f"({FORMAT_VERSION}). Upgrade fdsel."
        )
    try:
        if version != FORMAT_VERSION:
            raise ValueError(f"unknown format version {version!r}")
        if document["sha256"] != _checksum(document):
            raise ValueError("its content does not match its checksum")
        model, context = decode(document["model"]), dict(decode(document["context"]))
        if not isinstance(model, BaseEstimator):
            raise ValueError("it holds no estimator")
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is damaged or was edited: {cause}. {remedy}") from error
    return model, context


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted fdsel estimator, or a pipeline of them, as one JSON file.

    The write is atomic. An estimator from another library is refused with a `TypeError`.
    """
    text = model_text(model)
    write_files({Path(path): text})


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model written by `save` or `fdsel fit`. No code from the file is run."""
    return read_model(Path(path))[0]
