"""Cholesky factors and inverses in place, while other threads run.

SciPy's Python wrappers of LAPACK hold the GIL, and NumPy has neither inverse. So these call the
routines that SciPy exports for Cython. A factor L is a Fortran-ordered lower triangle.
"""

import ctypes
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from fdsel.numerics.arrays import Array, Mask


@cache
def _routine(name: str, flags: int) -> Callable[..., None]:
    from numba.extending import get_cython_function_address

    size = ctypes.POINTER(ctypes.c_int)
    signature = ctypes.CFUNCTYPE(
        None, *[ctypes.c_char_p] * flags, size, ctypes.c_void_p, size, size
    )
    return signature(get_cython_function_address("scipy.linalg.cython_lapack", name))


def _in_place(name: str, matrix: Array, *flags: bytes) -> Array:
    matrix, size = np.require(matrix, np.float64, ["F", "W"]), ctypes.c_int(len(matrix))
    failure = ctypes.c_int()
    if len(matrix):
        _routine(name, len(flags))(*flags, size, matrix.ctypes.data, size, failure)
    if failure.value:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return matrix


@lru_cache(maxsize=16)
def _lower(size: int) -> Mask:
    return np.asfortranarray(np.tri(size, dtype=bool))


def factor(symmetric: Array) -> Array:
    """L, in the place of the matrix. What lies above its diagonal means nothing."""
    return _in_place("dpotrf", symmetric.T, b"L")


def inverse(L: Array) -> Array:
    """The whole inverse of the matrix. L is spent."""
    half = _in_place("dpotri", L, b"L")
    return np.where(_lower(len(L)), half, half.T).T


def inverse_factor(L: Array) -> Array:
    """The inverse of L, with zeros above its diagonal. L is spent."""
    result = _in_place("dtrtri", L, b"L", b"N")
    result *= _lower(len(L))
    return result
