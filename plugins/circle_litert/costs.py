"""How long LiteRT takes for a node as it comes, with XNNPACK; and the summary's word on slow ones."""

from __future__ import annotations

from collections import Counter

from circle_core import DType, Module, Node, Pass, Precision, Value, ops
from circle_core.kernels import BYTES, INT16, WEIGHTS4, WEIGHTS8

from .delegate import DELEGATE

_HYBRID = WEIGHTS8 | WEIGHTS4
# Rounded from timings of single operators, which differ between processors: without instructions
# for dot products of bytes, an int8 convolution is no faster than a float one.
_ON_THE_DELEGATE = {BYTES: 0.5, _HYBRID: 0.7}
_HYBRID_CONVOLUTION = 1.3
"""It scans and rounds each input, which only a FullyConnected wins back by reading less."""
_OFF_THE_DELEGATE = {BYTES: 8.0, _HYBRID: 5.0, INT16: 25.0}
_FLOAT_OFF_THE_DELEGATE = 3.0


def relative_time(node: Node) -> float:
    """A float32 node on the delegate takes 1."""
    precision = Precision.of(node)
    if not DELEGATE.supports(node):
        times, otherwise = _OFF_THE_DELEGATE, _FLOAT_OFF_THE_DELEGATE
    elif precision in _HYBRID and not isinstance(node, ops.FullyConnected):
        return _HYBRID_CONVOLUTION
    else:
        times, otherwise = _ON_THE_DELEGATE, 1.0
    return next((time for group, time in times.items() if precision in group), otherwise)


class NoteSlowOperators(Pass):
    """Says which quantized operators XNNPACK leaves to slow kernels, though it takes them in float."""

    name = "note_slow_operators"
    default = False

    def run_module(self, module: Module) -> bool:
        slow = Counter(node.kind for graph in module.graphs for node in graph if _falls_off(node))
        if slow:
            listed = ", ".join(f"{count} {kind}" for kind, count in slow.most_common())
            advice = "" if self.context.target.delegate else "; for speed, see --target xnnpack"
            self.context.note(
                f"XNNPACK, LiteRT's default, takes these only in float, so they run slowly: "
                f"{listed}{advice}"
            )
            self.context.report.facts["slow_on_xnnpack"] = dict(slow)
        return False


def _falls_off(node: Node) -> bool:
    is_conversion = isinstance(node, ops.Quantize | ops.Dequantize)
    if is_conversion or not any(value.is_quantized for value in node.values):
        return False
    operands = [value and _as_float(value) for value in node.operands]
    plain = type(node)(operands, list(map(_as_float, node.results)), **node.options)
    return not DELEGATE.supports(node) and DELEGATE.supports(plain)


def _as_float(value: Value) -> Value:
    if not value.is_quantized:
        return value
    twin = value.copy()
    twin.dtype, twin.qparam = DType.FLOAT32, None
    return twin
