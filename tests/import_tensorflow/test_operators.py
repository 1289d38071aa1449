"""Each converter against numpy, on LiteRT."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from circle_core import DType, ModelError
from circle_core.testing import kinds, randn
from graph_defs import node, placeholder
from litert import run_on_litert

X = randn(2, 5, 6, 4)
W, C, POSITIVE = randn(3, 2, 4, 3), randn(4), np.abs(randn(4, seed=1)) + 0.5
STEP, TO_NCHW = [1, 1, 1, 1], (0, 3, 1, 2)


def windows(x, size, stride=(1, 1), borders=((0, 0), (0, 0)), fill=0):
    """[batch, rows, columns, channels, *size]"""
    padded = np.pad(x, [(0, 0), *borders, (0, 0)], constant_values=fill)
    return sliding_window_view(padded, size, (1, 2))[:, :: stride[0], :: stride[1]]


def conv(x, weights, *window):
    return np.einsum("nhwcij,ijco->nhwo", windows(x, weights.shape[:2], *window), weights)


def transposed_conv(x, weights):
    """With a stride of 2, and nothing cut off."""
    rows, columns = weights.shape[:2]
    full = np.zeros((2, 8 + rows, 10 + columns, weights.shape[2]))
    for i, j in np.ndindex(rows, columns):
        full[:, i : i + 9 : 2, j : j + 11 : 2] += x @ weights[i, j].T
    return full


def strided(begin, end, strides, **masks):
    return node("StridedSlice", "y", "x", begin, end, strides, **masks)


def on_levels(x, low, high, steps):
    scale = (high - low) / steps
    zero = np.round(-low / scale)
    return (np.clip(np.floor(x / scale + zero + 0.5), 0, steps) - zero) * scale


SAME = (1, 1), (0, 1)
BACK = W.transpose(0, 1, 3, 2).copy()
# fmt: off
CASES = {
    "convolution": (
        node("Conv2D", "y", "x", W, strides=[1, 2, 1, 1], padding="SAME", T=np.float32),
        conv(X, W, (2, 1), SAME),
    ),
    "explicit padding": (
        node("Conv2D", "y", "x", W, strides=STEP, padding="EXPLICIT",
             explicit_paddings=[0, 0, 2, 0, 1, 3, 0, 0]),
        conv(X, W, (1, 1), ((2, 0), (1, 3))),
    ),
    "channels first": (
        node("Transpose", "t", "x", list(TO_NCHW))
        + node("Conv2D", "c", "t", W, strides=[1, 1, 2, 1], padding="EXPLICIT", data_format="NCHW",
               explicit_paddings=[0, 0, 0, 0, 2, 0, 1, 3])
        + node("BiasAdd", "b", "c", C[:3], data_format="NCHW")
        + node("MaxPool", "y", "b", ksize=[1, 1, 1, 2], strides=STEP, padding="VALID", data_format="NCHW"),
        windows(conv(X, W, (2, 1), ((2, 0), (1, 3))) + C[:3], (1, 2)).max((4, 5)).transpose(TO_NCHW),
    ),
    "depthwise": (
        node("DepthwiseConv2dNative", "y", "x", W, strides=STEP, padding="VALID"),
        np.einsum("nhwcij,ijcm->nhwcm", windows(X, (3, 2)), W).reshape(2, 3, 5, 12),
    ),
    "transposed": (
        node("Conv2DBackpropInput", "y", [2, 9, 12, 3], BACK, "x", strides=[1, 2, 2, 1], padding="SAME"),
        transposed_conv(X, BACK)[:, 1:10],
    ),
    "average": (
        node("AvgPool", "y", "x", ksize=[1, 3, 2, 1], strides=STEP, padding="SAME"),
        np.nanmean(windows(X, (3, 2), (1, 1), SAME, np.nan), (4, 5)),
    ),
    "batch norm": (
        node("FusedBatchNormV3", "y", "x", C, C, -C, POSITIVE, is_training=False, epsilon=0.1),
        (X + C) / np.sqrt(POSITIVE + 0.1) * C + C,
    ),
    "batch norm trains by default": (
        node("FusedBatchNorm", "y", "x", C, C, -C, POSITIVE),
        (X - X.mean((0, 1, 2))) / np.sqrt(X.var((0, 1, 2)) + 1e-4) * C + C,
    ),
    "product": (node("BatchMatMulV2", "y", "x", "x", adj_y=True), X @ X.swapaxes(2, 3)),
    "nearest": (node("ResizeNearestNeighbor", "y", "x", [10, 3]), X.repeat(2, 1)[:, :, ::2]),
    "leaky": (node("LeakyRelu", "y", "x"), np.maximum(X, 0.2 * X)),
    "select by row": (
        node("Neg", "n", "x") + node("Select", "y", [True, False], "x", "n"),
        np.stack([X[0], -X[1]]),
    ),
    "mean": (node("Mean", "y", "x", [-1, 1, 3], keep_dims=True), X.mean((1, 3), keepdims=True)),
    "no axes": (node("Sum", "y", "x", np.int32([])), X),
    "argmax": (node("ArgMax", "y", "x", -2), X.argmax(2)),
    "backwards": (strided([0, 3], [0, 0], [1, -2], begin_mask=1, end_mask=3), X[:, 3::-2]),
    "ellipsis": (
        strided([0, 0, -1, 0], [0, 0, 0, 0], STEP, new_axis_mask=9, ellipsis_mask=2, shrink_axis_mask=4),
        X[None, ..., -1, None],
    ),
    "the rest of a split": (
        node("SplitV", "s", "x", [1, -1, 2], 2, num_split=3) + node("ConcatV2", "y", "s:2", "s:1", -2, N=2),
        np.concatenate([X[:, :, 4:], X[:, :, 1:4]], 2),
    ),
    "a computed shape": (
        node("Shape", "s", "x")
        + node("StridedSlice", "batch", "s", [0], [1], [1], shrink_axis_mask=1)
        + node("Pack", "dims", "batch", 30, -1)
        + node("Reshape", "y", "x", "dims"),
        X.reshape(2, 30, 4),
    ),
    "mirror": (
        node("MirrorPad", "y", "x", [[0, 0], [2, 1], [0, 0], [0, 1]], mode="SYMMETRIC"),
        np.pad(X, [(0, 0), (2, 1), (0, 0), (0, 1)], "symmetric"),
    ),
    "crossed bounds": (node("ClipByValue", "y", "x", 1.0, -1.0), np.ones_like(X)),
    "one block": (
        node("SpaceToBatchND", "y", "x", [2], [[1, 0]]),
        np.concatenate([np.pad(X, [(0, 0), (1, 0), (0, 0), (0, 0)])[:, n::2] for n in range(2)]),
    ),
    "four bits": (
        node("FakeQuantWithMinMaxArgs", "y", "x", min=-1.1, max=2.0, num_bits=4),
        on_levels(X, -1.1, 2.0, 15),
    ),
}
# fmt: on


@pytest.mark.parametrize("case", CASES)
def test_the_values(convert, case):
    graph, expected = CASES[case]
    (found,) = run_on_litert(convert(placeholder("x", None, 5, 6, 4) + graph), [X])
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, atol=1e-5, rtol=1e-5)


# fmt: off
UNARY = {
    "Abs": np.abs, "Ceil": np.ceil, "Cos": np.cos, "Exp": np.exp, "Floor": np.floor, "Log": np.log,
    "Neg": np.negative, "Reciprocal": np.reciprocal, "Round": np.rint, "Sign": np.sign,
    "Sin": np.sin, "Sqrt": np.sqrt, "Tan": np.tan, "Tanh": np.tanh, "Rsqrt": lambda x: x**-0.5,
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)), "Softmax": lambda x: np.exp(x) / np.exp(x).sum(),
}
BINARY = {
    "AddV2": np.add, "Equal": np.equal, "FloorDiv": np.floor_divide, "FloorMod": np.mod,
    "Greater": np.greater, "GreaterEqual": np.greater_equal, "Less": np.less,
    "LessEqual": np.less_equal, "Maximum": np.maximum, "Minimum": np.minimum,
    "NotEqual": np.not_equal, "Pow": np.power, "RealDiv": np.divide,
}
# fmt: on


@pytest.mark.parametrize("operator", [*UNARY, *BINARY])
def test_the_operators_that_numpy_has(convert, operator):
    x, other = np.float32([0.5, 1.25, 2.5, 3.75]), np.float32([-2, 1.25, 3, 0.5])
    function, rest = (UNARY[operator], []) if operator in UNARY else (BINARY[operator], [other])
    (found,) = run_on_litert(convert(placeholder("x", 4) + node(operator, "y", "x", *rest)), [x])
    np.testing.assert_allclose(found, function(x, *rest), rtol=1e-5, strict=True)


BYTES, HALVES = np.int8([[-7, 100, 0], [90, -120, 3]]), np.float16([[1, 3, 2]])
# fmt: off
TYPED_CASES = {
    "square": (BYTES, node("Square", "y", "x"), BYTES * BYTES),
    "sum": (BYTES, node("Sum", "y", "x", 1), np.int8([93, -27])),
    "mean": (BYTES, node("Mean", "y", "x", 1), np.int8([31, -9])),
    "cumsum": (BYTES, node("Cumsum", "y", "x", -1), BYTES.cumsum(1, np.int8)),
    "bias": (BYTES, node("BiasAdd", "y", "x", BYTES[0]), BYTES + BYTES[0]),
    "relu6": (BYTES, node("Relu6", "y", "x"), BYTES.clip(0, 6)),
    "ones": (BYTES > 0, node("OnesLike", "y", "x"), np.ones((2, 3), bool)),
    "short indices": (BYTES, node("ArgMax", "y", "x", 1, output_type=np.int16), np.int16([1, 0])),
    "long indices": (
        BYTES,
        node("TopKV2", "top", "x", 1, index_type=np.int64) + node("Identity", "y", "top:1"),
        np.int64([[1], [0]]),
    ),
    "nothing": (X[0, :0, 0], node("Max", "y", "x", 0), np.full(4, -np.inf, np.float32)),
    "argmax of halves": (HALVES, node("ArgMax", "y", "x", 1, T=np.float16), np.int64([1])),
    "shape of halves": (HALVES, node("Shape", "y", "x", T=np.float16), np.int32([1, 3])),
    "resized halves": (
        HALVES[None, ..., None],
        node("ResizeBilinear", "y", "x", [2, 3], T=np.float16),
        np.float32([[[[1], [3], [2]]] * 2]),
    ),
}
# fmt: on


@pytest.mark.parametrize("case", TYPED_CASES)
def test_other_types_than_float32(convert, case):
    x, graph, expected = TYPED_CASES[case]
    (found,) = run_on_litert(convert(placeholder("x", *x.shape, dtype=x.dtype) + graph), [x])
    np.testing.assert_array_equal(found, expected, strict=True)


def test_a_graph_trained_for_quantization_becomes_integer(convert):
    module = convert(
        placeholder("x", *X.shape)
        + node("FakeQuantWithMinMaxVars", "in", "x", -4.0, 4.1)
        + node("FakeQuantWithMinMaxVars", "w", W, -2.0, 2.0, narrow_range=True)
        + node("Conv2D", "c", "in", "w", strides=STEP, padding="VALID")
        + node("FakeQuantWithMinMaxArgs", "y", "c", min=-20.0, max=21.0)
    )
    assert kinds(module.main) == ["Quantize", "Conv2D", "Dequantize"]
    assert module.main.nodes[1].filter.dtype is DType.INT8
    exact = conv(on_levels(X, -4, 4.1, 255), on_levels(W, -2, 2, 254))
    error = run_on_litert(module, [X])[0] - on_levels(exact, -20, 21, 255)
    assert np.abs(error).max() < 1.01 * 41 / 255  # a tie may round the other way
    assert np.mean(np.abs(error) > 1e-4) < 0.05


def test_all_that_cannot_be_translated_is_named_at_once(convert):
    graph = (
        placeholder("x", *X.shape)
        + node("VariableV2", "w", dtype=np.float32, shape=(4,))
        + node("Mul", "m", "x", "w")
        + node("Lgamma", "g", "m")
        + node("MaxPool", "p", "x", ksize=[1, 1, 1, 2], strides=STEP, padding="VALID")
        + node("Relu", "r", "x", novel=1)
        + node("AddN", "y", "g", "p", "r")
    )
    with pytest.raises(ModelError) as caught:
        convert(graph)
    assert [line.partition(": ")[2] for line in caught.value.lines[1:]] == [
        "the graph is not frozen: convert its variables to constants in TensorFlow",
        "there is no converter for it",
        "its sizes reach across the batch or channels",
        "there is no translation of its attribute 'novel'",
    ]
