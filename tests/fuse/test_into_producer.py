import numpy as np
import pytest

from circle_core import DType, Pipeline, QParam, Value, ops
from circle_core.ops import Activation, Padding
from circle_core.testing import assert_rewrites as assert_rewrites_circle
from circle_core.testing import assert_unchanged, f32, i32, kinds, quantized, randn, trace
from litert import assert_rewrites

RELU, RELU6 = Activation.RELU, Activation.RELU6
FILTER, BIAS, DENSE = randn(4, 3, 3, 2), randn(4), randn(4, 2)
S, T = randn(4, seed=1), randn(4, seed=2)
POSITIVE = np.abs(S) + 0.1
IMAGE = f32(1, 4, 4, 2)
POOL = {"filter_h": 2, "filter_w": 2}
DEFAULT = Pipeline(plugins=["fuse"])


def flags(*names):
    return Pipeline(passes=names)


def conv(g, x, bias=BIAS, **options):
    return g.conv2d(x, FILTER, bias, **options)


def depthwise(g, x, bias=BIAS, **options):
    return g.depthwise_conv2d(x, randn(1, 3, 3, 4), bias, **options)


def tconv(g, x, bias=BIAS, **options):
    return g.transpose_conv([1, 4, 4, 4], FILTER, x, bias, **options)


def dense(g, x, bias=BIAS, **options):
    return g.fully_connected(x, DENSE, bias, keep_num_dims=True, **options)


LAYERS = {
    conv: "Conv2D",
    depthwise: "DepthwiseConv2D",
    tconv: "TransposeConv",
    dense: "FullyConnected",
}
AFFINE = {
    "vector": lambda g, y: g.mul(S, y),
    "rank 4": lambda g, y: g.add(y, T.reshape(1, 1, 1, 4)),
    "rank 2": lambda g, y: g.add(y, T.reshape(1, 4)),
    "single": lambda g, y: g.add(g.mul(y, [0.5]), 3),
    "sub and div": lambda g, y: g.div(g.sub(y, T), S),
    "sub from": lambda g, y: g.sub(T, y),
    "neg": lambda g, y: g.neg(y),
}


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("affine", AFFINE)
def test_layer_absorbs_what_follows(layer, affine):
    graph = trace(lambda g, x: AFFINE[affine](g, layer(g, x)), IMAGE)
    assert_rewrites(DEFAULT, graph, into=[LAYERS[layer]])


@pytest.mark.parametrize(
    ("layer", "names"),
    [
        (conv, ["fuse_batchnorm_with_conv"]),
        (conv, ["fuse_mul_with_conv", "fuse_add_with_conv"]),
        (depthwise, ["fuse_batchnorm_with_dwconv"]),
        (tconv, ["fuse_batchnorm_with_tconv"]),
        (dense, ["fuse_mul_with_fullyconnected", "fuse_add_with_fully_connected"]),
    ],
)
class TestFlags:
    @pytest.mark.parametrize("bias", [BIAS, None])
    @pytest.mark.parametrize(("s", "t"), [(S, T), (S[:1], T[:1])])
    def test_batch_norm_goes(self, layer, names, bias, s, t):
        graph = trace(lambda g, x: g.add(g.mul(layer(g, x, bias), s), t), IMAGE)
        assert_rewrites_circle(flags(*names), graph, into=[LAYERS[layer]])

    def test_computed_bias_is_not_lost(self, layer, names):
        graph = trace(lambda g, x, b: g.add(g.mul(layer(g, x, b), S), T), IMAGE, f32(4))
        assert_unchanged(flags(*names), graph)

    def test_activation_of_the_layer_is_in_the_way(self, layer, names):
        graph = trace(lambda g, x: g.add(g.mul(layer(g, x, activation=RELU), S), T), IMAGE)
        assert_unchanged(flags(*names), graph)

    @pytest.mark.parametrize("shape", [(4, 1), (1, 1, 1, 1, 4)], ids=["width", "higher rank"])
    def test_constant_of_another_shape_stays(self, layer, names, shape):
        graph = trace(lambda g, x: g.add(g.mul(layer(g, x), S.reshape(shape)), T), IMAGE)
        assert_unchanged(flags(*names), graph)


