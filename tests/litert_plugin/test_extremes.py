"""Integer kernels at extreme sizes and ranges: LiteRT must do about as well as we simulate.

The tests run the cases that went wrong once. With SWEEP=1 they run every operator at every range.
"""

import os

import numpy as np
import pytest

from circle_core import Context, Pipeline
from circle_core.ops import Activation, Padding
from circle_core.testing import f32, randn, trace
from circle_interpreter.api import Interpreter, sqnr
from quantizing import quantize

ROW, LONG_ROW, IMAGE, LARGE_IMAGE = (4, 64), (1, 70_000), (1, 24, 24, 4), (1, 300, 300, 1)
RELU6 = {"activation": Activation.RELU6}


def positive(*shape):
    return np.abs(randn(*shape, seed=3)) / 10 + 1


def unary(name):
    return ROW, lambda g, x: getattr(g, name)(x)


def of_positives(name):
    return ROW, lambda g, x: getattr(g, name)(g.add(g.abs(x), 1e-6))


def binary(name, **options):
    return ROW, lambda g, x: getattr(g, name)(x, g.reverse_v2(x, [1]), **options)


def resize(height, width, **options):
    return IMAGE, lambda g, x: g.resize_bilinear(x, [height, width], **options)


def pool(size):
    return LARGE_IMAGE, lambda g, x: g.average_pool2d(
        x, filter_h=size, filter_w=size, stride_h=size, stride_w=size, padding=Padding.VALID
    )


# fmt: off
OPERATORS = {
    **{name: unary(name) for name in (
        "abs", "neg", "square", "relu", "relu6", "relu_n1_to_1", "relu_0_to_1", "elu", "gelu", "tanh",
        "logistic", "hard_swish", "softmax", "log_softmax", "l2_normalization",
    )},
    **{name: of_positives(name) for name in ("log", "sqrt", "rsqrt")},
    **{name: binary(name) for name in ("add", "sub", "mul", "maximum", "minimum", "squared_difference")},
    **{f"{name}_relu6": binary(name, **RELU6) for name in ("add", "sub", "mul")},
    **{f"{name}_constant": (ROW, lambda g, x, name=name: getattr(g, name)(x, randn(64)))
       for name in ("add", "sub", "mul", "maximum")},
    "exp": (ROW, lambda g, x: g.exp(g.minimum(x, 40.0))),
    "leaky_relu": (ROW, lambda g, x: g.leaky_relu(x, alpha=0.01)),
    "prelu": (ROW, lambda g, x: g.prelu(x, randn(64))),
    "greater": (ROW, lambda g, x: g.select_v2(g.greater(x, g.mul(g.abs(x), 0.5)), x, g.neg(x))),
    "concatenation": (ROW, lambda g, x: g.concatenation(x, g.tanh(x), axis=1)),
    **{f"long_{name}": (LONG_ROW, lambda g, x, name=name: getattr(g, name)(x))
       for name in ("softmax", "log_softmax", "l2_normalization")},
    "softmax_of_thousands": ((2, 4000), lambda g, x: g.softmax(x)),
    "softmax_of_hundreds": ((2, 500), lambda g, x: g.softmax(x)),
    "log_softmax_of_thousands": ((2, 4000), lambda g, x: g.log_softmax(x)),
    **{name: (ROW, lambda g, x, name=name: getattr(g, name)(x, [1]))
       for name in ("mean", "sum", "reduce_max")},
    **{f"long_{name}": (LONG_ROW, lambda g, x, name=name: getattr(g, name)(x, [1]))
       for name in ("mean", "sum")},
    **{f"image_{name}": (LARGE_IMAGE, lambda g, x, name=name: getattr(g, name)(x, [1, 2], keep_dims=True))
       for name in ("mean", "sum")},
    "mean_of_planes": ((1, 3, 200, 200), lambda g, x: g.mean(x, [2, 3])),
    "small_pool": pool(3), "large_pool": pool(290),
    "resize_up": resize(101, 67), "resize_far": resize(700, 3), "resize_down": resize(7, 11),
    "resize_corners": resize(101, 67, align_corners=True),
    "resize_centres": resize(101, 67, half_pixel_centers=True),
    "dense": (ROW, lambda g, x: g.fully_connected(x, randn(8, 64), randn(8))),
    "dense_relu6": (ROW, lambda g, x: g.fully_connected(x, randn(8, 64), randn(8), **RELU6)),
    "dense_without_bias": ((1, 2048), lambda g, x: g.fully_connected(x, positive(4, 2048), None)),
    "long_dense": ((1, 200_000), lambda g, x: g.fully_connected(x, positive(2, 200_000), randn(2))),
    "conv": (IMAGE, lambda g, x: g.conv2d(x, randn(4, 3, 3, 4), randn(4))),
    "conv_relu6": (IMAGE, lambda g, x: g.conv2d(x, randn(4, 3, 3, 4), randn(4), **RELU6)),
    "deep_conv": ((1, 3, 3, 2048), lambda g, x: g.conv2d(x, positive(2, 3, 3, 2048), np.zeros(2))),
    "wide_depthwise": ((1, 40, 40, 2),
                       lambda g, x: g.depthwise_conv2d(x, positive(1, 31, 31, 2), np.zeros(2))),
    "transpose_conv": ((1, 3, 3, 2048),
                       lambda g, x: g.transpose_conv([1, 3, 3, 2], positive(2, 3, 3, 2048), x)),
    "matmul": (ROW, lambda g, x: g.batch_matmul(x, x, adj_y=True)),
    "long_matmul": (LONG_ROW, lambda g, x: g.batch_matmul(x, x, adj_y=True)),
}
SPREADS = {
    "centred": lambda normal: normal,
    "full": lambda normal: 1 - np.abs(normal) / 50,  # every element near the end of the range
    "decades": lambda normal: 10 ** np.minimum(normal, 0),
}
ONCE_WRONG = [
    ("dense_without_bias", "int16x8", "full", 1),
    ("image_mean", "int16x8", "full", 1),
    ("image_sum", "int16x8", "full", 1),
    ("long_mean", "int16x8", "full", 1),
    ("long_sum", "int8", "full", 1),
    ("mean_of_planes", "int8", "full", 1),
    ("conv_relu6", "int16x8", "full", 1e6),
    ("softmax_of_hundreds", "int16x8", "centred", 30),
    ("large_pool", "int16x8", "full", 1),
    ("rsqrt", "int16x8", "decades", 100),
    ("resize_up", "int16x8", "centred", 1),
    ("resize_far", "int8", "centred", 1),
    ("softmax_of_thousands", "int16x8", "centred", 3),
    ("add_relu6", "int8", "centred", 1000),
]
# fmt: on
EVERYTHING = [
    (operator, scheme, spread, size)
    for operator in OPERATORS
    for scheme in ("int8", "int16x8")
    for spread in SPREADS
    for size in (1e-4, 0.03, 1, 5, 30, 1000, 1e6)
]
ENOUGH = {"int8": 24, "int16x8": 36}
"""Decibels. A kernel that reaches these may be coarser than we simulate."""


