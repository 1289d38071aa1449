"""The faults of onert that no single kernel shows."""

import pytest

from circle_core import Pipeline
from circle_core.testing import f32, kinds, randn, random_inputs, trace
from circle_interpreter.api import sqnr
from litert import run_on_litert

FLOAT_INTERFACE = {"input_type": "float32", "output_type": "float32"}


def loss_on_onert(onert, graph, scheme):
    inputs = random_inputs(graph)
    expected = run_on_litert(graph.module, inputs)
    options = {"quantize": scheme} if scheme else {}
    if scheme in ("uint8", "int8"):
        options |= {"data": [inputs], **FLOAT_INTERFACE}
    report = Pipeline(target="onert", options=options).run(graph.module)
    assert report.runs_on == ["onert"]
    return min(map(sqnr, expected, onert.run(graph.module, inputs, ".circle")))


def read_output(g, x):
    first = g.sin(x, name="first")
    return first, g.cos(g.exp(g.cos(first)))


@pytest.mark.parametrize("batch", [2, None])
@pytest.mark.parametrize("scheme", [None, "uint8"])
def test_an_output_that_is_read_too_is_not_overwritten(onert, scheme, batch):
    graph = trace(read_output, f32(batch, 8))
    assert loss_on_onert(onert, graph, scheme) > 30
    assert graph.outputs[0].name == "first"


def test_only_such_an_output_is_copied():
    graph = trace(read_output, f32(2, 8))
    Pipeline(target="onert").run(graph.module)
    assert kinds(graph) == ["Sin", "Cos", "Exp", "Cos", "Reshape"]


@pytest.mark.parametrize("scheme", ["uint8", "int8"])
def test_conversions_take_a_way_that_onert_gets_right(onert, scheme):
    graph = trace(lambda g, x: g.concatenation(x, g.add(x, x), axis=0), f32(2, 8))
    assert loss_on_onert(onert, graph, scheme) > 30


@pytest.mark.parametrize("batch", [1, 5])
def test_integer_weights_are_right(onert, batch):
    """It gives a FullyConnected's channels one scale, and crashes on a convolution of a batch."""

    def model(g, x):
        y = g.conv2d(x, randn(32, 3, 3, 8), randn(32))
        return g.fully_connected(y, randn(64, 32) * randn(64, 1), randn(64), keep_num_dims=True)

    assert loss_on_onert(onert, trace(model, f32(batch, 2, 2, 8)), "w8") > 25
