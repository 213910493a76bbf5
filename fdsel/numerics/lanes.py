"""One vector operation for kernels, where numba would guard a short loop with costly checks.

It is written in LLVM's own vector type, which LLVM maps onto whatever the processor has.
"""

from functools import cache
from typing import Any

import numpy as np

from fdsel.numerics.arrays import Array

LANES = 16
Index = int | np.uint64


def add_scaled(target: Array, at: Index, source: Array, start: Index, factor: float) -> None:
    """Add `factor` times `LANES` adjacent values. Both arrays are flat, contiguous and float64."""
    target[at : at + LANES] += factor * source[start : start + LANES]


@cache
def register() -> None:
    """Teach numba `add_scaled`."""
    from llvmlite import ir
    from numba import types
    from numba.extending import lower_builtin, type_callable

    flat, vector = types.float64[::1], ir.VectorType(ir.DoubleType(), LANES)

    def typing(_: object) -> Any:
        return lambda target, at, source, start, factor: types.none

    def lowering(context: Any, builder: Any, _: object, arguments: Any) -> Any:
        def pointer(array: Any, index: Any) -> Any:
            data = context.make_array(flat)(context, builder, array).data
            return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())

        target, source = pointer(*arguments[:2]), pointer(*arguments[2:4])
        factors = ir.Constant(vector, None)
        for lane in range(LANES):
            factors = builder.insert_element(factors, arguments[4], ir.IntType(32)(lane))
        scaled = builder.fmul(builder.load(source, align=8), factors)
        builder.store(builder.fadd(builder.load(target, align=8), scaled), target, align=8)
        return context.get_dummy_value()

    type_callable(add_scaled)(typing)
    lower_builtin(add_scaled, flat, types.uint64, flat, types.uint64, types.float64)(lowering)
