"""From int8 to uint8."""

from __future__ import annotations

import numpy as np

from circle_core import DType, Graph, Node, Pass, Value, ops

_OFFSET = 128


class Requantize(Pass):
    """Turns every quantized int8 tensor into the uint8 one that stands for the same numbers."""

    name = "requantize"
    also_known_as = "RequantizePass"
    default = False
    changes_interface = True

    def run(self, graph: Graph) -> bool:
        changed = False
        for value in graph.values():
            qparam = value.qparam
            if not (qparam and qparam.scale and value.dtype is DType.INT8):
                continue
            shifted = qparam.replace(zero_point=np.add(qparam.zero_point or 0, _OFFSET))
            if not value.is_stored:
                value.dtype, value.qparam, changed = DType.UINT8, shifted, True
            elif users := [user for user in value.users if not _is_hybrid(user)]:
                unsigned = value.derive(
                    lambda data: data.astype(np.int16) + _OFFSET, dtype=DType.UINT8, qparam=shifted
                )
                for user in users:
                    user.replace_operand(value, unsigned)
                changed = True
        for node in graph:
            if isinstance(node, ops.Cast) and any(map(_is_unsigned, node.values)):
                node.complete()
        return changed


def _is_hybrid(node: Node) -> bool:
    """Kernels that multiply floats by integer weights want them signed."""
    is_float = any(result.dtype.is_float for result in node.results)
    return is_float and not isinstance(node, ops.Dequantize)


def _is_unsigned(value: Value) -> bool:
    return value.dtype is DType.UINT8
