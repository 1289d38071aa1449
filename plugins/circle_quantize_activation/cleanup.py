"""What is left to tidy when every tensor has its type."""

from __future__ import annotations

from collections import defaultdict

from circle_core import Graph, Value, ops
from circle_quantization.api import Stage, is_real, same_encoding


class MergeConversions(Stage):
    """Skips a Quantize that feeds another conversion, and drops idle and repeated conversions."""

    name = "merge_conversions"
    after = ("set_interface_types",)

    def run(self, graph: Graph) -> bool:
        changed = False
        made: defaultdict[Value, list[Value]] = defaultdict(list)
        for node in graph:
            if not (isinstance(node, ops.Quantize | ops.Dequantize) and is_real(node.input)):
                continue
            result, earlier = node.result, node.input.producer
            source = earlier.input if isinstance(earlier, ops.Quantize) else node.input
            equals = (other for other in (source, *made[source]) if same_encoding(other, result))
            twin = next(equals, None)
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


class EraseRanges(Stage):
    """Removes the calibrated ranges, which no runtime reads, unless `--keep-ranges` is given."""

    name = "erase_ranges"
    after = ("merge_conversions",)

    def run(self, graph: Graph) -> bool:
        if self.context.options["keep_ranges"]:
            return False
        ranged = [value for value in graph.values() if value.qparam and value.qparam.min]
        for value in ranged:
            assert value.qparam is not None
            value.qparam = value.qparam.replace(min=(), max=()) if value.is_quantized else None
        return bool(ranged)
