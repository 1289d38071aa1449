"""Why a quantized file is larger than the one that it came from."""

from __future__ import annotations

from circle_core import Context, DType, Module, Value

_BYTES_OF_A_CHANNEL = 12
"""A float32 scale and an int64 zero point."""


def warn_of_growth(context: Context, module: Module) -> None:
    before, after = context.report.bytes_before, context.report.bytes_after
    if before is not None and after is not None and after > before:
        context.warn(f"the file grew from {before:,} to {after:,} bytes: {_cause(module, before)}")


def _cause(module: Module, bytes_before: int) -> str:
    values = [value for graph in module.graphs for value in graph.values()]
    constants = [value for value in values if value.is_stored]
    integers = [value for value in constants if value.is_quantized]
    shapes = {value.shape for value in integers if value.rank > 1}
    doubled = [
        value for value in constants if value.dtype is DType.FLOAT32 and value.shape in shapes
    ]
    scales = sum(len(value.qparam.scale) for value in values if value.qparam)
    if _bytes_of(doubled) > _BYTES_OF_A_CHANNEL * scales:
        largest = max(doubled, key=lambda value: value.stored_bytes)
        return (
            f"weights such as {largest.name!r} are stored as integers, and as floats too "
            "for the operators or signatures that stay float"
        )
    if _bytes_of(constants) > bytes_before:
        return "its weights were stored in fewer bits, or sparsely"
    return "the scales and conversions take more room than its few float weights did"


def _bytes_of(constants: list[Value]) -> int:
    return sum(value.stored_bytes for value in constants)
