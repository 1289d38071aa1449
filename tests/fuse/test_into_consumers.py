import numpy as np
import pytest

from circle_core import DType, Pipeline, QParam
from circle_core.ops import Activation, Padding
from circle_core.testing import assert_unchanged, f32, kinds, randn, trace
from litert import assert_rewrites

RELU, VALID = Activation.RELU, Padding.VALID
S, T, BIAS, DENSE = randn(4, seed=1), randn(4, seed=2), randn(4), randn(4, 4)
GAMMA = np.abs(S) + 0.1
IMAGE = f32(1, 4, 4, 4)
PADDINGS = [[0, 0], [1, 0], [0, 0], [0, 0]]
DEFAULT = Pipeline(plugins=["fuse"])
MUL_FLAG = Pipeline(passes=["fuse_mul_to_fullyconnected_weights"])
ADD_FLAG = Pipeline(passes=["fuse_add_to_fullyconnected_bias"])
PREACTIVATION = Pipeline(passes=["fuse_preactivation_batchnorm"])


def conv(g, x, seed=0, **options):
    return g.conv2d(x, randn(4, 3, 3, 4, seed=seed), BIAS, **options)


def batch_norm(g, x, gamma=GAMMA, beta=T, **options):
    return g.add(g.mul(x, gamma, **options), beta, activation=RELU)


@pytest.mark.parametrize(
    "consumers",
    [
        lambda g, y: conv(g, y, padding=VALID, activation=Activation.RELU6),
        lambda g, y: g.conv2d(y, randn(4, 1, 1, 4), BIAS),
        lambda g, y: g.conv2d(y, randn(6, 2, 2, 2), randn(6), padding=VALID),
        lambda g, y: g.depthwise_conv2d(y, randn(1, 2, 2, 8), randn(8), padding=VALID),
        lambda g, y: g.fully_connected(y, randn(3, 64)),
        lambda g, y: g.fully_connected(g.mean(y, [1, 2]), DENSE),
        lambda g, y: g.fully_connected(g.transpose(y, [0, 3, 1, 2]), randn(3, 64)),
        lambda g, y: [g.fully_connected(y, randn(4, 4, seed=seed)) for seed in range(3)],
    ],
)
def test_layers_absorb_what_comes_before(consumers):
    graph = trace(lambda g, x: consumers(g, g.add(g.mul(x, S), T)), f32(None, 4, 4, 4))
    assert_rewrites(DEFAULT, graph, into=kinds(graph)[2:])


@pytest.mark.parametrize(
    "consumer",
    [
        conv,
        lambda g, y: conv(g, g.pad(y, PADDINGS), padding=VALID),
        lambda g, y: g.transpose_conv([1, 4, 4, 4], randn(4, 3, 3, 4), y),
    ],
)
def test_layer_that_pads_takes_a_scale_but_no_shift(consumer):
    assert_unchanged(DEFAULT, trace(lambda g, x: consumer(g, g.add(x, T)), IMAGE))
    graph = trace(lambda g, x: consumer(g, g.mul(x, S)), IMAGE)
    assert_rewrites(DEFAULT, graph, into=kinds(graph)[1:])


@pytest.mark.parametrize(
    "consumers",
    [
        lambda g, y: [conv(g, y), y],
        lambda g, y: [conv(g, y), g.tanh(y)],
        lambda g, y: conv(g, g.leaky_relu(y)),
        lambda g, y: g.fully_connected(y, randn(3, 2)),
        lambda g, y: g.fully_connected(DENSE, g.reshape(y, [16, 4])),
        lambda g, y: [g.fully_connected(y, w := g.constant(randn(99, 64))), g.tanh(w)],
        lambda g, y: conv(g, g.abs(g.add(y, T))),
        lambda g, y: conv(g, g.reverse_v2(g.pad(y, PADDINGS), [3])),
        lambda g, y: conv(g, g.pad(y, PADDINGS, qparam=QParam(min=-1, max=1))),
    ],
)
def test_scale_stays_unless_all_consumers_take_it(consumers):
    assert_unchanged(DEFAULT, trace(lambda g, x: consumers(g, g.mul(x, -GAMMA)), IMAGE))


def test_gamma_crosses_beta_and_relu_into_both_convolutions():
    graph = trace(lambda g, x: [conv(g, y := batch_norm(g, x)), conv(g, y, seed=1)], IMAGE)
    assert_rewrites(DEFAULT, graph, into=["Add", "Conv2D", "Conv2D"])


