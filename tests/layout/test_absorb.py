import pytest

from circle_core import DType, Pipeline, QParam
from circle_core.ops import Activation
from circle_core.testing import assert_unchanged, f32, kinds, quantized, randn, trace
from litert import assert_rewrites

SWAP = [0, 2, 1]
LAYOUT = Pipeline(plugins="layout", target="litert")
MEAN_FLAG = Pipeline(passes="fuse_transpose_with_mean")


def flattened(g, x, weights):
    return g.fully_connected(g.reshape(g.transpose(x, [0, 3, 1, 2]), [-1, 24]), weights)


@pytest.mark.parametrize(
    ("model", "shapes", "into"),
    [
        (lambda g, x: g.reshape(g.mean(x, [1], keep_dims=True), [-1, 4]), [(None, 3, 4)], "Mean"),
        (lambda g, x: g.expand_dims(g.sum(x, [-1]), 2), [(2, 3, 4)], "Sum"),
        (
            lambda g, x: g.fully_connected(g.reshape(x, [-1, 12]), randn(5, 12)),
            [(None, 3, 4)],
            "FullyConnected",
        ),
        (
            lambda g, x: g.reshape(
                g.fully_connected(g.reshape(x, [6, 4]), randn(5, 4), activation=Activation.RELU),
                [2, 3, 5],
            ),
            [(2, 3, 4)],
            "FullyConnected",
        ),
        (lambda g, x: flattened(g, x, randn(5, 24)), [(None, 2, 3, 4)], "FullyConnected"),
        (
            lambda g, x, y: g.batch_matmul(g.transpose(x, SWAP), g.transpose(y, SWAP)),
            [(2, 3, 4), (2, 5, 3)],
            "BatchMatMul",
        ),
        (
            lambda g, x, y: g.batch_matmul(x, g.transpose(y, SWAP), adj_y=True),
            [(None, 3, 4), (None, 4, 5)],
            "BatchMatMul",
        ),
        (
            lambda g, x, y: g.transpose(g.batch_matmul(x, y, adj_y=True), SWAP),
            [(2, 3, 4), (5, 4)],
            "BatchMatMul",
        ),
        (
            lambda g, x, y: g.batch_matmul(x, g.broadcast_to(y, [2, 4, 5])),
            [(2, 3, 4), (1, 4, 5)],
            "BatchMatMul",
        ),
    ],
)
def test_views_are_absorbed(model, shapes, into):
    assert_rewrites(LAYOUT, trace(model, *(f32(*shape) for shape in shapes)), into=[into])


@pytest.mark.parametrize(
    ("model", "shapes"),
    [
        (lambda g, x: g.reshape(g.mean(x, [1], keep_dims=True), [4, 2]), [(2, 3, 4)]),
        (lambda g, x: g.reshape(g.fully_connected(x, randn(6, 4)), [3, 2, 6]), [(2, 3, 4)]),
        (lambda g, x: g.fully_connected(g.transpose(x, SWAP), randn(5, 3)), [(2, 3, 4)]),
        (lambda g, x, y: g.batch_matmul(g.transpose(x, [1, 0, 2]), y), [(3, 3, 3), (3, 3, 3)]),
        (lambda g, x: g.transpose(g.batch_matmul(x, randn(4, 5)), SWAP), [(2, 3, 4)]),
        (lambda g, x, y: g.batch_matmul(x, g.broadcast_to(y, [2, 4, 5])), [(2, 3, 4), (2, 1, 5)]),
        (lambda g, x, y: g.batch_matmul(x, g.broadcast_to(y, [2, 4, 5])), [(1, 3, 4), (1, 4, 5)]),
    ],
)
def test_near_misses(model, shapes):
    assert_unchanged(LAYOUT, trace(model, *(f32(*shape) for shape in shapes)))


def test_shared_weights_are_not_reordered():
    def model(g, x):
        weights = g.constant(randn(5, 24))
        return flattened(g, x, weights), g.neg(weights)

    graph = trace(model, f32(1, 2, 3, 4))
    assert_rewrites(LAYOUT, graph, into=["Transpose", "FullyConnected", "Neg"])


def test_circle_keeps_the_reshape_that_flattens():
    graph = trace(lambda g, x: g.fully_connected(g.reshape(x, [2, 12]), randn(5, 12)), f32(2, 3, 4))
    assert_unchanged(Pipeline(plugins="layout", target="circle"), graph)


@pytest.mark.parametrize("batch", [1, 2])
def test_grouped_query_attention_repeats_no_keys_or_values(batch):
    def attention(g, q, k, v):
        def repeated(x):
            wide = g.broadcast_to(g.reshape(x, [batch, 2, 1, 4, 5]), [batch, 2, 3, 4, 5])
            return g.reshape(wide, [batch, 6, 4, 5])

        scores = g.batch_matmul(q, g.transpose(repeated(k), [0, 1, 3, 2]))
        return g.batch_matmul(g.softmax(g.add(scores, randn(4, 4))), repeated(v))

    graph = trace(attention, f32(batch, 6, 4, 5), f32(batch, 2, 4, 5), f32(batch, 2, 4, 5))
    before = len(graph)
    assert_rewrites(LAYOUT, graph)
    assert not {"BroadcastTo", "Transpose"} & set(kinds(graph))
    assert len(graph) < before


@pytest.mark.parametrize("axes", [[2, 3], [-1, 2], [-1, -2, 3]])
def test_mean_absorbs_a_transpose(axes):
    graph = trace(lambda g, x: g.mean(g.transpose(x, [0, 3, 1, 2]), axes), f32(2, 3, 3, 3))
    assert_rewrites(MEAN_FLAG, graph, into=["Mean"])


def test_mean_that_leaves_the_axes_reordered_keeps_its_transpose():
    graph = trace(lambda g, x: g.mean(g.transpose(x, [0, 3, 1, 2]), [-1]), f32(2, 3, 3, 3))
    assert_unchanged(MEAN_FLAG, graph)


def test_mean_keeps_its_quantization():
    grid = QParam(0.05, 2)
    graph = trace(
        lambda g, x: g.mean(g.transpose(x, SWAP), [2], qparam=grid), quantized(DType.INT8, 2, 3, 4)
    )
    assert_rewrites(MEAN_FLAG, graph, into=["Mean"])
    assert graph.outputs[0].qparam == grid


def test_by_name_the_broadcast_goes_even_at_the_cost_of_a_reshape():
    def scores(g, q, k):
        return g.batch_matmul(
            q, g.reshape(g.broadcast_to(k, [1, 2, 3, 4, 5]), [1, 6, 4, 5]), adj_y=True
        )

    graph = trace(scores, f32(1, 6, 4, 5), f32(1, 2, 1, 4, 5))
    assert_unchanged(LAYOUT, graph)
    assert_rewrites(Pipeline(passes=["fuse_broadcast_with_batch_matmul"]), graph)
    assert "BroadcastTo" not in kinds(graph)
