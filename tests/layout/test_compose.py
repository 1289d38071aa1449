import itertools

import numpy as np
import pytest

from circle_core import DType, Pipeline, QParam, TensorType, ops
from circle_core.testing import assert_unchanged, f32, i32, quantized, trace
from circle_layout.compose import ComposeViews
from circle_layout.index_map import ViewStep, simplest, transposing
from litert import assert_rewrites, run_on_litert


def chain(*steps):
    """Tuples are transposes and lists are reshapes."""

    def build(g, x):
        for step in steps:
            x = g.transpose(x, step) if isinstance(step, tuple) else g.reshape(x, step)
        return g.abs(x)

    return build


def flag(name):
    return Pipeline(passes=name)


@pytest.mark.parametrize(
    ("shape", "steps", "left"),
    [
        ((2, 3, 4), [(1, 2, 0), (-1, 0, 1)], []),
        ((2, 3, 4), [(1, 2, 0), (1, 2, 0)], ["Transpose"]),
        ((2, 1, 4), [(1, 0, 2)], ["Reshape"]),
        ((1, 4, 5, 6), [(0, 3, 1, 2), [1, 6, 20], (0, 2, 1)], ["Reshape"]),
        ((2, 3, 4), [[6, 4], (1, 0), [4, 2, 3]], ["Transpose"]),
        ((2, 3, 4), [(2, 0, 1), [2, 2, 6], (2, 0, 1)], ["Reshape"]),
        ((1, 4, 6), [[1, 4, 2, 3], (0, 2, 1, 3), [2, 4, 3]], ["Reshape", "Transpose"]),
        ((None, 4, 5, 6), [(0, 3, 1, 2), [-1, 6, 20], (0, 2, 1)], ["Reshape"]),
        ((None, None, 3), [(1, 2, 0), (2, 0, 1)], []),
        ((None, 4), [[-1, 2, 2], [-1, 4]], []),
    ],
)
def test_chains_shrink(shape, steps, left):
    assert_rewrites(ComposeViews(), trace(chain(*steps), f32(*shape)), into=[*left, "Abs"])


@pytest.mark.parametrize(
    ("shape", "steps"),
    [
        ((2, 3), [(1, 0), [2, 3], (1, 0)]),
        ((2, 3), [(1, 0), [6]]),
        ((None, None, 1), [(2, 0, 1)]),
        ((None, 3), [(1, 0), [-1, 3]]),
    ],
)
def test_chains_that_need_every_step_stay(shape, steps):
    assert_unchanged(ComposeViews(), trace(chain(*steps), f32(*shape)))


def test_simplest_agrees_with_numpy():
    def applied(array, steps):
        for shape, perm in steps:
            array = array.reshape(shape) if perm is None else array.transpose(perm)
            assert array.shape == shape
        return array

    shapes = [(2, 3, 4), (6, 1, 4), (4, 3, 2), (1, 2, 12)]
    perms = list(itertools.permutations(range(3)))
    for start, p, middle, q, end in itertools.product(shapes, perms, shapes, perms, shapes):
        steps = (transposing(start, p), ViewStep(middle), transposing(middle, q), ViewStep(end))
        array = np.arange(24).reshape(start)
        assert np.array_equal(applied(array, simplest(start, steps)), applied(array, steps))


def test_an_output_keeps_a_tensor_of_its_own():
    graph = trace(lambda g, x: g.transpose(g.transpose(x, [1, 0]), [1, 0]), f32(2, 3))
    assert_rewrites(ComposeViews(), graph, into=["Reshape"])
    assert_unchanged(ComposeViews(), graph)


def test_reshape_of_a_shared_transpose_becomes_no_second_transpose():
    def model(g, x):
        turned = g.transpose(x, [0, 2, 1])
        return turned, g.reshape(turned, [3, 1, 2])

    assert_unchanged(ComposeViews(), trace(model, f32(1, 2, 3)))


def test_a_view_that_rescales_is_no_view():
    def model(g, x):
        return g.reshape(g.reshape(x, [6], qparam=QParam(0.5, 0)), [2, 3])

    assert_unchanged(Pipeline(plugins="layout"), trace(model, quantized(DType.INT8, 2, 3)))


def test_wildcard_under_a_dynamic_batch_stays_dynamic():
    graph = trace(
        lambda g, x: g.reshape(g.tanh(g.reshape(x, [-1, 4, 2])), [-1, 8]), f32(None, 2, 4)
    )
    assert_rewrites(Pipeline(), graph, into=["Tanh", "Reshape"])
    assert graph.outputs[0].shape == (None, 8)
    assert run_on_litert(graph.module, [np.ones((3, 2, 4), np.float32)])[0].shape == (3, 8)


