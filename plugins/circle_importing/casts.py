"""Integers of other widths than the 32 bits that LiteRT's kernels mostly take."""

from __future__ import annotations

from typing import Any

from circle_core import Builder, DType, Node, Value, ops

INT32_MAX = 2**31 - 1


def cast(build: Builder, x: Value, dtype: DType) -> Value:
    """`x` in that type, which it may have already."""
    return x if x.dtype is dtype else build.cast(x, dtype=dtype)


def int32(build: Builder, x: Value) -> Value:
    """For lengths and positions. A number beyond 32 bits wraps around."""
    return _before_widening(x) or cast(build, x, DType.INT32)


def saturated_int32(build: Builder, x: Value) -> Value:
    """For bounds and indices, where a number beyond 32 bits means "past the end"."""
    if x.dtype is DType.INT64 and not fits_int32(build, x):
        x = build.maximum(build.minimum(x, INT32_MAX), -INT32_MAX)
    return int32(build, x)


def widened(build: Builder, x: Value) -> Value:
    """Kernels take integers of 8 or 16 bits for quantized numbers, so those become int32."""
    return int32(build, x) if x.dtype.is_integer and x.dtype.bits < 32 else x


def arithmetic(
    build: Builder, operator: type[Node], x: Value, *others: Any, **options: Any
) -> Value:
    """The operator's result for operands of any type: narrow integers are computed `widened`."""
    operands = [widened(build, each) if isinstance(each, Value) else each for each in (x, *others)]
    result = build.node(operator, *operands, **options).result
    return (
        result if operands[0] is x or result.dtype is DType.BOOL else cast(build, result, x.dtype)
    )


def fits_int32(build: Builder, x: Value) -> bool:
    """Whether an int64 tensor may be narrowed."""
    return _before_widening(x) is not None or is_from_lengths(build, x)


def is_from_lengths(build: Builder, x: Value) -> bool:
    """Whether it is computed only from lengths, positions, counters, flags and small constants.

    Exporters use int64 for those, though no tensor has that many elements. Any other number may
    need all 64 bits, even one that is computed from int32 inputs.
    """
    pending, seen = [x], {x}
    for value in pending:
        node = value.producer
        if value.dtype is DType.BOOL or holds_positions(value):
            continue
        if value.is_constant:
            if value.size and not -INT32_MAX <= value.data.min() <= value.data.max() <= INT32_MAX:
                return False
        elif node is None or node.callees():
            is_counter = value.dtype is DType.INT32 and not (node or is_model_input(build, value))
            if not is_counter:
                return False
        else:
            unseen = set(filter(None, node.operands)) - seen
            pending += unseen
            seen |= unseen
    return True


def holds_positions(x: Value) -> bool:
    """Whether its operator gives lengths of axes, or places along them."""
    node = x.producer
    if isinstance(node, ops.TopKV2):
        return x is node.results[1]
    return isinstance(node, ops.Shape | ops.ArgExtreme | ops.Where | ops.NonMaxSuppressionV4)


def is_model_input(build: Builder, x: Value) -> bool:
    """Whether the caller of the whole model feeds it, and not a loop."""
    return build.graph.module is not None and x in build.graph.module.main.inputs


def _before_widening(x: Value) -> Value | None:
    node = x.producer
    if isinstance(node, ops.Cast) and (node.input.dtype, x.dtype) == (DType.INT32, DType.INT64):
        return node.input
    return None
