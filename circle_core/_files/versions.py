"""The operator version that LiteRT needs for a node, and the release that first had that version.

The version is how an old runtime knows to refuse a node, rather than ignore what is new in it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .. import ops
from .._ir.node import Node
from .._ir.types import DType
from .._ir.value import Value

Feature = DType | Callable[[Any], object]
"""What a version added: a type of the node's data, or whatever the function finds in the node."""

INT2, INT4, INT8, INT16, INT32, INT64 = (DType[f"INT{bits}"] for bits in (2, 4, 8, 16, 32, 64))
UINT4, UINT8, UINT16, UINT32 = (DType[f"UINT{bits}"] for bits in (4, 8, 16, 32))
BOOL, STRING, FLOAT16, BFLOAT16 = DType.BOOL, DType.STRING, DType.FLOAT16, DType.BFLOAT16
FLOAT8 = DType.FLOAT8_E4M3FN, DType.FLOAT8_E5M2
_TYPED_BY_RESULT = ops.Quantize, ops.Select, ops.SelectV2, ops.Fill, ops.SparseToDense


def required_version(node: Node) -> int:
    """The lowest version of its operator that has all that the node uses."""
    history = _LATER_VERSIONS.get(type(node))
    if history is None or (data := _data(node)) is None:
        return 1
    for version, (_, *features) in reversed(history.items()):
        for feature in features:
            if feature is data.dtype or (callable(feature) and feature(node)):
                return version
    return 1


def versioned_facts(node: Node) -> list[object]:
    """Beside the options, what a version rests on. While this stays, so does a file's version."""
    return [
        (value.dtype, len(value.shape), value.qparam and len(value.qparam.scale) > 1)
        for value in (*node.operands, *node.results)
        if value
    ]


def has_versions(node: Node) -> bool:
    """Whether we know what the versions of its operator mean."""
    return type(node) in _LATER_VERSIONS


def first_release(operator: type[Node], version: int) -> str:
    """The first release of TensorFlow Lite or LiteRT with that version; empty if we don't know."""
    if version in _LATER_VERSIONS.get(operator, ()):
        return _LATER_VERSIONS[operator][version][0]
    return next((release for release, added in _FIRST_VERSIONS.items() if operator in added), "")


def _data(node: Node) -> Value | None:
    """The tensor whose type picks the kernel."""
    if isinstance(node, _TYPED_BY_RESULT):
        return node.result
    return node.input if hasattr(node, "input") else next(iter(node.values), None)


def _operand(position: int, *dtypes: DType) -> Feature:
    return lambda node: any(
        value and value.dtype in dtypes for value in node.operands[position : position + 1]
    )


def _any_tensor(*dtypes: DType) -> Feature:
    return lambda node: any(value.dtype in dtypes for value in node.values)


def _rank_above(rank: int) -> Feature:
    return lambda node: any(value and value.rank > rank for value in node.operands)


def _option(name: str) -> Feature:
    return lambda node: node.options[name] != node._defaults[name]


def _broadcasts_above_rank_4(node: ops.Binary) -> bool:
    return node.x.shape != node.y.shape and max(node.x.rank, node.y.rank) > 4


def _is_plain_int16(node: Node) -> bool:
    return node.result.dtype is INT16 and not node.result.is_quantized


def _is_hybrid(node: Node) -> bool:
    """Float activations, with quantized weights."""
    return node.result.dtype.is_float and any(value.is_quantized for value in node.values)


def _is_per_channel(node: Node) -> bool:
    return any(value.qparam and len(value.qparam.scale) > 1 for value in node.values)


def _is_hybrid_per_channel(node: Node) -> bool:
    return _is_hybrid(node) and _is_per_channel(node)


def _is_hybrid_asymmetric(node: Node) -> bool:
    return _is_hybrid(node) and node.options["asymmetric_quantize_inputs"]


def _states_bias_type(node: Node) -> bool:
    return node.result.dtype is INT16 and node.options["quantized_bias_type"] is not DType.FLOAT32


def _is_grouped(node: ops.Conv2D) -> bool:
    return node.input.has_rank and node.input.shape[-1:] not in (node.filter.shape[-1:], (None,))


def _magnifies(node: ops.Mul) -> bool:
    scales = [value.qparam.scale[0] for value in node.values if value.is_quantized and value.qparam]
    return len(scales) == 3 and scales[0] * scales[1] >= scales[2]