def sliced(g, x, end, **masks):
    return g.strided_slice(x, [0] * len(end), end, [1] * len(end), **masks)


FIRING = [
    ("substitute_expand_dims_to_reshape", (2, 3), lambda g, x: g.expand_dims(x, -1)),
    ("substitute_pack_to_reshape", (None, 3), lambda g, x: g.pack(x, axis=1, qparam=x.qparam)),
    ("substitute_squeeze_to_reshape", (1, 3, 1), lambda g, x: g.squeeze(x)),
    ("substitute_squeeze_to_reshape", (1, 1), lambda g, x: g.squeeze(x)),
    ("substitute_transpose_to_reshape", (None, 1, 3), lambda g, x: g.transpose(x, [1, 0, 2])),
    ("substitute_strided_slice_to_reshape", (1, 2, 3), lambda g, x: sliced(g, x, [1], shrink_axis_mask=1)),
    ("remove_redundant_reshape", (2, 6), lambda g, x: g.reshape(g.reshape(x, [3, 4]), [2, -1, 2])),
    ("remove_unnecessary_transpose", (2, 3, 4),
     lambda g, x: g.transpose(g.reshape(g.transpose(x, [2, 0, 1]), [2, 2, 6]), [2, 0, 1])),
]  # fmt: skip


@pytest.mark.parametrize(("name", "shape", "model"), FIRING)
def test_flags_leave_one_reshape_with_the_quantization(name, shape, model):
    graph = trace(model, quantized(DType.INT8, *shape, zero_point=3))
    assert_rewrites(flag(name), graph, into=["Reshape"])
    assert graph.outputs[0].qparam == graph.inputs[0].qparam
    assert graph.nodes[0].shape.rank == 1


@pytest.mark.parametrize(
    ("name", "shape", "model"),
    [
        ("substitute_expand_dims_to_reshape", (None, None), lambda g, x: g.expand_dims(x, 0)),
        ("substitute_pack_to_reshape", (2, 3), lambda g, x: g.pack(x, x)),
        ("substitute_squeeze_to_reshape", (None, 1), lambda g, x: g.squeeze(x)),
        ("substitute_transpose_to_reshape", (2, 1, 2), lambda g, x: g.transpose(x, [2, 1, 0])),
        ("substitute_strided_slice_to_reshape", (1, 3),
         lambda g, x: sliced(g, x, [1, -1], shrink_axis_mask=1)),
        ("remove_redundant_transpose", (2, 2), chain((1, 0))),
        ("remove_unnecessary_reshape", (2, 3), chain([3, 2])),
        ("remove_unnecessary_transpose", (2, 3), chain((1, 0), [2, 3], (1, 0))),
        ("resolve_reshape_wildcard_dim", (None, 4), chain([-1, 2])),
    ],
)  # fmt: skip
def test_near_misses(name, shape, model):
    assert_unchanged(flag(name), trace(model, f32(*shape)))


@pytest.mark.parametrize(
    ("name", "steps", "left"),
    [
        ("remove_redundant_transpose", [(0, 1, 2)], []),
        ("remove_redundant_transpose", [(1, 2, 0), (2, 0, 1)], []),
        ("remove_redundant_transpose", [(1, 2, 0), (0, 2, 1)], ["Transpose"]),
        ("remove_unnecessary_reshape", [[2, -1, 4]], []),
    ],
)
def test_removals(name, steps, left):
    assert_rewrites(flag(name), trace(chain(*steps), f32(2, 3, 4)), into=[*left, "Abs"])


def test_zero_copies_the_dimension_of_the_reshape_that_goes():
    graph = trace(chain([3, 4], [0, 2, 2]), f32(2, 6))
    assert_rewrites(flag("remove_redundant_reshape"), graph, same_values=False)
    assert graph.nodes[0].shape.ints == (3, 2, 2)


def test_redundant_reshape_with_a_computed_shape():
    def model(g, x, shape):
        types = [TensorType(DType.FLOAT32, (None, None))]
        return g.node(ops.Reshape, g.reshape(x, [12]), shape, types=types).result

    inputs = [np.arange(12, dtype=np.float32).reshape(2, 6), np.array([3, 4], np.int32)]
    graph = trace(model, f32(2, 6), i32(2))
    assert_rewrites(flag("remove_redundant_reshape"), graph, into=["Reshape"], inputs=inputs)


def test_wildcard_is_resolved():
    graph = trace(chain([-1, 4]), f32(2, 6))
    assert_rewrites(flag("resolve_reshape_wildcard_dim"), graph)
    assert graph.nodes[0].shape.ints == graph.nodes[0].new_shape == (3, 4)
