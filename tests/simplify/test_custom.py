import itertools

import numpy as np
import pytest
from flatbuffers import flexbuffers

from circle_core import DType, Pipeline, ops
from circle_core.testing import assert_unchanged, f32, kinds, randn, random_inputs, tensor, trace
from litert import run_on_litert


def custom(g, code, *operands, types, **options):
    packed = bytes(flexbuffers.Dumps(options))
    return g.node(
        ops.Custom, *operands, custom_code=code, custom_options=packed, types=types
    ).results


def assert_resolves(name, graph, reference, into=None):
    """LiteRT cannot run the custom operator, so numpy says what it does."""
    inputs = random_inputs(graph)
    assert Pipeline(passes=name).run(graph.module).changes
    assert into in (None, kinds(graph))
    for found, wanted in zip(run_on_litert(graph.module, inputs), reference(*inputs), strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-4)


@pytest.mark.parametrize("dtype", [DType.FLOAT32, DType.INT64])
@pytest.mark.parametrize(("y_shape", "left"), [((2, 3), ["Add"]), ((3,), ["BroadcastTo", "Add"])])
def test_add_drops_a_broadcast_only_if_the_shape_stays(dtype, y_shape, left):
    full = [tensor(dtype, 2, 3)]

    def model(g, x, y):
        return custom(g, "AddV2", *custom(g, "BroadcastTo", x, [2, 3], types=full), y, types=full)

    graph = trace(model, tensor(dtype, 3), tensor(dtype, *y_shape))
    assert_resolves(
        "resolve_customop_add", graph, lambda x, y: [np.broadcast_to(x + y, (2, 3))], left
    )


@pytest.mark.parametrize(
    "shape", [lambda g, y: g.constant([2, 3], DType.INT64), lambda g, y: g.shape(y)]
)
def test_broadcast_to(shape):
    graph = trace(
        lambda g, x, y: custom(g, "BroadcastTo", x, shape(g, y), types=[f32(2, 3)]),
        f32(3),
        f32(2, 3),
    )
    assert_resolves("resolve_former_customop", graph, lambda x, y: [np.broadcast_to(x, y.shape)])
    assert graph.outputs[0].shape == (2, 3)


@pytest.mark.parametrize(("flip_x", "flip_y"), list(itertools.product([False, True], repeat=2)))
@pytest.mark.parametrize(
    ("name", "code", "options"),
    [
        ("resolve_customop_batchmatmul", "BatchMatMulV2", ("adj_x", "adj_y")),
        ("resolve_customop_matmul", "MatMul", ("transpose_a", "transpose_b")),
    ],
)
def test_products(name, code, options, flip_x, flip_y):
    flips = dict(zip(options, (flip_x, flip_y), strict=True))
    graph = trace(
        lambda g, x, y: custom(g, code, x, y, types=[f32(2, 3, 3)], **flips),
        f32(2, 3, 3),
        f32(3, 3),
    )
    assert_resolves(
        name, graph, lambda x, y: [(x.swapaxes(1, 2) if flip_x else x) @ (y.T if flip_y else y)]
    )


def test_constant_matrix_is_transposed_at_once():
    y = randn(3, 5)
    graph = trace(lambda g, x: custom(g, "MatMul", x, y, types=[f32(2, 5)]), f32(2, 3))
    assert_resolves("resolve_customop_matmul", graph, lambda x: [x @ y], ["FullyConnected"])


def test_splitv_keeps_each_result_in_its_place():
    def model(g, x):
        sizes, axis = g.constant([1, 2, 3], DType.INT64), g.constant(0, DType.INT64)
        first, _, last = custom(g, "SplitV", x, sizes, axis, types=[f32(1), f32(2), f32(3)])
        return last, first

    assert_resolves("resolve_customop_splitv", trace(model, f32(6)), lambda x: [x[3:], x[:1]])


@pytest.mark.parametrize(
    ("size", "stride", "padding", "borders", "batch_in_index"),
    [
        ((2, 2), (2, 2), "VALID", (0, 0), False),
        ((3, 1), (1, 2), "SAME", (1, 0), False),
        ((2, 5), (2, 1), "SAME", (0, 2), True),
        ((1, 1), (2, 2), "SAME", (0, 0), False),
    ],
)
def test_max_pool_with_argmax(size, stride, padding, borders, batch_in_index):
    spans = np.array([5, 6]) - (np.array(size) - 1) * (padding == "VALID")
    shape = (2, *(-(-spans // stride)).tolist(), 3)

    def reference(x):
        maxima, indices = np.empty(shape), np.empty(shape)
        for n, row, column, c in np.ndindex(shape):
            corner = np.array([row, column]) * stride - borders
            rows, columns = (slice(max(at, 0), at + k) for at, k in zip(corner, size, strict=True))
            window = n, rows, columns, c
            flat = np.arange(x.size).reshape(x.shape)[window].flat[x[window].argmax()]
            maxima[n, row, column, c] = x.flat[flat]
            indices[n, row, column, c] = flat if batch_in_index else flat % x[0].size
        return maxima, indices

    def model(g, x):
        return custom(
            g,
            "MaxPoolWithArgmax",
            x,
            types=[f32(*shape), tensor(DType.INT64, *shape)],
            ksize=[1, *size, 1],
            strides=[1, *stride, 1],
            padding=padding,
            include_batch_in_index=batch_in_index,
        )

    graph = trace(model, f32(2, 5, 6, 3))
    assert_resolves("resolve_customop_max_pool_with_argmax", graph, reference)


@pytest.mark.parametrize(
    ("code", "operands", "dtype"),
    [
        ("AddV2", 1, DType.FLOAT32),
        ("AddV2", 3, DType.FLOAT32),
        ("AddV2", 2, DType.STRING),
        ("MatMul", 2, DType.FLOAT64),
        ("MaxPoolWithArgmax", 1, DType.FLOAT32),
        ("Other", 2, DType.FLOAT32),
    ],
)
def test_what_has_no_builtin_stays(code, operands, dtype):
    matrix = tensor(dtype, 2, 2)
    graph = trace(lambda g, x: custom(g, code, *[x] * operands, types=[matrix]), matrix)
    assert_unchanged(Pipeline(plugins="simplify"), graph)
