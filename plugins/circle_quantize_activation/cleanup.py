"""What is left to tidy when every tensor has its type."""

from __future__ import annotations

from collections import defaultdict

from circle_core import DType, Graph, Value, ops
from circle_quantization.api import Stage, is_real, range_of, same_encoding

from .settings import Settings


class MergeConversions(Stage):
    """Makes one conversion of two in a row, and drops those that are idle or repeated."""

    name = "merge_conversions"
    needs = ("interface types", "integer state")

    def run(self, graph: Graph) -> bool:
        changed = False
        made: defaultdict[Value, list[Value]] = defaultdict(list)
        for node in graph:
            if not (isinstance(node, ops.Quantize | ops.Dequantize) and is_real(node.input)):
                continue
            result, earlier = node.result, node.input.producer
            source = _skipping_a_conversion(node.input, result.dtype)
            living = (source, *(other for other in made[source] if other.producer))
            twin = next((other for other in living if same_encoding(other, result)), None)
            if twin and graph.can_substitute(result, twin):
                graph.substitute(result, twin)
            elif source is not node.input and (source.is_quantized or result.is_quantized):
                node.input = source
                made[source].append(result)
            else:
                made[node.input].append(result)
                continue
            graph.remove_dead_nodes(filter(None, [earlier, node]))
            changed = True
        return changed


def _skipping_a_conversion(value: Value, wanted: DType) -> Value:
    """A Quantize without a range was in the model before, and its rounding is part of the model."""
    node = value.producer
    if isinstance(node, ops.Quantize) and range_of(value):
        return node.input
    if isinstance(node, ops.Dequantize) and node.input.is_quantized and not node.input.is_stored:
        has_kernel = {node.input.dtype, wanted} != {DType.UINT8, DType.INT16}
        return node.input if has_kernel else value
    return value


class EraseRanges(Stage):
    """Removes the calibrated ranges, which no runtime reads, unless `--keep-ranges` is given."""

    name = "erase_ranges"
    after = ("merge_conversions",)

    def run(self, graph: Graph) -> bool:
        if self.context.settings(Settings).keep_ranges:
            return False
        ranged = [value for value in graph.values() if value.qparam and value.qparam.min]
        for value in ranged:
            assert value.qparam is not None
            value.qparam = value.qparam.replace(min=(), max=()) if value.is_quantized else None
        return bool(ranged)
