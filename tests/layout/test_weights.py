import numpy as np
import pytest

from circle_core import DType, Pipeline, QParam, UsageError, load, ops, save
from circle_core.testing import assert_unchanged, f32, randn, trace
from litert import assert_rewrites

SHUFFLE = Pipeline(passes="shuffle_weight_to_16x1float32")


def test_shared_weights_are_shuffled_once_and_kept_for_others():
    matrix = randn(32, 3)

    def model(g, x):
        weights = g.constant(matrix)
        return g.fully_connected(x, weights), g.fully_connected(g.neg(x), weights), g.abs(weights)

    graph = trace(model, f32(1, 3))
    assert_rewrites(SHUFFLE, graph, same_values=False)
    first, _, second, other = graph.nodes
    assert first.filter is second.filter
    assert first.weights_format is ops.WeightsFormat.SHUFFLED16x1FLOAT32
    assert np.array_equal(first.filter.data.ravel()[16:32], matrix[:16, 1])
    assert np.array_equal(other.input.data, matrix)
    assert_unchanged(SHUFFLE, graph)


def test_fusions_go_before_the_shuffle():
    graph = trace(lambda g, x: g.mul(g.fully_connected(x, randn(16, 3)), randn(16)), f32(1, 3))
    both = Pipeline(passes="shuffle_weight_to_16x1float32,fuse_mul_with_fullyconnected")
    assert_rewrites(both, graph, into=["FullyConnected"], same_values=False)
    assert graph.nodes[0].weights_format is ops.WeightsFormat.SHUFFLED16x1FLOAT32


@pytest.mark.parametrize(
    "weights",
    [
        lambda g: randn(24, 3),
        lambda g: g.neg(randn(16, 3)),
        lambda g: g.constant(np.ones((16, 3)), DType.INT8, qparam=QParam(0.1, 0)),
    ],
)
def test_weights_that_cannot_be_shuffled(weights):
    assert_unchanged(SHUFFLE, trace(lambda g, x: g.fully_connected(x, weights(g)), f32(1, 3)))


def dense_layer(matrix):
    def model(g, x):
        return g.fully_connected(x, g.constant(matrix, name="w"), randn(len(matrix)))

    return trace(model, f32(2, matrix.shape[1]))


def sparsify(tensor="w", **options):
    given = {f"sparsify_{name}": value for name, value in options.items()}
    return Pipeline(plugins="none", options={"sparsify_tensor": tensor, **given})


MATRIX = randn(4, 8) * np.float32([[1, 0], [0, 0], [1, 1], [0, 1]]).repeat(4, axis=1)
ROWS = {"traversal_order": "0,1", "block_size": "", "block_map": ""}


@pytest.mark.parametrize(
    "options", [ROWS, {"traversal_order": "0,1,2", "block_size": "4", "block_map": "1"}]
)
def test_litert_reads_the_sparse_weights(options):
    graph = dense_layer(MATRIX)
    assert_rewrites(sparsify(**options), graph, into=["FullyConnected"])
    assert graph.nodes[0].filter.stored_bytes == MATRIX.nbytes // 2


@pytest.mark.parametrize("formats", ["d,s", "s,d", "s,s", "d,d"])
@pytest.mark.parametrize("order", ["0,1,2,3", "1,0,3,2"])
@pytest.mark.parametrize("block_map", ["0,1", "1,0"])
def test_every_encoding_survives_a_file(formats, order, block_map, tmp_path):
    graph = dense_layer(MATRIX)
    encoding = sparsify(
        format=formats, traversal_order=order, block_size="2,4", block_map=block_map
    )
    encoding.run(graph.module)
    save(graph.module, tmp_path / "sparse.circle")
    weights = load(tmp_path / "sparse.circle").main.nodes[0].filter
    assert np.array_equal(weights.data, MATRIX)
    compressed = [level.indices is not None for level in weights.sparsity.levels[:2]]
    assert compressed == [formats.split(",")[int(axis)] == "s" for axis in order.split(",")[:2]]


def test_large_indices_are_widened():
    matrix = np.zeros((1, 70_000), np.float32)
    matrix[0, -1] = 1
    graph = dense_layer(matrix)
    assert_rewrites(sparsify(**ROWS), graph)
    level = graph.nodes[0].filter.sparsity.levels[1]
    assert (level.indices, level.index_type) == ((69_999,), DType.INT32)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"tensor": "ww", "block_size": "1,1"}, "did you mean 'w'"),
        ({}, "needs --sparsify-block-size"),
        ({"block_size": "3,1"}, "block size 3 does not divide axis 0"),
        ({"block_size": "0,1"}, "block size 0"),
        ({"block_size": "a,b"}, "cannot be 'a,b'"),
        ({"block_size": "1"}, "block map"),
        ({"block_size": "1,1", "format": "d,x"}, "format"),
        ({"block_size": "1,1", "traversal_order": "0,2,1,3"}, "traversal order"),
    ],
)
def test_bad_encodings_are_errors(options, complaint):
    with pytest.raises(UsageError, match=complaint):
        sparsify(**options).run(dense_layer(MATRIX).module)