def test_activation_between_scale_and_shift_is_in_the_way():
    graph = trace(lambda g, x: g.add(g.mul(tconv(g, x), S, activation=RELU), T), IMAGE)
    assert_unchanged(flags("fuse_batchnorm_with_tconv"), graph)


@pytest.mark.parametrize("change", [DEFAULT, flags("fuse_batchnorm_with_tconv")])
def test_batch_norm_with_relu_after_a_tall_transposed_convolution(change):
    def model(g, x):
        y = g.transpose_conv([1, 5, 1, 4], randn(4, 5, 1, 2), x, padding=Padding.VALID)
        return g.add(g.mul(y, S), T, activation=RELU)

    assert_rewrites(change, trace(model, f32(1, 1, 1, 2)), into=["TransposeConv", "Relu"])


def test_shift_joins_the_bias_of_a_transposed_convolution():
    graph = trace(lambda g, x: g.add(tconv(g, x), T.reshape(1, 1, 1, 4)), IMAGE)
    assert_rewrites(flags("fuse_add_with_tconv"), graph, into=["TransposeConv"])


def test_shift_brings_its_activation():
    graph = trace(lambda g, x: g.add(conv(g, x), T, activation=RELU6), IMAGE)
    assert_rewrites(DEFAULT, graph, into=["Conv2D"])


def test_three_dimensional_convolution():
    graph = trace(lambda g, x: g.sub(T, g.conv3d(x, randn(1, 2, 2, 2, 4))), f32(1, 2, 3, 3, 2))
    assert_rewrites(DEFAULT, graph, into=["Conv3D"])


CROSSINGS = {
    "relu": lambda g, y: g.mul(g.leaky_relu(y, alpha=0.1), POSITIVE),
    "max pool": lambda g, y: g.add(g.mul(g.max_pool2d(y, **POOL), POSITIVE), T),
    "average pool": lambda g, y: g.sub(T, g.average_pool2d(y, **POOL)),
    "mean": lambda g, y: g.add(g.mul(g.mean(y, [1, -2]), S), T),
    "pad": lambda g, y: g.mul(g.pad(y, [[0, 0], [1, 0], [0, 2], [0, 0]]), S),
    "transpose": lambda g, y: g.add(g.transpose(y, [0, 3, 1, 2]), T.reshape(4, 1, 1)),
    "split channels": lambda g, y: g.mul(g.reshape(y, [-1, 16, 2, 2]), S.reshape(2, 2)),
    "flatten": lambda g, y: g.add(g.reshape(y, [-1, 64]), np.tile(T, 16)),
    "reversal": lambda g, y: g.mul(g.reverse_v2(y, [3]), 3),
}


@pytest.mark.parametrize("name", CROSSINGS)
@pytest.mark.parametrize("batch", [1, None])
def test_constant_crosses_what_commutes_with_it(name, batch):
    graph = trace(lambda g, x: CROSSINGS[name](g, conv(g, x)), f32(batch, 4, 4, 2))
    assert_rewrites(DEFAULT, graph, into=kinds(graph)[:2])


