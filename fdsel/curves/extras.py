"""Optional dependencies."""

import importlib
from typing import Any


def import_extra(module: str, extra: str) -> Any:
    """Import `module`, or say how to install the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module.partition('.')[0]}, which comes with the extra {extra!r}. "
            f'In your copy of fdsel, run: pip install ".[{extra}]"'
        ) from error
