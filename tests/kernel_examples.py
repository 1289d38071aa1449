"""One example node for each operator and precision, to hold a target's table against its runtime.

    for case in claimed_examples(TARGET):
        assert case.agrees(runtime.run(case.module, case.inputs))

No pass takes part in making them, and our interpreter gives the expected values.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from circle_core import Context, DType, Module, Precision, QParam, TensorType, Value, ops
from circle_core.testing import randn, trace
from circle_interpreter.api import Interpreter, sqnr, to_real

X, Y = randn(1, 4, 4, 4).clip(-2, 2), randn(1, 4, 4, 4, seed=1).clip(-2, 2)
POSITIVE = np.abs(Y) + 0.5
CHOICE, OTHER_CHOICE = X > 0, Y > 0
MATRIX = X.reshape(8, 8)
PADDINGS = [[0, 0], [1, 1], [1, 0], [0, 0]]
IDS = np.int32([2, 0, 3])


class Form(NamedTuple):
    """An operator's operands and options. Those at the positions `computed` are graph inputs."""

    operands: tuple
    options: dict
    computed: tuple


def form(*operands, computed=(0,), **options):
    return Form(operands, options, computed)


def _each(operators, shared):
    return {getattr(ops, name): shared for name in operators.split()}


BOTH = (0, 1)
# fmt: off
FORMS = {
    **_each(
        "Abs Neg Sign Floor Ceil Round Exp Square Sin Cos ZerosLike Relu ReluN1To1 Relu0To1 Elu "
        "Logistic Tanh HardSwish Gelu Softmax LogSoftmax L2Normalization Shape Rank",
        form(X),
    ),
    **_each("Log Sqrt Rsqrt", form(POSITIVE)),
    **_each(
        "Add Sub Mul Maximum Minimum SquaredDifference BatchMatMul AddN Pack",
        form(X, Y, computed=BOTH),
    ),
    **_each("Equal NotEqual Less LessEqual Greater GreaterEqual", form(X.round(), Y.round(), computed=BOTH)),
    **_each("Div FloorDiv FloorMod Atan2", form(X, POSITIVE, computed=BOTH)),
    **_each("LogicalAnd LogicalOr", form(CHOICE, OTHER_CHOICE, computed=BOTH)),
    **_each("Mean Sum ReduceMax ReduceMin ReduceProd ReverseV2", form(X, [1])),
    **_each("ReduceAny ReduceAll", form(CHOICE, [1])),
    **_each("ArgMax ArgMin", form(np.float32([[1, -2, 0.5, 2], [0, 1.5, -1, 1]]), 1)),
    **_each("Cumsum ExpandDims", form(X, 1)),
    **_each("AveragePool2D MaxPool2D L2Pool2D", form(X, filter_h=2, filter_w=2)),
    **_each("ResizeBilinear ResizeNearestNeighbor", form(X, [8, 8])),
    **_each("Pad MirrorPad", form(X, PADDINGS)),
    **_each("DepthToSpace SpaceToDepth", form(X, block_size=2)),
    **_each("Select SelectV2", form(CHOICE, X, Y, computed=(0, 1, 2))),
    ops.Relu6: form(4 * X),
    ops.LeakyRelu: form(X, alpha=0.2),
    ops.PRelu: form(X, randn(1, 1, 4)),
    ops.Pow: form(POSITIVE, np.float32(2)),
    ops.LogicalNot: form(CHOICE),
    ops.Conv2D: form(X, randn(3, 3, 3, 4), randn(3)),
    ops.DepthwiseConv2D: form(X, randn(1, 3, 3, 8), randn(8)),
    ops.TransposeConv: form([1, 4, 4, 3], randn(3, 2, 2, 4), X, randn(3), computed=(2,)),
    ops.FullyConnected: form(MATRIX, randn(6, 8), randn(6)),
    ops.Conv3D: form(X[None], randn(1, 2, 2, 4, 3), randn(3)),
    ops.EmbeddingLookup: form(IDS, MATRIX),
    ops.LocalResponseNormalization: form(X, radius=1, bias=1.0, alpha=0.5, beta=0.5),
    ops.Reshape: form(X, [8, 8]),
    ops.Squeeze: form(X, squeeze_dims=[0]),
    ops.Transpose: form(X, [0, 3, 1, 2]),
    ops.Slice: form(X, [0, 1, 1, 0], [1, 2, 2, 4]),
    ops.StridedSlice: form(X, [0, 1, 0, 0], [1, 4, 3, 4], [1, 1, 1, 1]),
    ops.Split: form(3, X, computed=(1,), num_splits=2),
    ops.SplitV: form(X, [1, 3], 3, num_splits=2),
    ops.Unpack: form(X, num=4, axis=1),
    ops.Concatenation: form(X, Y, computed=BOTH, axis=3),
    ops.Gather: form(X, IDS, axis=1),
    ops.GatherNd: form(X, [[0, 1]]),
    ops.Tile: form(X, [1, 2, 1, 1]),
    ops.BroadcastTo: form(X, [2, 4, 4, 4]),
    ops.ReverseSequence: form(X, [3], seq_dim=1),
    ops.PadV2: form(X, PADDINGS, np.float32(1.5)),
    ops.SpaceToBatchND: form(X, [2, 2], [[1, 1], [0, 0]]),
    ops.BatchToSpaceND: form(X.reshape(4, 2, 2, 4), [2, 2], [[0, 0], [0, 0]]),
    ops.DynamicUpdateSlice: form(X, Y[:, :1], [0, 1, 0, 0], computed=BOTH),
    ops.ScatterNd: form(IDS[:, None], MATRIX[:3], [4, 8], computed=(1,)),
    ops.MatrixDiag: form(MATRIX),
    ops.MatrixSetDiag: form(MATRIX, Y.ravel()[:8]),
    ops.SegmentSum: form(MATRIX, [0, 0, 0, 1, 1, 2, 2, 2]),
    ops.TopKV2: form(np.float32([[1, -2, 0.5, 2], [0, 1.5, -1, 1]]), 2),
    ops.Fill: form([2, 3], np.float32(1.5), computed=(1,)),
    ops.OneHot: form(IDS, 4, np.float32(2), np.float32(-1)),
}
# fmt: on