def test_gamma_with_a_nearly_dead_channel_stays_before_beta():
    graph = trace(lambda g, x: conv(g, batch_norm(g, x, [1, 1, 1, 1e-4])), IMAGE)
    assert_unchanged(DEFAULT, graph)


@pytest.mark.parametrize("constant", [S, S[:1]])
def test_flags_move_a_constant_into_a_dense_layer(constant):
    graph = trace(lambda g, x: g.fully_connected(g.mul(x, constant), DENSE), f32(2, 4))
    assert_rewrites(MUL_FLAG, graph)
    assert graph.nodes[-1].input is graph.inputs[0]
    graph = trace(lambda g, x: g.fully_connected(g.add(x, constant), DENSE), f32(2, 4))
    assert_rewrites(ADD_FLAG, graph, into=["FullyConnected"])


def test_shift_is_added_to_a_computed_bias():
    graph = trace(lambda g, x, b: g.fully_connected(g.add(x, T), DENSE, b), f32(2, 4), f32(4))
    assert_rewrites(ADD_FLAG, graph)
    assert graph.nodes[-1].input is graph.inputs[0]


@pytest.mark.parametrize(("flag", "operator"), [(MUL_FLAG, "mul"), (ADD_FLAG, "add")])
def test_flags_mind_stretching_and_integer_weights(flag, operator):
    def model(filter):
        return lambda g, x: g.fully_connected(getattr(g, operator)(x, S), filter(g))

    assert_unchanged(flag, trace(model(lambda g: DENSE), f32(4, 1)))
    int8 = model(lambda g: g.constant(DENSE, DType.INT8, qparam=QParam(1, 0)))
    assert_unchanged(flag, trace(int8, f32(2, 4)))


@pytest.mark.parametrize("shape", [(4,), (1, 1, 1, 4)])
def test_preactivation_batch_norm_dissolves_into_its_neighbours(shape):
    def model(g, x):
        y = g.max_pool2d(conv(g, x), filter_h=2, filter_w=2)
        return conv(g, batch_norm(g, y, GAMMA.reshape(shape), T.reshape(shape)))

    into = ["Conv2D", "MaxPool2D", "Relu", "Conv2D"]
    assert_rewrites(PREACTIVATION, trace(model, IMAGE), into=into)


def test_shift_leaves_a_residual_connection_at_the_next_convolution():
    def model(g, x):
        trunk = g.add(x, conv(g, x))
        return g.add(g.max_pool2d(trunk), conv(g, batch_norm(g, trunk), seed=1))

    graph = trace(model, IMAGE)
    assert_rewrites(PREACTIVATION, graph)
    assert sorted(kinds(graph)) == ["Add", "Add", "Conv2D", "Conv2D", "MaxPool2D", "Relu"]


@pytest.mark.parametrize(
    "before",
    [
        lambda g, x, b: g.pad(conv(g, x), PADDINGS),
        lambda g, x, b: conv(g, x, activation=RELU),
        lambda g, x, b: g.add(x, conv(g, x), activation=RELU),
        lambda g, x, b: g.conv2d(x, randn(4, 1, 1, 4), b),
    ],
    ids=["pad", "relu", "relu on the sum", "computed bias"],
)
def test_preactivation_shift_stays_where_no_convolution_can_take_it(before):
    graph = trace(lambda g, x, b: conv(g, batch_norm(g, before(g, x, b))), IMAGE, f32(4))
    assert_rewrites(PREACTIVATION, graph, into=[*kinds(graph)[:-3], "Add", "Relu", "Conv2D"])


@pytest.mark.parametrize(
    "options", [{"gamma": [1, 0, 1, 1]}, {"gamma": [1, -1, 1, 1]}, {"activation": RELU}]
)
def test_preactivation_needs_a_plain_positive_gamma(options):
    assert_unchanged(PREACTIVATION, trace(lambda g, x: conv(g, batch_norm(g, x, **options)), IMAGE))


def test_negative_gammas_become_tiny_for_the_batch_norm_alone():
    def model(g, x):
        gamma = g.constant([-1.0, 0, 2, 3])
        return g.mul(batch_norm(g, x, gamma), gamma)

    graph, flag = trace(model, IMAGE), Pipeline(passes=["make_batchnorm_gamma_positive"])
    assert_rewrites(flag, graph, into=["Mul", "Add", "Mul"], same_values=False)
    np.testing.assert_allclose(graph.nodes[0].y.data, [1e-10, 0, 2, 3])
    np.testing.assert_array_equal(graph.nodes[2].y.data, [-1, 0, 2, 3])
    assert_unchanged(flag, graph)
