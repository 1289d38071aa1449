"""Turns a node and its constant operands into constants, with the interpreter's kernels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from circle_core import Array, Context, DType, Node, Value, ops, require
from circle_interpreter.api import Interpreter

from .quantized import moved_qparams

_NEVER_FAILING = (ops.View, ops.Transpose, ops.Dequantize, ops.Add, ops.Sub, ops.Mul, ops.Neg)
"""No data can make these fail, so a large result may wait until it is written."""


def evaluate(context: Context, node: Node, operands: Sequence[Value | None]) -> list[Value]:
    """The results of `node` for `operands`. Raises `Declined` unless they are a runtime's too."""
    interpreter = context.state(Interpreter)
    require(any(operands) and interpreter.can_run(node), "there is no kernel for it")
    if isinstance(node, ops.Cast):
        require(_is_defined(node), "what such a number is cast to depends on the machine")
    if isinstance(node, ops.FloorDiv) and node.result.dtype.is_float:
        require(_floors_alike(node), "runtimes round such a quotient differently")
    if isinstance(node, ops.Dequantize) or not any(value.is_quantized for value in node.values):
        return _constants(interpreter, _detached(node, operands))

    def move(numbers: Array) -> list[Array]:
        twin = _on_integers(node, operands)
        for result in twin.results:
            result.dtype = DType.of(numbers.dtype)
        assert isinstance(twin, ops.MovesData)
        return _compute(interpreter, twin, twin.input, numbers)

    qparams = moved_qparams(node, move)
    constants = _constants(interpreter, _on_integers(node, operands))
    for constant, qparam in zip(constants, qparams, strict=True):
        constant.qparam = qparam
    return constants


def _detached(node: Node, operands: Sequence[Value | None]) -> Node:
    """A twin that later passes cannot change."""
    results = [result.copy() for result in node.results]
    return type(node)([value and value.copy() for value in operands], results, **node.options)


def _on_integers(node: Node, operands: Sequence[Value | None]) -> Node:
    """A twin that takes quantized elements for plain integers."""
    twin = _detached(node, operands)
    for value in twin.values:
        value.qparam = None
    return twin


def _compute(interpreter: Interpreter, node: Node, operand: Value, elements: Array) -> list[Array]:
    """The results, with `elements` for one of the operands."""
    arrays = [
        elements if value is operand else value.data if value else None for value in node.operands
    ]
    return interpreter.evaluate(node, arrays)


def _constants(interpreter: Interpreter, node: Node) -> list[Value]:
    largest = max(filter(None, node.operands), key=lambda value: value.stored_bytes)

    def compute(elements: Array) -> list[Array]:
        return _compute(interpreter, node, largest, elements)

    is_plain = not (largest.qparam and largest.qparam.details)
    if isinstance(node, _NEVER_FAILING) and is_plain:
        dtype, shape = node.result.dtype, node.result.static_shape
        return [largest.derive(lambda elements: compute(elements)[0], dtype=dtype, shape=shape)]
    pairs = zip(largest.scan(compute), node.results, strict=True)
    return [Value.constant(array, result.dtype) for array, result in pairs]


def _is_defined(cast: ops.Cast) -> bool:
    """False if a float doesn't fit the integer type."""
    if not (cast.input.dtype.is_float and cast.result.dtype.is_integer):
        return True
    low, high = cast.result.dtype.limits
    whole = np.trunc(cast.input.data.astype(np.float64))
    return bool(((whole >= low) & (whole < high + 1)).all())


def _floors_alike(division: ops.FloorDiv) -> bool:
    """1 / 0.1 is 10 in single precision, and just below that in the double that LiteRT uses."""
    x, y = division.x.data, division.y.data
    with np.errstate(all="ignore"):
        return np.array_equal(np.floor(x / y), np.floor(np.divide(x, y, dtype=np.float64)))
