import subprocess
import sys

import numpy as np
import pytest

from circle_core import DType, Pipeline, QParam, SparseLevel, Sparsity, Value, ops, save
from circle_core.testing import assert_rewrites as assert_rewrites_on_interpreter
from circle_core.testing import assert_unchanged, f32, i32, kinds, randn, tensor, trace
from litert import assert_rewrites

DEFAULT = Pipeline(plugins="fold")
RELU, TANH = ops.Activation.RELU, ops.Activation.TANH


def used(make):
    """A graph in which what `make` builds is added to the input."""

    def build(g):
        made = make(g)
        return g.add(g.input(made.dtype, made.shape), made)

    return trace(build)


def int8(*shape, scale=0.1, axis=0):
    elements = np.random.default_rng(0).integers(-127, 128, shape)
    return Value.constant(elements, DType.INT8, qparam=QParam(scale, [3] * np.size(scale), axis))


def half(*shape):
    return Value.constant(randn(*shape), DType.FLOAT16)


def sparse(rows):
    """Only the first column is stored."""
    levels = SparseLevel(rows), SparseLevel(0, tuple(range(rows + 1)), (0,) * rows)
    return Value.sparse(randn(rows), Sparsity((0, 1), (), levels), Value(DType.FLOAT32, (rows, 4)))


FLAGS = {
    "fold_cast": lambda g: g.cast([2**40 + 5, -1], dtype=DType.INT32),
    "fold_densify": lambda g: g.densify(sparse(3)),
    "fold_dequantize": lambda g: g.dequantize(half(2, 3)),
    "fold_dwconv": lambda g: g.depthwise_conv2d(
        randn(1, 5, 5, 2), randn(1, 3, 3, 4), randn(4), stride_h=2, activation=RELU
    ),
    "fold_fully_connected": lambda g: g.fully_connected(
        randn(2, 3, 4), randn(5, 4), None, keep_num_dims=True
    ),
    "fold_gather": lambda g: g.gather(randn(2, 3, 4), [[2], [0]], axis=1, batch_dims=1),
    "fold_mul": lambda g: g.mul(randn(3, 1), randn(4), activation=RELU),
    "fold_reshape": lambda g: g.reshape(randn(6), [-1, 2]),
    "fold_shape": lambda g: g.shape(g.input(DType.FLOAT32, (2, 3))),
    "fold_sparse_to_dense": lambda g: g.sparse_to_dense([1], [3], [2.0], 7.0),
    "fold_squeeze": lambda g: g.squeeze(randn(1, 3, 1), squeeze_dims=[-1]),
}


@pytest.mark.parametrize("flag", FLAGS)
def test_a_flag_folds_its_operator_and_no_other(flag):
    assert_rewrites(Pipeline(passes=flag), used(FLAGS[flag]), into=["Add"])
    assert_unchanged(Pipeline(passes=FLAGS.keys() - {flag}), used(FLAGS[flag]))


def test_custom_add_v2_folds():
    def add_v2(g):
        return g.custom([[1], [2]], [3, 4], custom_code="AddV2", types=[i32(2, 2)])

    assert_rewrites_on_interpreter(Pipeline(passes="fold_add_v2"), used(add_v2), into=["Add"])


@pytest.mark.parametrize(
    "make",
    [
        lambda g: g.transpose(g.sqrt(g.abs(randn(2, 3))), [1, 0]),
        lambda g: g.sub(*g.node(ops.Split, 0, randn(4), num_splits=2).results),
        lambda g: g.neg(g.transpose(g.mul(randn(200, 100), randn(100)), [1, 0])),
        lambda g: g.tile([1.0], [100]),
        lambda g: g.add([-5, 9], [1, 1], activation=ops.Activation.RELU6),
        lambda g: g.rank(g.input(DType.FLOAT32, (None, 3))),
        lambda g: g.gather(g.shape(g.input(DType.FLOAT32, (None, 5))), [1]),
    ],
    ids=[
        "chain",
        "two results",
        "large",
        "small growth",
        "clamped integers",
        "rank",
        "static dimension",
    ],
)
def test_folds_by_default(make):
    assert_rewrites(DEFAULT, used(make), into=["Add"])


