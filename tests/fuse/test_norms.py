"""Circle's own operators: LiteRT lacks them, so the interpreter judges the values."""

import numpy as np
import pytest

from circle_core import Pipeline, ops, to_bytes
from circle_core.ops import Activation
from circle_core.testing import assert_rewrites, assert_unchanged, f32, kinds, randn, trace

RELU = Activation.RELU
GAMMA, BETA = randn(4, seed=1), randn(4, seed=2)
IMAGE, SEQUENCE = f32(2, 4, 4, 4), f32(2, 4, 4)
DEFAULT, FOR_LITERT = Pipeline(plugins=["fuse"]), Pipeline(plugins=["fuse"], target="litert")
RMS, INSTANCE, ROPE = (
    Pipeline(passes=[f"fuse_{name}"]) for name in ("rmsnorm", "instnorm", "rope")
)


def mean(g, x, axes):
    return g.mean(x, axes, keep_dims=True)


def rms(g, x, axes=(-1,), eps=1e-3, **options):
    return g.mul(x, g.rsqrt(g.add(mean(g, g.mul(x, x), axes), eps)), **options)


@pytest.mark.parametrize(
    "model",
    [
        rms,
        lambda g, x: g.div(x, g.sqrt(g.add(0.1, mean(g, g.square(x), [2])))),
        lambda g, x: g.mul(g.pow(g.add(mean(g, g.pow(x, 2), [2]), 0.1), -0.5), x),
        lambda g, x: g.mul(x, g.mul(g.rsqrt(g.add(mean(g, g.square(x), [2]), 0.1)), GAMMA)),
    ],
)
def test_rms_norm_is_recognised(model):
    assert_rewrites(RMS, trace(model, f32(None, 3, 4)), into=["RmsNorm"])


def test_rms_norm_takes_its_gain_where_the_target_has_it():
    graph = trace(lambda g, x: g.mul(GAMMA, rms(g, x)), SEQUENCE)
    assert_unchanged(FOR_LITERT, graph)
    assert_rewrites(DEFAULT, graph, into=["RmsNorm"])


def test_rms_norm_keeps_a_fused_relu():
    graph = trace(lambda g, x: rms(g, x, activation=RELU), SEQUENCE)
    assert_rewrites(RMS, graph, into=["RmsNorm", "Relu"])


@pytest.mark.parametrize(
    ("model", "x"),
    [
        (lambda g, x: rms(g, x, axes=[1]), SEQUENCE),
        (lambda g, x: rms(g, x, eps=np.abs(GAMMA)), SEQUENCE),
        (lambda g, x: rms(g, x, eps=[[[[0.1]]]]), SEQUENCE),
        (lambda g, x: g.mul(x, g.rsqrt(g.add(g.mean(g.square(x), [2]), 0.1))), f32(4, 4, 4)),
        (rms, f32(4, 4)),
    ],
    ids=["other axis", "several eps", "higher rank", "no keep_dims", "rank 2"],
)
def test_what_only_resembles_rms_norm_stays(model, x):
    assert_unchanged(RMS, trace(model, x))


def multiplied_out(g, x, axes=(1, 2), gamma=GAMMA, beta=BETA, **options):
    m = mean(g, x, axes)
    gain = g.rsqrt(g.add(mean(g, g.squared_difference(x, m), axes), 1e-3))
    gain = gain if gamma is None else g.mul(gain, gamma)
    return g.add(g.mul(x, gain), g.sub(beta, g.mul(m, gain)), **options)


def divided(g, x, axes=(1, 2), variance_axes=None):
    m = mean(g, x, axes)
    variance = mean(g, g.squared_difference(x, m), variance_axes or axes)
    return g.add(g.mul(g.div(g.sub(x, m), g.pow(g.add(variance, 1e-3), 0.5)), GAMMA), BETA)


def eps_outside(g, x, eps=1e-9, axes=(1, 2), swapped=False):
    deviation = g.sqrt(mean(g, g.square(g.sub(x, mean(g, x, axes))), axes))
    operands = [g.sub(x, mean(g, x, axes)), g.add(deviation, eps)]
    return g.div(*(operands[::-1] if swapped else operands))


def grouped(g, x):
    y, axes = g.reshape(x, [*x.shape, 1]), [1, 2, 4]
    m = mean(g, y, axes)
    gain = g.rsqrt(g.add(mean(g, g.square(g.sub(y, m)), axes), 1e-3))
    gain = g.mul(gain, GAMMA.reshape(4, 1))
    return g.reshape(
        g.add(g.mul(y, gain), g.add(g.mul(g.neg(m), gain), BETA.reshape(4, 1))), x.shape
    )