OBSTACLES = {
    "negative over relu": lambda g, y: g.mul(g.leaky_relu(y), -POSITIVE),
    "shift over relu": lambda g, y: g.add(g.leaky_relu(y), T),
    "negative over max": lambda g, y: g.neg(g.max_pool2d(y, **POOL)),
    "relu6": lambda g, y: g.mul(g.max_pool2d(y, activation=RELU6), POSITIVE),
    "shift over pad": lambda g, y: g.add(g.pad(y, [[0, 0], [1, 0], [0, 2], [0, 0]]), T),
    "shift over sum": lambda g, y: g.add(g.sum(y, [1]), T),
    "mean of channels": lambda g, y: g.mul(g.mean(y, [3]), S),
    "reversed channels": lambda g, y: g.mul(g.reverse_v2(y, [3]), S),
    "regrouped channels": lambda g, y: g.mul(g.reshape(y, [8, 8]), randn(8)),
    "calibrated": lambda g, y: g.neg(g.sum(g.mean(y, 0, qparam=QParam(min=0, max=1)), 0)),
    "square": lambda g, y: g.mul(g.mul(y, y), 2),
    "double": lambda g, y: g.add(g.add(y, y), 2),
    "also an output": lambda g, y: [g.mul(y, S), y],
    "division by zero": lambda g, y: g.div(y, [1, 0, 1, 1]),
    "division of a constant": lambda g, y: g.div(S, y),
    "infinite scale": lambda g, y: g.mul(y, np.inf),
    "rounding by a large shift": lambda g, y: g.sub(g.add(y, 12582912), 12582912),
}


@pytest.mark.parametrize("name", OBSTACLES)
def test_obstacle_keeps_the_constant_out(name):
    assert_unchanged(DEFAULT, trace(lambda g, x: OBSTACLES[name](g, conv(g, x)), IMAGE))


@pytest.mark.parametrize(
    "join",
    [
        lambda g, a, b: g.add(g.mul(g.sub(a, b), S), T),
        lambda g, a, b: g.add(g.sub(g.tanh(a), b), T),
        lambda g, a, b: g.mul(g.mul(g.tanh(a), b), S),
        lambda g, a, b: g.mul(g.div(a, g.exp(b)), S),
        lambda g, a, b: g.add(g.mul(g.concatenation(a, b, axis=-1), randn(8)), randn(8, seed=1)),
        lambda g, a, b: g.mul(g.batch_matmul(g.tanh(a), b), S),
        lambda g, a, b: g.mul(g.batch_matmul(a, g.tanh(b), adj_x=True), S.reshape(4, 1)),
        lambda g, a, b: g.div(g.batch_matmul(a, b, adj_y=True), 4),
    ],
)
def test_constant_reaches_the_branches_of_a_join(join):
    graph = trace(lambda g, x: join(g, conv(g, x), depthwise(g, x)), f32(None, 4, 4, 2))
    before = len(graph)
    assert_rewrites(DEFAULT, graph)
    assert len(graph) < before
    assert not any(isinstance(node, ops.Binary) and node.y.is_constant for node in graph)


def test_names_still_find_their_layers():
    def model(g, x):
        return g.mul(g.transpose(conv(g, x, name="layer"), [0, 2, 1, 3], name="view"), S)

    graph = trace(model, IMAGE)
    assert_rewrites(DEFAULT, graph)
    assert [graph.find(name).producer.kind for name in ("layer", "view")] == kinds(graph)


def test_scale_along_a_summed_axis_stays():
    def model(g, x):
        return g.mul(g.batch_matmul(g.tanh(conv(g, x)), depthwise(g, x), adj_y=True), S)

    assert_unchanged(DEFAULT, trace(model, IMAGE))


@pytest.mark.parametrize(
    ("chain", "into"),
    [
        (lambda g, x: g.add(g.sub(x, S), T), ["Sub"]),
        (lambda g, x: g.sub(g.sub(S, x), T), ["Sub"]),
        (lambda g, x: g.mul(g.div(x, S), T), ["Div"]),
        (lambda g, x: g.mul(g.add(g.mul(x, S), T), POSITIVE), ["Mul", "Add"]),
        (lambda g, x: g.add(g.div(g.sub(x, T), S), 1), ["Mul", "Add"]),
    ],
)
def test_chain_of_constants_is_joined(chain, into):
    assert_rewrites(DEFAULT, trace(chain, f32(None, 4)), into=into)


def test_large_constants_are_joined_too():
    graph = trace(lambda g, x: g.sub(T, g.add(g.mul(x, S), randn(2048, 4))), f32(2048, 4))
    assert_rewrites(DEFAULT, graph, into=["Mul", "Add"])


def test_row_and_column_do_not_swell_into_a_matrix():
    graph = trace(lambda g, x: g.add(g.add(x, randn(64, 1)), randn(64)), f32(64, 64))
    assert_unchanged(DEFAULT, graph)


