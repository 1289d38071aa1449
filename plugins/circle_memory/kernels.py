"""What TFLite Micro's reference kernels take from the arena, beside their tensors.

The rules follow each kernel's `Prepare`. Sizes of structures are those of a 64-bit build, rounded
up to the arena's alignment; on a 32-bit device they are smaller.
"""

from __future__ import annotations

from circle_core import DType, Node, NodeVisitor, ops, visits

from .lifetimes import bytes_of

ALIGNMENT = 16
POINTER = 8
_INT = 4
_NODE = 64
"""`NodeAndRegistration`."""
_TENSOR_HEADER = 64
"""A `TfLiteEvalTensor` and its dimensions."""
_SOFTMAX_TABLE = 2 * 513
"""Entries of int16, at both ends of 512 steps."""

_STATE: dict[type[Node], int] = {
    Node: 64,
    ops.Add: 80,
    ops.AddN: 80,
    ops.BatchMatMul: 96,
    ops.Concatenation: 96,
    ops.Conv2D: 112,
    ops.Custom: 256,
    ops.DeclaredCustom: 256,
    ops.DepthwiseConv2D: 112,
    ops.Dequantize: 32,
    ops.Elu: 256,
    ops.FullyConnected: 112,
    ops.HardSwish: 32,
    ops.Logistic: 16,
    ops.Pool2D: 80,
    ops.PRelu: 32,
    ops.Quantize: 32,
    ops.Slice: 0,
    ops.Softmax: 96,
    ops.SquaredDifference: 112,
    ops.StridedSlice: 128,
    ops.Sub: 80,
    ops.SVDF: 80,
    ops.Tanh: 16,
    ops.Transpose: 0,
    ops.TransposeConv: 144,
    ops.UnidirectionalSequenceLSTM: 720,
    ops.View: 48,
}
"""The operator's parsed options and its kernel's `OpData`."""


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


def fixed_bytes(operator: type[Node]) -> int:
    """What any node of that operator keeps for as long as the interpreter lives."""
    return _NODE + next(_STATE[kind] for kind in operator.__mro__ if kind in _STATE)


def persistent_bytes(node: Node) -> int:
    """All that a node keeps."""
    return fixed_bytes(type(node)) + sum(map(aligned, _Tables().visit(node)))


def scratch_buffers(node: Node) -> list[int]:
    """The sizes of the buffers that a node needs while it runs, in the order of its requests."""
    return _Scratch().visit(node)


class _Tables(NodeVisitor[list[int]]):
    @visits(ops.Linear)
    def multipliers_and_shifts(self, node: ops.Linear) -> list[int]:
        is_per_channel = node.filter.qparam and len(node.filter.qparam.scale) > 1
        if isinstance(node, ops.FullyConnected) and not is_per_channel:
            return []
        return [_INT * node.filter.static_shape[node.output_axis]] * 2

    @visits(ops.BatchMatMul)
    def transposed_copies(self, node: ops.BatchMatMul) -> list[int]:
        transposed = [node.x] * node.adj_x + [node.y] * (not node.adj_y)
        return [size for value in transposed for size in (bytes_of(value), _TENSOR_HEADER)]

    @visits(ops.Softmax)
    def lookup_tables(self, node: ops.Softmax) -> list[int]:
        return [_SOFTMAX_TABLE] * 2 if node.input.dtype is DType.INT16 else []

    def default(self, node: Node) -> list[int]:
        return []


class _Scratch(NodeVisitor[list[int]]):
    @visits(ops.Linear)
    def unpacked_filter(self, node: ops.Linear) -> list[int]:
        return [node.filter.size] if node.filter.dtype is DType.INT4 else []

    @visits(ops.TransposeConv)
    def accumulators(self, node: ops.TransposeConv) -> list[int]:
        """int32 for int8 results, and int64 for int16."""
        return [4 * bytes_of(node.result)] if node.input.is_quantized else []

    @visits(ops.Reduction)
    def counters(self, node: ops.Reduction) -> list[int]:
        counters = [_INT * node.input.rank, _INT * node.axis.size]
        if isinstance(node, ops.Mean | ops.Sum) and node.input.is_quantized:
            return [bytes_of(node.result) * 32 // node.result.dtype.bits, *counters]
        return counters

    @visits(ops.MirrorPad)
    def strides(self, node: ops.MirrorPad) -> list[int]:
        return [_INT * node.input.rank] * 2

    @visits(ops.AddN)
    def pointers(self, node: ops.AddN) -> list[int]:
        return [POINTER * len(node.inputs)]

    @visits(ops.UnidirectionalSequenceLSTM)
    def gates(self, node: ops.UnidirectionalSequenceLSTM) -> list[int]:
        return [bytes_of(node.cell_state)] * 4

    @visits(ops.SVDF)
    def products(self, node: ops.SVDF) -> list[int]:
        filters = _INT * node.input.default_shape[0] * node.weights_feature.static_shape[0]
        return [filters, filters // max(node.rank, 1)] if node.input.is_quantized else [filters]

    @visits(ops.Custom, ops.DeclaredCustom)
    def detections(self, node: ops.Custom) -> list[int]:
        if node.custom_code != "TFLite_Detection_PostProcess":
            return []
        options = node.parsed_options()
        kept, classes = options.get("max_detections", 0), options.get("num_classes", 0)
        scores = node.values[1]
        _, boxes, _ = scores.static_shape
        per_box = [4, 1, 1, kept, kept, 1, kept, max(classes, kept), min(boxes, kept)]
        return [boxes, _INT * scores.size, *(_INT * boxes * count for count in per_box)]

    def default(self, node: Node) -> list[int]:
        return []