_PLAIN = {
    Precision.FLOAT32: DType.FLOAT32,
    Precision.FLOAT16: DType.FLOAT16,
    Precision.INT32: DType.INT32,
    Precision.INT64: DType.INT64,
    Precision.BOOL: DType.BOOL,
}
_QUANTIZED = {
    Precision.INT8: DType.INT8,
    Precision.UINT8: DType.UINT8,
    Precision.INT16: DType.INT16,
}
_WEIGHTS = {Precision.WEIGHTS8: DType.INT8, Precision.WEIGHTS4: DType.INT4}
PRECISIONS = [*_PLAIN, *_QUANTIZED, *_WEIGHTS]
NARROW = DType.INT8, DType.UINT8, DType.INT16

_FIXED_RANGES = {
    ops.Logistic: (0, 1),
    ops.Softmax: (0, 1),
    ops.Tanh: (-1, 1),
    ops.L2Normalization: (-1, 1),
    ops.LogSoftmax: (-255 / 16, 1 / 16),
}
"""The ranges that kernels prescribe. The upper end is one step beyond the last level."""
_SHARE_A_GRID = (
    ops.MovesData, ops.Join, ops.Pool2D, ops.ResizeBilinear, ops.ReduceMax, ops.ReduceMin, ops.PadV2,
    ops.Maximum, ops.Minimum, ops.Select, ops.SelectV2, ops.TopKV2, ops.OneHot, ops.Fill,
    ops.DynamicUpdateSlice, ops.EmbeddingLookup,
)  # fmt: skip


class Example(NamedTuple):
    module: Module
    inputs: list

    def __str__(self):
        return f"{self.node.kind}-{Precision.of(self.node).name}"

    @property
    def node(self):
        return self.module.main.nodes[0]

    def sqnr(self, outputs):
        """Of the worst of a runtime's outputs, against our interpreter's."""
        graph, figures = self.module.main, []
        expected = _interpreter().run(graph, self.inputs)
        for value, wanted, found in zip(graph.outputs, expected, outputs, strict=True):
            if found.shape != wanted.shape:
                return -np.inf
            figures.append(sqnr(*(to_real(value, each).astype(float) for each in (wanted, found))))
        return min(figures)

    def agrees(self, outputs):
        """Whether a runtime's outputs are ours, but for what rounding explains."""
        is_rounded = any(value.is_quantized for value in self.node.values)
        return self.sqnr(outputs) > (28 if is_rounded else 50)