def test_scale_moves_into_an_embedding_table():
    graph = trace(lambda g, x: g.mul(g.gather(randn(2, 4), g.arg_max(x, 1)), S), f32(3, 2))
    assert_rewrites(DEFAULT, graph, into=["ArgMax", "Gather"])


def test_shifts_after_a_large_table_are_joined_and_the_table_is_left():
    table = Value.constant(randn(2048, 4))
    graph = trace(lambda g, i: g.add(g.add(g.gather(table, i), T), randn(3, 4)), i32(3))
    assert_rewrites(DEFAULT, graph, into=["Gather", "Add"])
    assert graph.nodes[0].input is table


def two_layers_with_one_filter(inputs):
    def model(g, x):
        shared, zeros = g.constant(randn(4, inputs)), g.constant(np.zeros(4))
        first, second = (g.fully_connected(y, shared, zeros) for y in (x, g.tanh(x)))
        return g.mul(first, S), g.add(g.tanh(second), zeros)

    return trace(model, f32(1, inputs))


def test_small_shared_constants_are_copied_and_not_changed():
    assert_rewrites(DEFAULT, two_layers_with_one_filter(8))


def test_large_shared_weights_are_copied_only_on_request():
    assert_unchanged(DEFAULT, two_layers_with_one_filter(2048))
    assert_rewrites(flags("fuse_mul_with_fullyconnected"), two_layers_with_one_filter(2048))


@pytest.mark.parametrize(
    "layer",
    [
        lambda g, x: g.fully_connected(x, g.dequantize(DENSE.astype(np.float16))),
        lambda g, x: g.fully_connected(x, g.constant(DENSE, DType.INT8, qparam=QParam(1, 0))),
        lambda g, x: g.fully_connected(
            x, DENSE, weights_format=ops.WeightsFormat.SHUFFLED16x1FLOAT32
        ),
    ],
    ids=["float16", "int8", "shuffled"],
)
@pytest.mark.parametrize("change", [DEFAULT, flags("fuse_mul_with_fullyconnected")])
def test_only_plain_float32_weights_are_scaled(layer, change):
    assert_unchanged(change, trace(lambda g, x: g.mul(layer(g, x), S), f32(1, 2)))


def test_any_gain_of_an_rms_norm_is_scaled():
    graph = trace(
        lambda g, x: g.mul(g.rms_norm(x, T, epsilon=1e-5), S, activation=RELU), f32(1, 2, 4)
    )
    assert_rewrites_circle(flags("fuse_mul_with_rmsnorm"), graph, into=["RmsNorm", "Relu"])


def int16_layer_then_add(t):
    def model(g, x):
        weights = g.constant([[1], [2]], DType.INT16, qparam=QParam([0.5, 0.25], [0, 0]))
        bias = g.constant([4, -8], DType.INT64, qparam=QParam([0.25, 0.125], [0, 0]))
        y = g.fully_connected(x, weights, bias, qparam=QParam(0.5, 0))
        return g.add(y, t, qparam=QParam(2, 0))

    return trace(model, quantized(DType.INT16, 1, 1, scale=0.5))


@pytest.mark.parametrize(
    ("t", "bias"),
    [
        (Value.constant([1, -1], DType.INT16, qparam=QParam([0.125, 0.0625], [0, 0])), (5, -9)),
        (Value.constant([3], DType.INT16, qparam=QParam(1, 0)), (16, 16)),
    ],
    ids=["halves", "single"],
)
def test_int16_shift_is_requantized_into_the_bias_only_on_request(t, bias):
    graph = int16_layer_then_add(t)
    assert_unchanged(DEFAULT, graph)
    assert_rewrites(flags("fuse_add_with_fully_connected"), graph, same_values=False)
    (layer,) = graph
    assert (layer.bias.ints, layer.bias.qparam.scale) == (bias, (0.25, 0.125))
    assert layer.result.qparam == QParam(2, 0)