@pytest.mark.parametrize(
    "make",
    [
        lambda g: g.tile([[1.0]], [4096, 4096]),
        lambda g: g.dequantize(half(4, 4)),
        lambda g: g.dequantize(int8(4, 4)),
        lambda g: g.cast(half(100, 100), dtype=DType.FLOAT32),
        lambda g: g.densify(sparse(3)),
        lambda g: g.fully_connected(randn(1, 4), randn(2, 4), None, activation=TANH),
        lambda g: g.fully_connected(randn(1, 4), int8(2, 4), None),
        lambda g: g.depthwise_conv2d(randn(1, 2, 2, 2), int8(1, 1, 1, 2), randn(2)),
        lambda g: g.mul(int8(4), int8(4), qparam=QParam(0.5, 0)),
        lambda g: g.reshape(int8(4), [2, 2], qparam=QParam(0.5, 0)),
        lambda g: g.concatenation(int8(2), int8(2, scale=0.3), qparam=QParam(0.1, 3)),
        lambda g: g.reshape(int8(2, 3, scale=[1, 2]), [3, 2]),
        lambda g: g.transpose(int8(2, 2, scale=[1, 2]), [1, 0], qparam=QParam([1, 2], [3, 3], 0)),
        lambda g: g.gather(randn(3), [3]),
        lambda g: g.gather(randn(3), [-1]),
        lambda g: g.div([1], [0]),
        lambda g: g.cast([3e9], dtype=DType.INT32),
        lambda g: g.shape(g.input(DType.FLOAT32, (None, 3))),
        lambda g: g.gather(g.shape(g.input(DType.FLOAT32, (None, 3))), [0]),
        lambda g: g.random_uniform([2], types=[f32(2)]),
        lambda g: g.custom([1.0], custom_code="Mystery", types=[f32(1)]),
    ],
)
def test_stays_by_default(make):
    assert_unchanged(DEFAULT, used(make))


def test_shared_weights_are_not_duplicated_unless_asked():
    def tied(g, x):
        weights = g.constant(randn(40, 40))
        return g.add(g.mul(x, weights), g.reshape(weights, [1, 40, 40]))

    assert_unchanged(DEFAULT, trace(tied, f32(40, 40)))
    assert_rewrites(Pipeline(passes="fold_reshape"), trace(tied, f32(40, 40)), into=["Mul", "Add"])


def test_even_a_requested_fold_has_a_limit():
    graph = used(lambda g: g.mul(randn(2**16, 1), randn(2**16)))
    assert_unchanged(Pipeline(passes="fold_mul"), graph)


SCALES = [0.5, 1, 2]


@pytest.mark.parametrize(
    ("move", "scales", "axis"),
    [
        (lambda g, q, **claim: g.squeeze(q, **claim), SCALES, 0),
        (lambda g, q, **claim: g.transpose(q, [2, 0, 1], **claim), SCALES, 2),
        (lambda g, q, **claim: g.gather(q, [2, 0], axis=1, **claim), [2, 0.5], 1),
    ],
    ids=["squeeze", "transpose", "gather"],
)
def test_scales_follow_their_channels(move, scales, axis):
    source = int8(1, 3, 4, scale=SCALES, axis=1)
    expected = QParam(scales, [3] * len(scales), axis)
    graph = trace(lambda g: move(g, source, qparam=expected))
    reals = trace(lambda g: move(g, g.constant(source.qparam.dequantize(source.data))))
    DEFAULT.run(graph.module)
    DEFAULT.run(reals.module)
    (folded,) = graph.outputs
    assert folded.qparam == expected
    np.testing.assert_array_equal(folded.qparam.dequantize(folded.data), reals.outputs[0].data)


def test_quantized_constants_move_bit_for_bit():
    def moved(g):
        joined = g.concatenation(int8(2, 3), int8(1, 3), qparam=QParam(0.1, 3))
        return g.dequantize(g.transpose(joined, [1, 0]))

    assert_rewrites(DEFAULT, used(moved), into=["Dequantize", "Add"], tolerance=0)


def test_one_zero_point_serves_all_channels():
    weights = Value.constant([[4], [4]], DType.INT8, qparam=QParam([1, 10], [1]))
    graph = trace(lambda g: g.dequantize(weights))
    Pipeline(passes="fold_dequantize").run(graph.module)
    assert graph.outputs[0].data.tolist() == [[3], [30]]


def test_dequantize_folds_through_a_gather_and_leaves_the_table_for_others():
    def lookup(g, ids):
        table = int8(5, 3)
        return [g.dequantize(g.gather(table, ids)), g.gather(table, ids, axis=1)]

    graph = trace(lookup, i32(4))
    assert_rewrites(Pipeline(passes="fold_dequantize"), graph, into=["Gather", "Gather"])
    assert graph.outputs[0].qparam is None


def test_constant_indices_are_not_taken_for_the_table():
    graph = trace(lambda g, table: g.dequantize(g.gather(table, [1])), tensor(DType.FLOAT16, 4))
    assert_unchanged(Pipeline(passes="fold_dequantize"), graph)


def test_sparse_to_dense_without_indices_is_its_default():
    graph = trace(lambda g, at, x: g.sparse_to_dense(at, [3], x, 7.0), i32(0, 1), f32(0))
    Pipeline(passes="fold_sparse_to_dense").run(graph.module)
    assert (kinds(graph), graph.outputs[0].data.tolist()) == ([], [7, 7, 7])


def test_a_run_with_nothing_to_fold_loads_no_kernels(tmp_path):
    save(used(lambda g: g.dequantize(half(4, 4))).module, tmp_path / "model.circle")
    script = """import sys, circle_core
circle_core.run(sys.argv[1])
print([name for name in sys.modules if name.startswith("circle_interpreter.kernels")])"""
    command = [sys.executable, "-c", script, tmp_path / "model.circle"]
    assert subprocess.check_output(command, text=True).strip() == "[]"
