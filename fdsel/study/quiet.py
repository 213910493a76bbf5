"""A switch for the warnings of a fit, which refits would only repeat.

`warnings.catch_warnings` changes the whole process, so threads cannot use it. A context can.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_refitting = ContextVar("refitting", default=False)


@contextmanager
def refitting() -> Iterator[None]:
    """Silence `warn_unless_refitting` on this thread."""
    token = _refitting.set(True)
    try:
        yield
    finally:
        _refitting.reset(token)


def warn_unless_refitting(message: str, stacklevel: int = 2) -> None:
    """Warn as `warnings.warn` would, unless the fit is one of a validation's."""
    if not _refitting.get():
        warnings.warn(message, stacklevel=stacklevel + 1)
