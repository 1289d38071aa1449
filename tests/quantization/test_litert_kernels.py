"""The table of LiteRT's integer kernels, held against LiteRT itself."""

import numpy as np
import pytest

from circle_core import DType, ops
from circle_core.ops import Activation
from circle_core.testing import f32, kinds, randn, trace
from circle_interpreter.api import sqnr
from litert import run_on_litert
from quantizing import fidelity_on_litert, quantize

IMAGE = f32(1, 4, 4, 4)
X = randn(1, 4, 4, 4).clip(-2, 2)
POSITIVE = np.abs(randn(1, 4, 4, 4, seed=1)) + 0.5
PADDINGS = [[0, 0], [1, 1], [1, 0], [0, 0]]
CHOICE = randn(1, 4, 4, 4, seed=2) > 0
WINDOW = {"filter_h": 2, "filter_w": 2}

# fmt: off
CASES = {
    **{name: lambda g, x, y, name=name: getattr(g, name)(x) for name in (
        "abs", "neg", "square", "exp", "relu", "relu6", "relu_n1_to_1", "relu_0_to_1", "elu", "gelu",
        "logistic", "tanh", "hard_swish", "softmax", "log_softmax", "l2_normalization", "sin", "cos",
    )},
    **{name: lambda g, x, y, name=name: getattr(g, name)(y) for name in ("log", "sqrt", "rsqrt")},
    **{name: lambda g, x, y, name=name: getattr(g, name)(x, y) for name in (
        "add", "sub", "mul", "div", "maximum", "minimum", "squared_difference", "batch_mat_mul",
    )},
    **{name: lambda g, x, y, name=name: getattr(g, name)(x, [1]) for name in (
        "mean", "sum", "reduce_max", "reduce_min", "reduce_prod", "reverse_v2", "expand_dims",
    )},
    **{
        name: lambda g, x, y, name=name: g.select_v2(getattr(g, name)(g.add(x, 9.0), y), x, y)
        for name in ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal")
    },
    "conv": lambda g, x, y: g.conv2d(x, randn(3, 3, 3, 4), randn(3)),
    "grouped_conv": lambda g, x, y: g.conv2d(x, randn(6, 3, 3, 2), randn(6)),
    "depthwise": lambda g, x, y: g.depthwise_conv2d(x, randn(1, 3, 3, 8), randn(8)),
    "transpose_conv": lambda g, x, y: g.transpose_conv([1, 4, 4, 3], randn(3, 2, 2, 4), x, randn(3)),
    "transpose_conv_without_bias": lambda g, x, y: g.transpose_conv([1, 4, 4, 3], randn(3, 2, 2, 4), x),
    "fully_connected": lambda g, x, y: g.fully_connected(x, randn(5, 64), randn(5)),
    "fully_connected_without_bias": lambda g, x, y: g.fully_connected(x, randn(5, 4), None),
    "computed_filter": lambda g, x, y: g.fully_connected(x, g.reshape(y, [4, 16]), None),
    "constant_matmul": lambda g, x, y: g.batch_mat_mul(x, randn(4, 3) + 1),
    "add_with_relu": lambda g, x, y: g.add(x, randn(4), activation=Activation.RELU),
    "add_n": lambda g, x, y: g.add_n(x, y, x),
    "cumsum": lambda g, x, y: g.cumsum(x, 1),
    "pow": lambda g, x, y: g.pow(y, 2.0),
    "prelu": lambda g, x, y: g.prelu(x, randn(1, 1, 4)),
    "leaky_relu": lambda g, x, y: g.leaky_relu(x, alpha=0.2),
    "average_pool": lambda g, x, y: g.average_pool2d(x, **WINDOW),
    "max_pool": lambda g, x, y: g.max_pool2d(x, **WINDOW),
    "l2_pool": lambda g, x, y: g.l2_pool2d(x, **WINDOW),
    "resize_bilinear": lambda g, x, y: g.resize_bilinear(x, [6, 6]),
    "resize_nearest": lambda g, x, y: g.resize_nearest_neighbor(x, [6, 6]),
    "reshape": lambda g, x, y: g.reshape(x, [8, 8]),
    "squeeze": lambda g, x, y: g.squeeze(x),
    "transpose": lambda g, x, y: g.transpose(x, [0, 3, 1, 2]),
    "slice": lambda g, x, y: g.slice(x, [0, 1, 1, 0], [1, 2, 2, 4]),
    "strided_slice": lambda g, x, y: g.strided_slice(x, [0, 0], [1, 4], [1, 2]),
    "split": lambda g, x, y: g.node(ops.Split, 3, x, num_splits=2).results,
    "split_v": lambda g, x, y: g.node(ops.SplitV, x, [1, 3], 3, num_splits=2).results,
    "unpack": lambda g, x, y: g.node(ops.Unpack, x, num=4, axis=1).results,
    "gather": lambda g, x, y: g.gather(x, [2, 0], axis=1),
    "gather_nd": lambda g, x, y: g.gather_nd(x, [[0, 1]]),
    "tile": lambda g, x, y: g.tile(x, [1, 2, 1, 1]),
    "broadcast_to": lambda g, x, y: g.broadcast_to(x, [2, 4, 4, 4]),
    "reverse_sequence": lambda g, x, y: g.reverse_sequence(x, [3], seq_dim=1),
    "pad": lambda g, x, y: g.pad(x, PADDINGS),
    "pad_v2": lambda g, x, y: g.pad_v2(x, PADDINGS, 3.0),
    "mirror_pad": lambda g, x, y: g.mirror_pad(x, PADDINGS),
    "depth_to_space": lambda g, x, y: g.depth_to_space(x, block_size=2),
    "space_to_depth": lambda g, x, y: g.space_to_depth(x, block_size=2),
    "space_to_batch": lambda g, x, y: g.space_to_batch_nd(x, [2, 2], [[1, 1], [0, 0]]),
    "batch_to_space": lambda g, x, y: g.batch_to_space_nd(g.reshape(x, [4, 4, 4]), [2], [[0, 0]]),
    "concatenation": lambda g, x, y: g.concatenation(g.tanh(x), y, x, axis=3),
    "pack": lambda g, x, y: g.pack(g.logistic(x), y),
    "select": lambda g, x, y: g.select(CHOICE, x, y),
    "select_v2": lambda g, x, y: g.select_v2(CHOICE, x, 2.5),
    "one_hot": lambda g, x, y: g.add(x, g.one_hot([1, 3, 0, 2], 4, 2.0, -1.0)),
    "top_k": lambda g, x, y: g.node(ops.TopKV2, x, 2).result,
    "arg_max": lambda g, x, y: g.arg_max(g.add(x, [0, 0, 9.0, 0]), 3),
    "arg_min": lambda g, x, y: g.arg_min(g.add(x, [0, 0, -9.0, 0]), 3),
    "shape": lambda g, x, y: g.add(g.cast(g.shape(x), dtype=DType.FLOAT32), y),
    "zeros_like": lambda g, x, y: g.add(g.zeros_like(x), y),
    "update_slice": lambda g, x, y: g.dynamic_update_slice(x, randn(1, 1, 4, 4), [0, 1, 0, 0]),
}
# fmt: on