# fmt: off
_ROWS: dict[tuple[type[Node], ...], dict[int, tuple[str, *tuple[Feature, ...]]]] = {
    # Layers.
    (ops.Conv2D,): {
        2: ("1.14", _is_hybrid), 3: ("1.14", INT8), 4: ("2.3", INT16),
        5: ("2.4", _is_hybrid_per_channel), 6: ("2.9", _is_grouped),
        7: ("2.11", _operand(1, INT4)), 8: ("2.15", _states_bias_type),
    },
    (ops.DepthwiseConv2D,): {
        2: ("1.12", lambda node: (node.dilation_h, node.dilation_w) != (1, 1)),
        3: ("1.14", INT8), 4: ("2.2", _is_hybrid), 5: ("2.3", INT16),
        6: ("2.3", _is_hybrid_per_channel), 7: ("2.11", _operand(1, INT4)),
    },
    (ops.TransposeConv,): {
        2: ("2.2", _operand(1, INT8)), 3: ("2.3", lambda node: node.bias),
        4: ("2.13", _option("activation")), 5: ("2.15", _states_bias_type),
    },
    (ops.FullyConnected,): {
        2: ("1.10", _option("weights_format")), 3: ("1.14", _is_hybrid), 4: ("1.14", INT8),
        5: ("2.0", _option("keep_num_dims")), 6: ("2.1", lambda node: len(node.operands) == 2),
        7: ("2.3", INT16), 8: ("2.3", lambda node: node.filter.sparsity),
        9: ("2.3", _is_hybrid_asymmetric), 10: ("2.11", _operand(1, INT4)),
        11: ("2.15", _states_bias_type), 12: ("2.17", _is_hybrid_per_channel),
        13: ("2.18", lambda node: node.input.dtype is INT16 and node.filter.dtype is INT4),
        14: ("2.21", _operand(1, INT2)),
    },
    (ops.BatchMatMul,): {2: ("2.3", INT8), 3: ("2.4", INT16), 4: ("2.5", _is_hybrid_asymmetric)},
    (ops.EmbeddingLookup,): {4: ("2.18", INT4, _is_per_channel), 5: ("2.21", INT2)},
    (ops.SVDF,): {2: ("1.14", _is_hybrid), 3: ("2.2", INT8), 4: ("2.3", _is_hybrid_asymmetric)},
    (ops.RNN, ops.UnidirectionalSequenceRNN, ops.BidirectionalSequenceRNN,
     ops.BidirectionalSequenceLSTM): {2: ("1.14", _is_hybrid), 3: ("2.3", _is_hybrid_asymmetric)},
    (ops.LSTM,): {
        2: ("1.10", _option("kernel_type")), 3: ("1.14", _is_hybrid),
        4: ("2.3", _is_hybrid_asymmetric),
    },
    (ops.UnidirectionalSequenceLSTM,): {
        2: ("1.14", _is_hybrid), 3: ("2.3", _is_hybrid_asymmetric),
        4: ("2.12", _option("diagonal_recurrent_tensors")),
    },
    (ops.ResizeBilinear,): {
        2: ("1.14", INT8), 3: ("2.2", _option("half_pixel_centers")), 4: ("2.5", INT16),
    },
    (ops.ResizeNearestNeighbor,): {
        2: ("1.14", INT8), 3: ("2.3", _option("half_pixel_centers"), _option("align_corners")),
        4: ("2.4", INT16),
    },
    (ops.AveragePool2D, ops.MaxPool2D, ops.Logistic, ops.Tanh): {
        2: ("1.14", INT8), 3: ("2.3", INT16),
    },
    (ops.Softmax,): {2: ("1.14", INT8), 3: ("2.3", INT16), 4: ("2.23", FLOAT16)},
    (ops.L2Normalization, ops.LogSoftmax, ops.SpaceToDepth, ops.Greater, ops.LessEqual): {
        2: ("1.14", INT8),
    },

    # Arithmetic.
    (ops.Add,): {
        2: ("1.14", INT8), 3: ("2.4", INT16), 4: ("2.6", INT64), 5: ("2.13", _is_plain_int16),
        6: ("2.23", FLOAT16),
    },
    (ops.Sub,): {
        2: ("1.14", INT8), 3: ("2.3", _broadcasts_above_rank_4), 4: ("2.4", INT64),
        5: ("2.4", INT16),
    },
    (ops.Mul,): {
        2: ("1.14", INT8), 3: ("1.15", _magnifies), 4: ("2.3", INT16), 5: ("2.6", INT64),
        6: ("2.11", DType.COMPLEX64), 7: ("2.13", _is_plain_int16, UINT32), 8: ("2.23", FLOAT16),
    },
    (ops.Div,): {2: ("2.3", _broadcasts_above_rank_4)},
    (ops.FloorDiv,): {2: ("1.14", DType.FLOAT32), 3: ("2.13", INT8, INT16)},
    (ops.FloorMod,): {2: ("2.13", INT8, INT16)},
    (ops.Maximum, ops.Minimum): {
        2: ("1.14", INT8), 3: ("2.3", _broadcasts_above_rank_4), 4: ("2.3", INT16),
    },
    (ops.SquaredDifference, ops.DepthToSpace): {2: ("2.5", INT8)},
    (ops.Equal,): {2: ("1.14", INT8), 3: ("2.3", STRING), 5: ("2.21", INT16)},
    (ops.NotEqual,): {2: ("1.14", INT8), 3: ("2.3", STRING), 4: ("2.21", INT16)},
    (ops.Less, ops.GreaterEqual): {2: ("1.14", INT8), 3: ("2.13", INT16)},
    (ops.Select,): {2: ("1.14", INT8), 3: ("2.12", _rank_above(4)), 4: ("2.12", UINT32)},
    (ops.SelectV2,): {2: ("2.12", UINT32)},

    # Functions of one element.
    (ops.Abs,): {
        2: ("2.4", INT8, UINT8), 3: ("2.5", INT16), 4: ("2.6", _is_plain_int16), 5: ("2.12", INT32),
    },
    (ops.Relu,): {2: ("2.1", INT8, UINT8), 3: ("2.5", INT16)},
    (ops.LeakyRelu,): {2: ("2.3", INT16)},
    (ops.Gelu,): {2: ("2.9", INT8, UINT8), 3: ("2.23", FLOAT16)},
    (ops.Exp,): {2: ("2.12", INT8, INT16)},
    (ops.Log,): {2: ("2.15", INT8, INT16)},
    (ops.Sqrt,): {2: ("2.21", INT8, INT16)},
    (ops.Rsqrt,): {2: ("2.5", INT8), 3: ("2.15", INT16)},
    (ops.Sin, ops.Cos): {2: ("2.23", FLOAT16)},
    (ops.Sign,): {2: ("2.12", INT32)},

    # Conversions.
    (ops.Quantize,): {
        2: ("1.15", INT16), 3: ("2.7", _is_per_channel), 4: ("2.21", _any_tensor(INT4)),
        5: ("2.21", _any_tensor(UINT4)),
    },
    (ops.Dequantize,): {
        2: ("1.14", INT8), 3: ("1.15", INT16, FLOAT16), 5: ("2.7", _is_per_channel),
        6: ("2.18", INT4), 7: ("2.21", INT2), 8: ("2.22", UINT4), 9: ("2.23", *FLOAT8),
    },
    (ops.FakeQuant,): {2: ("1.10", _option("narrow_range"))},
    (ops.Cast,): {
        2: ("2.7", _any_tensor(UINT32)), 3: ("2.8", _any_tensor(INT8)),
        4: ("2.9", _any_tensor(UINT16)), 5: ("2.12", _any_tensor(FLOAT16, DType.FLOAT64)),
        6: ("2.15", INT4), 7: ("2.17", _any_tensor(BFLOAT16)),
        8: ("2.21", _any_tensor(INT2, UINT4)), 9: ("2.23", _any_tensor(*FLOAT8)),
    },

    # Reductions.
    (ops.Mean,): {2: ("1.14", INT8), 3: ("2.4", INT16)},
    (ops.Sum,): {2: ("1.15", INT8)},
    (ops.ReduceMax, ops.ReduceMin, ops.Relu6): {2: ("1.14", INT8), 3: ("2.5", INT16)},
    (ops.ReduceProd,): {2: ("2.6", INT8, INT16)},
    (ops.ArgMax, ops.ArgMin): {2: ("1.14", INT8), 3: ("2.9", BOOL)},
    (ops.TopKV2,): {2: ("1.14", INT8), 3: ("2.13", _any_tensor(INT16))},
    (ops.Where,): {2: ("2.8", lambda node: node.condition.dtype is not BOOL)},

    # Moving data.
    (ops.Transpose,): {
        2: ("1.14", INT8), 3: ("1.15", BOOL), 4: ("2.3", _rank_above(4)), 5: ("2.4", INT16),
        6: ("2.12", _rank_above(5)), 7: ("2.14.4", INT4), 8: ("2.22", _rank_above(6), BFLOAT16),
        9: ("2.23", FLOAT16),
    },
    (ops.Concatenation,): {
        2: ("1.14", INT8), 3: ("2.3", INT16), 4: ("2.14", UINT32), 5: ("2.21", INT4),
        6: ("2.23", FLOAT16), 7: ("2.23", *FLOAT8),
    },
    (ops.Pack,): {2: ("1.14", INT8), 3: ("2.3", INT16), 4: ("2.13", UINT32), 5: ("2.23", *FLOAT8)},
    (ops.Unpack,): {
        2: ("1.14", INT8, UINT8), 3: ("2.2", BOOL), 4: ("2.3", INT16),
        5: ("2.22", FLOAT16, BFLOAT16), 6: ("2.23", *FLOAT8),
    },
    (ops.Split,): {2: ("1.14", INT8), 3: ("1.14", INT32), 4: ("2.3", INT16), 5: ("2.23", *FLOAT8)},
    (ops.SplitV,): {2: ("2.3", INT8), 3: ("2.23", *FLOAT8)},
    (ops.Slice,): {
        2: ("1.14", INT8), 3: ("1.14", STRING), 4: ("2.4", INT16), 5: ("2.5", _rank_above(4)),
        6: ("2.14", UINT32), 7: ("2.21", INT4), 8: ("2.23", FLOAT16),
    },
    (ops.StridedSlice,): {
        2: ("1.14", INT8), 3: ("2.1", BOOL), 4: ("2.2", _rank_above(4)), 5: ("2.5", STRING),
        6: ("2.6", _option("ellipsis_mask"), _option("new_axis_mask")), 7: ("2.14", UINT32),
        8: ("2.14", _option("offset")),
    },
    (ops.DynamicUpdateSlice,): {
        2: ("2.17", _operand(2, INT64)), 3: ("2.19", FLOAT16), 4: ("2.20", INT16),
        5: ("2.21", INT4), 6: ("2.22", BFLOAT16),
    },
    (ops.Gather,): {
        2: ("1.14", INT8), 3: ("1.15", BOOL), 4: ("2.4", INT16), 5: ("2.5", _option("batch_dims")),
        6: ("2.13", _operand(1, INT16)), 7: ("2.15", INT4), 8: ("2.23", *FLOAT8),
    },
    (ops.GatherNd,): {
        2: ("2.3", STRING), 3: ("2.5", INT16), 4: ("2.13", _operand(1, INT16)), 5: ("2.16", BOOL),
        6: ("2.23", *FLOAT8),
    },
    (ops.Pad, ops.PadV2): {
        2: ("1.14", INT8), 3: ("2.4", INT16), 4: ("2.6", _rank_above(4)), 5: ("2.20", BOOL),
        6: ("2.23", *FLOAT8),
    },
    (ops.MirrorPad,): {2: ("2.3", INT8), 3: ("2.12", INT16)},
    (ops.SpaceToBatchND, ops.BatchToSpaceND): {
        2: ("1.14", INT8), 3: ("2.3", lambda node: node.input.rank != 4), 4: ("2.12", INT16),
    },
    (ops.ReverseV2,): {2: ("2.2", BOOL), 3: ("2.5", INT8), 4: ("2.23", *FLOAT8)},
    (ops.Tile,): {2: ("2.2", STRING), 3: ("2.8", INT8)},
    (ops.Squeeze,): {2: ("2.5", STRING)},
    # It has no version 1.
    (ops.BroadcastTo,): {2: ("2.5", lambda _: True), 3: ("2.5", INT8, INT16), 4: ("2.23", *FLOAT8)},
    (ops.Fill,): {
        2: ("2.3", BOOL, STRING), 3: ("2.5", INT8, INT16), 4: ("2.12", FLOAT16),
        5: ("2.23", *FLOAT8),
    },
    (ops.Range,): {2: ("2.14", INT64)},
    (ops.SparseToDense,): {2: ("1.14", INT64), 3: ("1.15", INT8, UINT8)},
}
"""For each version of these operators, its first release and the features that need it."""
_LATER_VERSIONS = {operator: row for operators, row in _ROWS.items() for operator in operators}