@pytest.mark.parametrize(
    ("operator", "scheme", "spread", "size"), EVERYTHING if os.environ.get("SWEEP") else ONCE_WRONG
)
def test_litert_is_as_accurate_as_we_say(operator, scheme, spread, size, builtin, xnnpack):
    shape, model = OPERATORS[operator]
    module, x = trace(model, f32(*shape)).module, np.float32(size * SPREADS[spread](randn(*shape)))
    simulator = Interpreter(Context.standalone(target="litert"), like_target=True)
    (expected,) = simulator.run(module.main, [x])
    options = {"quantize": scheme, "data": [[x]], "input_type": "float32", "output_type": "float32"}
    Pipeline(plugins=[], target="litert", options=options).run(module)
    simulated = sqnr(expected, simulator.run(module.main, [x])[0])
    least = min(simulated - 10, ENOUGH[scheme]) if simulated > 10 else -np.inf
    for runtime in builtin, xnnpack:
        assert sqnr(expected, runtime.run(module, [x])[0]) >= least, runtime.name


@pytest.mark.parametrize(
    ("operator", "scheme", "size", "reason"),
    [
        ("dense_without_bias", "int16x8", 1, None),
        ("image_mean", "int16x8", 1, None),
        ("mean_of_planes", "int8", 1, None),
        ("add_relu6", "int8", 3, None),
        ("add_relu6", "int8", 1000, "so far beyond its activation"),
        ("long_mean", "int16x8", 1, "70000 elements"),
        ("softmax_of_thousands", "int16x8", 3, "rows of 4000"),
    ],
)
def test_an_operator_stays_float_only_without_a_remedy_and_says_why(operator, scheme, size, reason):
    shape, model = OPERATORS[operator]
    graph = trace(model, f32(*shape))
    report = quantize(graph, scheme, target="litert", data=[[size * randn(*shape)]])
    reasons = [each["reason"] for each in report.facts["float_operators"]]
    assert [reason in each for each in reasons] == ([True] if reason else [])