def example(operator, precision, given=None, *, tied=False):
    """A graph of one node, with its inputs; None if the operator has no such precision.

    Args:
        precision: A `Precision`, or the `DType` of narrow integers that have no scale.
        given: A `form` other than the operator's usual one.
        tied: Whether operands and results get one grid, even if the operator computes.
    """
    given = given or FORMS[operator]
    arrays = [None if each is None else Value.constant(each).data for each in given.operands]
    if precision is DType.UINT8:
        arrays = [np.abs(each) if _is_real(each) else each for each in arrays]
    if precision in (Precision.INT32, Precision.INT64, *NARROW):
        arrays = [np.ceil(3 * each) if _is_real(each) else each for each in arrays]
    floats = _traced(
        operator, given, [each is not None and Value.constant(each) for each in arrays]
    )
    inputs = [arrays[position] for position in given.computed]
    results = _interpreter().run(floats, inputs)
    node = floats.nodes[0]
    numbers = dict(zip((*node.operands, *node.results), (*arrays, *results), strict=True))
    numbers = {value: array for value, array in numbers.items() if _is_real(array)}
    twins = _retyped(node, numbers, precision, tied or issubclass(operator, _SHARE_A_GRID))
    operands = [
        twins.get(value, array is not None and Value.constant(array))
        for value, array in zip(node.operands, arrays, strict=True)
    ]
    outputs = [twins.get(value, value) for value in node.results]
    graph = _traced(operator, given, operands, outputs)
    if Precision.of(graph.nodes[0]) is not (Precision.OTHER if precision in NARROW else precision):
        return None
    return Example(graph.module, [operands[position].data for position in given.computed])


def examples(target):
    """Each example, with its parameters tied as the target wants."""
    for operator in FORMS:
        kernel = target.kernel_of(operator([]))
        for precision in PRECISIONS:
            if case := example(operator, precision, tied=bool(kernel and kernel.tie)):
                yield case


def claimed_examples(target):
    """Those that the target says it can run."""
    return [case for case in examples(target) if target.supports(case.node)]


@cache
def _interpreter():
    return Interpreter(Context.standalone())


def _is_real(array):
    return array is not None and array.dtype == np.float32


def _traced(operator, given, constants, results=None):
    """`constants` has a value for each operand, or False. Computed ones lend only their types."""

    def build(g, *inputs):
        computed = dict(zip(given.computed, inputs, strict=True))
        operands = [
            computed.get(position, value or None) for position, value in enumerate(constants)
        ]
        types = results and [TensorType(value.dtype, value.shape) for value in results]
        node = g.node(operator, *operands, types=types, **given.options)
        for result, like in zip(node.results, results or (), strict=False):
            result.qparam = like.qparam
        if isinstance(node, ops.Add | ops.Sub):
            node.pot_scale_int16 = False
        return node.results

    return trace(build, *(constants[position] for position in given.computed))


def _retyped(node, numbers, precision, tied):
    """For each real operand and result, a constant of its numbers in the precision's type."""
    if precision in (*_PLAIN, *NARROW):
        dtype = _PLAIN.get(precision, precision)
        return {
            value: Value.constant(array > 0 if dtype is DType.BOOL else array, dtype)
            for value, array in numbers.items()
        }
    is_layer = isinstance(node, ops.Linear)
    if precision in _WEIGHTS:
        if not (is_layer or isinstance(node, ops.EmbeddingLookup)):
            return {}
        weights, axis = (node.filter, node.output_axis) if is_layer else (node.input, 0)
        return {weights: _by_channel(numbers[weights], _WEIGHTS[precision], axis)}
    dtype, twins = _QUANTIZED[precision], {}
    for value, array in numbers.items():
        covered = np.hstack([each.ravel() for each in numbers.values()]) if tied else array
        qparam = _covering(covered, dtype)
        if value is node.result and type(node) in _FIXED_RANGES:
            qparam = _fixed(*_FIXED_RANGES[type(node)], dtype)
        twins[value] = _encoded(array, dtype, qparam)
    if is_layer and numbers:
        if dtype is not DType.UINT8:
            twins[node.filter] = _by_channel(numbers[node.filter], DType.INT8, node.output_axis)
        if node.bias:
            scale = np.multiply(twins[node.filter].qparam.scale, twins[node.input].qparam.scale)
            wide = DType.INT64 if dtype is DType.INT16 else DType.INT32
            twins[node.bias] = _encoded(numbers[node.bias], wide, QParam(scale, 0 * scale))
    return twins


def _encoded(array, dtype, qparam):
    return Value.constant(qparam.quantize(array, dtype), dtype, qparam=qparam)


def _covering(array, dtype):
    (lowest, highest), low, high = dtype.limits, array.min(initial=0), array.max(initial=1e-3)
    if dtype is DType.INT16:
        return QParam(max(-low, high) / highest, 0)
    scale = (high - low) / (highest - lowest)
    return QParam(scale, round(lowest - low / scale))


def _fixed(low, high, dtype):
    if dtype is DType.INT16:
        return QParam(max(-low, high) / 2**15, 0)
    scale = (high - low) / 2**8
    return QParam(scale, dtype.limits[0] - low / scale)


def _by_channel(array, dtype, axis):
    others = tuple(other for other in range(array.ndim) if other != axis)
    scale = np.abs(array).max(others) / dtype.limits[1]
    return _encoded(array, dtype, QParam(scale, 0 * scale, axis))
