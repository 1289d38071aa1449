"""Kernels that work element by element."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from circle_core import Array, Node, OpTable, ops

from ..hookspecs import Kernel

FUNCTIONS: dict[type[Node], Callable[..., Array]] = {
    ops.Add: np.add,
    ops.Sub: np.subtract,
    ops.Mul: np.multiply,
    ops.Neg: np.negative,
    ops.Abs: np.abs,
    ops.Relu: lambda x: np.maximum(x, 0),
    ops.Relu6: lambda x: np.clip(x, 0, 6),
    ops.ReluN1To1: lambda x: np.clip(x, -1, 1),
    ops.Tanh: np.tanh,
}

kernels: OpTable[Kernel] = OpTable()


@kernels.register(*FUNCTIONS)
def elementwise(node: Node, *operands: Array) -> Array:
    return FUNCTIONS[type(node)](*operands)
