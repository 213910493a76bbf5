"""The one way kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba

# Not full fastmath: kernels may meet infinities.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, release the GIL, and cache on disk where a folder is writable."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the package nor the user's cache folder is writable
        return numba.njit(**_OPTIONS)(function)