_FIRST_VERSIONS: dict[str, tuple[type[Node], ...]] = {
    "1.6": (
        ops.BatchToSpaceND, ops.Div, ops.Gather, ops.Mean, ops.SpaceToBatchND, ops.Squeeze,
        ops.StridedSlice, ops.Sub, ops.Transpose,
    ),
    "1.7": (ops.Exp, ops.LSTM, ops.ResizeBilinear, ops.TopKV2),
    "1.8": (ops.PRelu,),
    "1.9": (
        ops.ArgMax, ops.ArgMin, ops.Floor, ops.Neg, ops.PadV2, ops.Sin, ops.SparseToDense,
        ops.TransposeConv,
    ),
    "1.10": (ops.ExpandDims, ops.Pow, ops.Rsqrt, ops.Shape, ops.Sqrt, ops.Sum),
    "1.10.1": (ops.Tile,),
    "1.11": (
        ops.LogicalAnd, ops.LogicalNot, ops.LogicalOr, ops.OneHot, ops.Pack, ops.ReduceAny,
        ops.ReduceMax, ops.ReduceMin, ops.ReduceProd, ops.Unpack,
    ),
    "1.12": (ops.Square, ops.ZerosLike),
    "1.13": (ops.Abs, ops.EmbeddingLookup, ops.Fill, ops.FloorMod, ops.Range),
    "1.13.1": (
        ops.Dequantize, ops.LeakyRelu, ops.MirrorPad, ops.ResizeNearestNeighbor, ops.SplitV,
        ops.SquaredDifference, ops.UnidirectionalSequenceLSTM,
    ),
    "1.14": (
        ops.AddN, ops.BidirectionalSequenceLSTM, ops.BidirectionalSequenceRNN, ops.Ceil, ops.Cos,
        ops.Elu, ops.Equal, ops.FloorDiv, ops.GatherNd, ops.Greater, ops.GreaterEqual, ops.Less,
        ops.LessEqual, ops.Log, ops.LogSoftmax, ops.Logistic, ops.MatrixDiag, ops.MatrixSetDiag,
        ops.Maximum, ops.Minimum, ops.NotEqual, ops.Quantize, ops.Rank, ops.ReverseSequence,
        ops.ReverseV2, ops.Round, ops.Select, ops.Slice, ops.Tanh, ops.UnidirectionalSequenceRNN,
        ops.Unique, ops.Where,
    ),
    "1.15": (ops.HardSwish, ops.If, ops.While),
    "2.1": (ops.DepthToSpace, ops.NonMaxSuppressionV4, ops.NonMaxSuppressionV5, ops.ScatterNd),
    "2.2": (ops.Densify, ops.SegmentSum, ops.SelectV2),
    "2.3": (ops.BatchMatMul,),
    "2.4": (ops.Cumsum,),
    "2.5": (
        ops.CallOnce, ops.ComplexAbs, ops.Conv3D, ops.Hashtable, ops.HashtableFind,
        ops.HashtableImport, ops.HashtableSize, ops.Imag, ops.Real, ops.Rfft2d,
    ),
    "2.6": (
        ops.AssignVariable, ops.BroadcastArgs, ops.Conv3DTranspose, ops.ReadVariable, ops.ReduceAll,
        ops.VarHandle,
    ),
    "2.8": (ops.Bucketize, ops.Multinomial, ops.RandomStandardNormal, ops.RandomUniform),
    "2.9": (ops.DynamicUpdateSlice, ops.Gelu),
    "2.10": (
        ops.Atan2, ops.Relu0To1, ops.UnsortedSegmentMax, ops.UnsortedSegmentProd,
        ops.UnsortedSegmentSum,
    ),
    "2.11": (ops.Sign, ops.UnsortedSegmentMin),
    "2.13": (ops.Bitcast, ops.BitwiseXor, ops.RightShift),
    "2.15": (ops.Dilate, ops.ReduceWindow, ops.StablehloRngBitGenerator, ops.StablehloScatter),
    "2.16": (
        ops.StablehloAdd, ops.StablehloGather, ops.StablehloMaximum, ops.StablehloMinimum,
        ops.StablehloMultiply, ops.StablehloPad, ops.StablehloReduceWindow,
    ),
    "2.17": (
        ops.StablehloAnd, ops.StablehloCase, ops.StablehloCbrt, ops.StablehloComposite,
        ops.StablehloShiftLeft,
    ),
}
"""By release, the operators that came with it. All that are older than 1.6 are left out."""
# fmt: on
