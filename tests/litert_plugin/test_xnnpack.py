"""What is quantized for XNNPACK stays on it, and what isn't still loads there."""

import numpy as np
import pytest

from circle_core import DType, Pipeline, ops
from circle_core.testing import assert_unchanged, f32, kinds, randn, trace
from circle_interpreter.api import sqnr

IMAGE = f32(1, 8, 8, 16)
X = randn(1, 8, 8, 16)


def conv(g, x):
    return g.conv2d(x, randn(16, 3, 3, 16) / 12, randn(16) / 4)


# fmt: off
SLOW_IN_INT8 = {
    "PRelu": lambda g, x: g.prelu(x, randn(1, 1, 16) / 4),
    "HardSwish": lambda g, x: g.hard_swish(x),
    "Softmax": lambda g, x: g.softmax(x),
    "Gelu": lambda g, x: g.gelu(x),
    "AveragePool2D": lambda g, x: g.average_pool2d(x, filter_h=2, filter_w=2, stride_h=2, stride_w=2),
    "BatchMatMul": lambda g, x: g.batch_matmul(x, x, adj_y=True),
    "Maximum": lambda g, x: g.maximum(x, g.tanh(x)),
}
# fmt: on


def depthwise(g, x):
    return g.depthwise_conv2d(x, randn(1, 9, 9, 16) / 9, randn(16))


def quantized(middle, scheme, target, runtime):
    """The model, the report, and the SQNR on the runtime."""
    module = trace(lambda g, x: middle(g, conv(g, x)), IMAGE).module
    (expected,) = runtime.run(module, [X])
    options = {"quantize": scheme}
    if scheme == "int8":
        options |= {"data": [[X]], "input_type": "float32", "output_type": "float32"}
    report = Pipeline(target=target, options=options).run(module)
    return module, report, sqnr(expected, runtime.run(module, [X])[0])


@pytest.mark.parametrize(
    ("kind", "middle", "scheme"),
    [*((*case, "int8") for case in SLOW_IN_INT8.items()), ("DepthwiseConv2D", depthwise, "w8")],
)
def test_only_the_default_target_lets_it_fall_off_and_says_so(
    kind, middle, scheme, xnnpack, off_the_delegate
):
    module, report, _ = quantized(middle, scheme, "litert", xnnpack)
    assert len(off_the_delegate.run(module, [])) == 1
    assert report.facts["slow_on_xnnpack"] == {kind: 1}
    assert any(kind in note and "--target xnnpack" in note for note in report.notes)

    module, report, decibels = quantized(middle, scheme, "xnnpack", xnnpack)
    assert not off_the_delegate.run(module, [])
    assert "slow_on_xnnpack" not in report.facts
    assert decibels > 25


def test_w8_convolutions_are_widened_on_loading_but_not_dense_layers(xnnpack, builtin):
    def middle(g, x):
        return g.fully_connected(depthwise(g, x), randn(4, 1024), randn(4))

    module, _, decibels = quantized(middle, "w8", "xnnpack", xnnpack)
    graph = module.main
    assert kinds(graph) == [
        "Dequantize",
        "Conv2D",
        "Dequantize",
        "DepthwiseConv2D",
        "FullyConnected",
    ]
    stored = [
        node.input if isinstance(node, ops.Dequantize) else node.filter for node in graph.nodes[::2]
    ]
    assert {value.dtype for value in stored} == {DType.INT8}
    assert decibels > 30
    assert quantized(middle, "w8", "xnnpack", builtin)[2] > 30


@pytest.mark.parametrize("operator", ["add", "mul", "div"])
@pytest.mark.parametrize("shape", [(2, 4), (None, 4), (None, None)])
def test_a_single_number_may_raise_the_rank_of_a_quantized_tensor(operator, shape, xnnpack):
    x, number = randn(2, 4), np.full([1, 1, 1, 1], 0.7, np.float32)
    module = trace(lambda g, x: g.tanh(getattr(g, operator)(g.tanh(x), number)), f32(*shape)).module
    assert_unchanged(Pipeline(passes=["raise_ranks_explicitly"], target="litert"), module.main)
    (expected,) = xnnpack.run(module, [x])
    options = {"quantize": "int8", "data": [[x]], "input_type": "float32", "output_type": "float32"}
    Pipeline(plugins=[], target="litert", options=options).run(module)
    (found,) = xnnpack.run(module, [x])
    assert found.shape == expected.shape
    assert sqnr(expected, found) > 30


def test_a_float_hard_swish_still_lets_its_input_lose_the_range_that_it_ignores(xnnpack):
    module, _, _ = quantized(
        lambda g, x: g.hard_swish(g.sub(g.mul(x, 4.0), 6.0)), "int8", "xnnpack", xnnpack
    )
    (swish,) = (node for node in module.main if isinstance(node, ops.HardSwish))
    grid = swish.input.producer.input.qparam
    assert (-128 - grid.zero_point[0]) * grid.scale[0] == pytest.approx(-3, abs=grid.scale[0])