@pytest.mark.parametrize(
    ("model", "x"),
    [
        (lambda g, x: multiplied_out(g, x, activation=RELU), IMAGE),
        (lambda g, x: multiplied_out(g, x, [-2, -3], [2.0], BETA.reshape(1, 1, 4)), IMAGE),
        (lambda g, x: multiplied_out(g, x, gamma=None, beta=0.5), f32(None, 4, 4, 1)),
        (lambda g, x: multiplied_out(g, x, [2], None, np.tile(BETA[:, None], 4)), SEQUENCE),
        (divided, IMAGE),
        (lambda g, x: g.add(g.mul(eps_outside(g, x), [2.0]), BETA), IMAGE),
        (grouped, IMAGE),
    ],
)
def test_instance_norm_is_recognised(model, x):
    graph = trace(model, x)
    assert_rewrites(INSTANCE, graph, into=["InstanceNorm"])
    channels = x.shape[1 if x is SEQUENCE else 3]
    assert graph.nodes[0].gamma.shape == graph.nodes[0].beta.shape == (channels,)


@pytest.mark.parametrize(
    ("model", "x"),
    [
        (lambda g, x: eps_outside(g, x, axes=[3]), IMAGE),
        (lambda g, x: eps_outside(g, x, swapped=True), IMAGE),
        (lambda g, x: divided(g, x, [1], variance_axes=[1, 2]), IMAGE),
        (lambda g, x: multiplied_out(g, x, gamma=GAMMA.reshape(4, 1)), IMAGE),
        (lambda g, x: multiplied_out(g, x, [2], None, randn(4, 4)), SEQUENCE),
    ],
    ids=["layer norm", "swapped", "means differ", "gamma along W", "beta along L"],
)
def test_what_only_resembles_instance_norm_stays(model, x):
    assert_unchanged(INSTANCE, trace(model, x))


def test_gamma_on_only_one_of_the_two_terms_is_no_norm():
    def model(g, x):
        m = mean(g, x, [1, 2])
        inverse = g.rsqrt(g.add(mean(g, g.squared_difference(x, m), [1, 2]), 1e-3))
        return g.add(g.mul(x, g.mul(inverse, GAMMA)), g.sub(BETA, g.mul(m, inverse)))

    assert_unchanged(DEFAULT, trace(model, IMAGE))


def test_eps_that_matters_moves_under_the_root_only_on_request():
    graph = trace(lambda g, x: eps_outside(g, x, eps=1e-3), IMAGE)
    DEFAULT.run(graph.module)
    assert "InstanceNorm" not in kinds(graph)
    assert_rewrites(INSTANCE, graph, into=["InstanceNorm"], tolerance=1e-3)
    assert_rewrites(DEFAULT, trace(eps_outside, IMAGE), into=["InstanceNorm"], tolerance=1e-6)


def test_single_constants_of_an_old_instance_norm_are_repeated():
    graph = trace(lambda g, x: g.instance_norm(x, [2.0], BETA, epsilon=1e-3), IMAGE)
    assert_rewrites(INSTANCE, graph)
    assert graph.nodes[0].gamma.data.tolist() == [2] * 4


def torch_layer_norm(g, x):
    return g.add(g.mul(rms(g, g.sub(x, mean(g, x, [-1]))), GAMMA), BETA)


@pytest.mark.parametrize("model", [torch_layer_norm, lambda g, x: multiplied_out(g, x, [-1])])
@pytest.mark.parametrize(
    ("x", "into"),
    [
        (SEQUENCE, ["InstanceNorm", "Mul", "Add"]),
        (f32(1, None, 4), ["Mean", "Sub", "RmsNorm", "Add"]),
        (IMAGE, ["Mean", "Sub", "RmsNorm", "Add"]),
    ],
)
def test_layer_norm_shrinks(model, x, into):
    assert_rewrites(DEFAULT, trace(model, x), into=into)


def test_keras_norm_is_factored_only_where_that_is_less_work():
    graph = trace(lambda g, x: g.fully_connected(multiplied_out(g, x, [-1]), randn(3, 4)), SEQUENCE)
    into = ["Mean", "Sub", "Mul", "Mean", "Add", "Rsqrt", "Mul", "FullyConnected"]
    assert_rewrites(FOR_LITERT, graph, into=into)
    assert_unchanged(FOR_LITERT, trace(multiplied_out, IMAGE))


