import numpy as np
import pytest

from circle_core import DType, ModelError, Pipeline, ops
from circle_core.testing import (
    assert_unchanged,
    f32,
    kinds,
    quantized,
    randn,
    random_inputs,
    tensor,
    trace,
)
from litert import assert_rewrites, run_on_litert

TO_NHWC, TO_NCHW = [0, 2, 3, 1], [0, 3, 1, 2]
CONVERT = Pipeline(passes="convert_nchw_to_nhwc")
INTERFACE = {"nchw_to_nhwc_input_shape": True, "nchw_to_nhwc_output_shape": True}
CUBE = f32(2, 3, 3, 3)


@pytest.mark.parametrize(
    ("model", "transposes_after"),
    [
        (lambda g, x: g.sub(randn(3, 1, 1), x), 1),
        (lambda g, x: g.tanh(x), 1),
        (lambda g, x: g.prelu(x, randn(3, 1, 1)), 1),
        (lambda g, x: g.pad(x, [[0, 0], [0, 0], [1, 0], [0, 2]]), 1),
        (lambda g, x: g.slice(x, [0, 1, 0, 0], [2, 2, 1, 3]), 1),
        (lambda g, x: g.node(ops.Split, 1, x, num_splits=3).results, 3),
        (lambda g, x: g.sum(x, [0]), 1),
        (lambda g, x: g.mean(x, [2, -2]), 1),
        (lambda g, x: g.mean(x, np.array([], np.int32)), 1),
        (lambda g, x: g.reduce_max(x, [0, 3]), 1),
        (lambda g, x: g.mean(x, [2, 3]), 0),
    ],
)
def test_operators_are_converted(model, transposes_after):
    graph = trace(model, CUBE)
    assert_rewrites(
        CONVERT, graph, into=["Transpose", *kinds(graph), *["Transpose"] * transposes_after]
    )


@pytest.mark.parametrize(
    "model",
    [
        lambda g, x, y: g.maximum(x, y),
        lambda g, x, y: g.relu(y),
        lambda g, x, y: g.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]),
        lambda g, x, y: g.transpose(g.relu(g.transpose(x, TO_NHWC)), TO_NCHW),
    ],
)
def test_operators_that_are_not_nchw_stay(model):
    assert_unchanged(CONVERT, trace(model, CUBE, f32(3, 3)))


def test_a_region_that_reaches_an_output_is_not_known_to_be_nhwc():
    graph = trace(lambda g, x: g.relu(g.transpose(x, TO_NHWC)), CUBE)
    assert_rewrites(CONVERT, graph, into=["Transpose", "Transpose", "Relu", "Transpose"])


def test_new_transposes_are_quantized():
    graph = trace(lambda g, x: g.relu(x, qparam=x.qparam), quantized(DType.INT8, 1, 2, 3, 4))
    assert_rewrites(CONVERT, graph)
    assert all(node.result.qparam == graph.inputs[0].qparam for node in graph)


@pytest.mark.parametrize("passes", ["", "convert_nchw_to_nhwc,remove_redundant_transpose"])
def test_the_interface_becomes_nhwc_and_keeps_its_names(passes):
    graph = trace(lambda g, x: g.mul(x, randn(2, 1, 1), name="scaled"), f32(None, 2, 4, 5))
    [image] = random_inputs(graph)
    [expected] = run_on_litert(graph.module, [image])
    Pipeline(passes=passes, options=INTERFACE).run(graph.module)
    assert kinds(graph) == ["Mul"]
    assert [value.name for value in (*graph.inputs, *graph.outputs)] == ["input_0", "scaled"]
    [found] = run_on_litert(graph.module, [image.transpose(TO_NHWC)])
    assert np.array_equal(found, expected.transpose(TO_NHWC))


def test_other_subgraphs_keep_their_interface():
    main, other = (trace(lambda g, x: g.relu(x), f32(1, 2, 3, 4)) for _ in range(2))
    main.module.add(other)
    Pipeline(plugins="none", options=INTERFACE).run(main.module)
    assert [graph.inputs[0].shape for graph in (main, other)] == [(1, 3, 4, 2), (1, 2, 3, 4)]


def test_an_input_that_cannot_be_transposed_is_an_error():
    graph = trace(lambda g, x: g.equal(x, x), tensor(DType.STRING, 1, 2, 3, 4))
    with pytest.raises(ModelError, match=r"input_0.*cannot be transposed"):
        Pipeline(options=INTERFACE).run(graph.module)