FLOAT_IN_INT8 = {
    "sin", "cos", "div", "pow", "add_n", "cumsum", "l2_pool", "computed_filter", "shape",
    "reverse_sequence", "zeros_like", "reduce_prod",
}  # fmt: skip
LAYERS = [
    name for name in CASES if name.startswith(("conv", "depthwise", "transpose_conv", "fully"))
]


@pytest.mark.parametrize(("scheme", "decibels"), [("int8", 33), ("int16x8", 40)])
@pytest.mark.parametrize("name", CASES)
def test_litert_runs_the_operator(name, scheme, decibels):
    graph = trace(CASES[name], IMAGE, IMAGE)
    assert fidelity_on_litert(graph, scheme, [X, POSITIVE]) > decibels
    if scheme == "int8":
        is_float = any(node.result.dtype.is_float and node.kind != "Dequantize" for node in graph)
        assert is_float == (name in FLOAT_IN_INT8)


@pytest.mark.parametrize(("scheme", "decibels"), [("w8", 35), ("w4", 15)])
@pytest.mark.parametrize("name", LAYERS)
def test_litert_runs_the_layer_with_integer_weights(name, scheme, decibels):
    graph = trace(CASES[name], IMAGE, IMAGE)
    assert fidelity_on_litert(graph, scheme, [X, POSITIVE], skip="choose_weight_widths") > decibels
    assert graph.nodes[0].filter.is_quantized


def test_squared_difference_is_spelled_out_for_int16():
    graph = trace(CASES["squared_difference"], IMAGE, IMAGE)
    fidelity_on_litert(graph, "int16x8", [X, POSITIVE])
    assert kinds(graph) == ["Quantize", "Quantize", "Sub", "Mul", "Dequantize"]
    assert not graph.nodes[2].pot_scale_int16


def test_fused_tanh_becomes_an_operator_and_a_bias_is_supplied():
    weights = randn(3, 1, 1, 4) / 4
    graph = trace(lambda g, x: g.conv2d(x, weights, None, activation=Activation.TANH), IMAGE)
    quantize(graph, "int8", data=[[X]], input_type="float32", output_type="float32")
    assert kinds(graph) == ["Quantize", "Conv2D", "Tanh", "Dequantize"]
    assert sqnr(np.tanh(X @ weights.reshape(3, 4).T), run_on_litert(graph.module, [X])[0]) > 33
