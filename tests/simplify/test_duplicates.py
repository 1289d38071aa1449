from functools import reduce

import numpy as np
import pytest

from circle_core import DType, Pipeline, QParam, SparseLevel, Sparsity, Value, ops
from circle_core.ops import Activation
from circle_core.testing import assert_unchanged, f32, randn, trace
from circle_simplify.duplicates import RemoveDuplicateConst
from litert import assert_rewrites

CSE = Pipeline(passes="common_subexpression_elimination")
WEIGHTS = randn(40, 4)
ALMOST = np.concatenate([WEIGHTS[:-1], -WEIGHTS[-1:]])


def twins(first, second=None):
    return trace(
        lambda g, x, y: g.pack(first(g, x, y), (second or first)(g, x, y)), *[f32(4, 4)] * 2
    )


def rounded(axis):
    qparam = QParam([1, 2, 3, 4], [0] * 4, axis)
    return lambda g, x, y: g.dequantize(g.quantize(x, dtype=DType.INT8, qparam=qparam))


@pytest.mark.parametrize(
    ("first", "second", "left"),
    [
        (lambda g, x, y: g.tanh(g.transpose(x, [1, 0])), None, ["Transpose", "Tanh"]),
        (lambda g, x, y: g.fully_connected(x, WEIGHTS), None, ["FullyConnected"]),
        (lambda g, x, y: g.node(ops.Split, 0, x, num_splits=2).results[1], None, ["Split"]),
        (lambda g, x, y: g.add(x, y), lambda g, x, y: g.add(y, x), ["Add"]),
        (rounded(0), None, ["Quantize", "Dequantize"]),
    ],
)
def test_twins_merge(first, second, left):
    assert_rewrites(CSE, twins(first, second), into=[*left, "Pack"])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (lambda g, x, y: g.sub(x, y), lambda g, x, y: g.sub(y, x)),
        (lambda g, x, y: g.add(x, y), lambda g, x, y: g.add(x, y, activation=Activation.RELU)),
        (
            lambda g, x, y: g.fully_connected(x, WEIGHTS),
            lambda g, x, y: g.fully_connected(x, ALMOST),
        ),
        (lambda g, x, y: g.div(x, 0.0), lambda g, x, y: g.div(x, -0.0)),
        (lambda g, x, y: g.random_uniform([2], types=[f32(2)]), None),
        (lambda g, x, y: g.custom(x, custom_code="Counter", types=[f32(2)]), None),
        (rounded(0), rounded(1)),
    ],
)
def test_operators_that_may_differ_stay(first, second):
    assert_unchanged(CSE, twins(first, second))


def test_long_twin_chains_merge_in_one_sweep():
    graph = twins(lambda g, x, y: reduce(lambda chain, _: g.tanh(chain), range(150), x))
    assert len(CSE.run(graph.module).changes) == 1
    assert len(graph) == 151


def test_two_outputs_stay_two_tensors():
    assert_unchanged(CSE, trace(lambda g, x: [g.abs(x), g.abs(x)], f32(2)))


def test_output_keeps_its_name():
    graph = trace(lambda g, x: [g.neg(g.abs(x)), g.abs(x, name="size")], f32(2))
    assert_rewrites(CSE, graph, into=["Abs", "Neg"])
    assert graph.outputs[1].name == "size"


def test_rewritten_weights_are_not_computed_for_a_comparison():
    reads = []
    large = Value.constant(randn(200, 200))

    def model(g, x):
        first, second = (large.derive(lambda data: reads.append(1) or data) for _ in range(2))
        return g.add(g.fully_connected(x, first), g.fully_connected(x, second))

    assert not CSE.run(trace(model, f32(1, 200)).module).changes
    assert not reads


def merged(first, second):
    graph = trace(lambda g: [g.reverse_v2(first, [0]), g.reverse_v2(second, [0])])
    RemoveDuplicateConst().run(graph)
    return graph.nodes[0].input is graph.nodes[1].input


@pytest.mark.parametrize(
    "dtype", [DType.FLOAT32, DType.FLOAT16, DType.INT64, DType.BOOL, DType.INT4]
)
def test_equal_constants_merge(dtype):
    assert merged(Value.constant(WEIGHTS, dtype), Value.constant(WEIGHTS, dtype))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (WEIGHTS, ALMOST),
        (WEIGHTS, WEIGHTS.reshape(4, 40)),
        ([0.0], [-0.0]),
        ([0.0], [0]),
        [Value.constant([1], DType.INT8, qparam=QParam(scale, 0)) for scale in (1, 2)],
    ],
)
def test_other_constants_stay_apart(first, second):
    assert not merged(first, second)


def test_sparse_constants_with_equal_elements_in_other_places_stay_apart():
    def sparse(column):
        levels = (
            SparseLevel(1),
            SparseLevel(segments=(0, 1), indices=(column,)),
        )
        return Value.sparse(np.ones(1, np.float32), Sparsity((0, 1), (), levels), Value(*f32(1, 2)))

    assert not merged(sparse(0), sparse(1))
