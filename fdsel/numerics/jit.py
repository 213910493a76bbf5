"""The one way kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from functools import update_wrapper
from typing import Any

from fdsel.numerics import lanes

# Not full fastmath: kernels may meet infinities.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
}


def _jit(function: Callable[..., Any]) -> Any:
    import numba
    from numba.core.caching import FunctionCache

    class Cache(FunctionCache):
        def load_overload(self, *arguments: Any) -> Any:
            try:
                return super().load_overload(*arguments)
            except Exception:  # unpickling a damaged file can raise anything
                self.flush()
                return None

    lanes.register()
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the package nor the user's cache folder is writable
        compiled._cache = Cache(function)  # as cache=True does, which has no way to recover
    return compiled


class _Deferred:
    """Stands in for a kernel until the first call, so that prediction never imports numba."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        module = self.function.__globals__
        for name, value in list(module.items()):  # kernels call each other, so all change at once
            if isinstance(value, _Deferred):
                module[name] = _jit(value.function)
        return module[self.function.__name__](*arguments)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, release the GIL, and cache on disk where a folder is writable.

    Call a kernel with one signature only: numba numbers a function's cache files without a lock,
    so processes that compile at the same time can mix up its versions.
    """
    return _Deferred(function)