ANY_ROPE = "fuse_rotary_embedding"


def strided_halves(g, x, middle=2):
    bounds = ([0] * 4, [*x.shape[:3], middle]), ([0, 0, 0, middle], x.shape)
    return [g.strided_slice(x, begin, end, [1] * 4) for begin, end in bounds]


def rotary(halves=strided_halves, table=(1, 1, 1, 4), after=lambda g, y: y):
    def model(g, x):
        lower, upper = halves(g, x)
        turned = g.concatenation(g.neg(upper), lower, axis=-1)
        return after(g, g.add(g.mul(turned, randn(*table)), g.mul(randn(*table, seed=1), x)))

    return trace(model, f32(1, 2, 3, 4))


@pytest.mark.parametrize(
    "halves",
    [
        strided_halves,
        lambda g, x: [g.slice(x, [0, 0, 0, begin], [-1, -1, -1, 2]) for begin in (0, 2)],
        lambda g, x: g.node(ops.Split, 3, x, num_splits=2).results,
    ],
)
def test_rope_is_recognised(halves):
    assert_rewrites(ROPE, rotary(halves), into=["RoPE"])


@pytest.mark.parametrize(
    "halves",
    [
        lambda g, x: strided_halves(g, x)[::-1],
        lambda g, x: strided_halves(g, x, middle=1),
        lambda g, x: strided_halves(g, g.tanh(x)),
    ],
    ids=["swapped", "uneven", "of another tensor"],
)
def test_other_halves_are_no_rope(halves):
    assert_unchanged(ROPE, rotary(halves))


def test_table_with_a_row_for_each_position_is_not_for_ones_kernels():
    assert_unchanged(ROPE, rotary(table=(1, 1, 3, 4)))
    assert_unchanged(Pipeline(passes=ANY_ROPE, target="onert"), rotary(table=(1, 1, 3, 4)))
    assert_rewrites(Pipeline(passes=ANY_ROPE), rotary(table=(1, 1, 3, 4)), into=["RoPE"])
    assert_rewrites(DEFAULT, rotary(), into=["RoPE"])


def test_the_default_run_keeps_such_a_rope_spelled_out_with_the_sign_in_its_table():
    graph = rotary(table=(1, 1, 3, 4))
    assert_rewrites(DEFAULT, graph)
    assert {"RoPE", "Neg"}.isdisjoint(kinds(graph))


def test_layers_that_read_one_large_table_go_on_sharing_it():
    def model(g, x):
        sin = g.constant(randn(1, 1, 1024, 32))
        for _ in range(4):
            lower, upper = g.node(ops.Split, 3, x, num_splits=2).results
            x = g.add(x, g.mul(g.concatenation(g.neg(upper), lower, axis=-1), sin))
        return x

    graph = trace(model, f32(1, 1, 1024, 32))
    size = len(to_bytes(graph.module))
    assert_rewrites(DEFAULT, graph)
    assert "Neg" not in kinds(graph)
    assert len(to_bytes(graph.module)) <= size


@pytest.mark.parametrize(("axis", "table"), [(-1, (3, 1)), (0, (4, 2))])
def test_a_sign_stays_unless_the_table_has_its_columns(axis, table):
    def model(g, a, b):
        return g.add(g.mul(g.concatenation(g.neg(a), b, axis=axis), randn(*table)), 1)

    shape = (3, 2) if axis else (2, 2)
    assert_unchanged(Pipeline(passes="fold_rotation_sign"), trace(model, f32(*shape), f32(*shape)))


@pytest.mark.parametrize(
    ("target", "rows", "count"),
    [("circle", 3, 1), ("circle", 1, 0), ("onert", 3, 0), ("litert", 3, 0)],
)
def test_rope_that_ones_kernels_would_misread_brings_a_warning(target, rows, count):
    report = Pipeline(passes=ANY_ROPE, target=target).run(rotary(table=(1, 1, rows, 4)).module)
    assert ["only the first" in warning for warning in report.warnings] == [True] * count


def test_scale_after_a_spelled_out_rope_moves_into_its_tables():
    graph = rotary(after=lambda g, y: g.mul(y, 0.25))
    assert_rewrites(FOR_LITERT, graph)
    assert kinds(graph).count("Mul") == 2
