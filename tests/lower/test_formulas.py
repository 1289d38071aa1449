import numpy as np
import pytest

from circle_core import Context, DType, Pipeline, Target, ops
from circle_core.ops import Activation, RoPEMode
from circle_core.testing import assert_unchanged, f32, kinds, quantized, randn, random_inputs, trace
from circle_lower.elementwise import DecomposeElementwise
from circle_lower.norms import DecomposeLogSoftmax, DecomposeRmsNorm, DecomposeSoftmax
from litert import assert_rewrites, run_on_litert

FOR_LITERT = Pipeline(target="litert")
GAMMA, BETA = randn(4), randn(4, seed=1)


@pytest.mark.parametrize(
    ("lowering", "model"),
    [
        (DecomposeElementwise, lambda g, x: g.add_n(x, x, randn(8, 4))),
        (DecomposeElementwise, lambda g, x: g.elu(x)),
        (DecomposeElementwise, lambda g, x: g.gelu(x)),
        (DecomposeElementwise, lambda g, x: g.gelu(x, approximate=True)),
        (DecomposeElementwise, lambda g, x: g.hard_swish(x)),
        (DecomposeElementwise, lambda g, x: g.leaky_relu(x, alpha=1.5)),
        (DecomposeElementwise, lambda g, x: g.neg(x)),
        (DecomposeElementwise, lambda g, x: g.prelu(x, GAMMA)),
        (DecomposeElementwise, lambda g, x: g.relu0_to_1(x)),
        (DecomposeElementwise, lambda g, x: g.relu_n1_to_1(x)),
        (DecomposeElementwise, lambda g, x: g.rsqrt(g.abs(x))),
        (DecomposeElementwise, lambda g, x: g.square(x)),
        (DecomposeElementwise, lambda g, x: g.squared_difference(x, GAMMA)),
        (DecomposeSoftmax, lambda g, x: g.softmax(x, beta=0.5)),
        (DecomposeLogSoftmax, lambda g, x: g.log_softmax(x)),
    ],
)
def test_operator_is_spelled_out_only_for_a_target_that_lacks_it(lowering, model):
    graph = trace(model, f32(8, 4))
    lacked = graph.nodes[-1]
    assert_unchanged(lowering(Context.standalone()), graph)
    npu = Context.standalone(target=Target("npu", lacks=[type(lacked)]))
    assert_rewrites(lowering(npu), graph, tolerance=1e-6)
    assert lacked.kind not in kinds(graph)


@pytest.mark.parametrize(
    ("name", "model", "left"),
    [
        ("decompose_hardswish", lambda g, x: g.hard_swish(x), "Add Relu6 Mul Mul"),
        ("decompose_softmax", lambda g, x: g.softmax(x), "ReduceMax Sub Exp Sum Div"),
        ("decompose_squared_difference", lambda g, x: g.squared_difference(x, 1), "Sub Mul"),
        ("squeeze_after_mean", lambda g, x: g.mean(x, [-1, 2]), "Mean Squeeze"),
    ],
)
def test_request_is_enough(name, model, left):
    assert_rewrites(Pipeline(passes=name), trace(model, f32(None, 1, 4)), into=left.split())


def test_formula_may_use_what_is_spelled_out_in_turn():
    npu = Context.standalone(target=Target("npu", lacks=[ops.RmsNorm, ops.Rsqrt]))
    graph = trace(lambda g, x: g.rms_norm(x, GAMMA), f32(2, 4))
    assert DecomposeRmsNorm(npu).run(graph)
    assert_rewrites(DecomposeElementwise(npu), graph)
    assert all(map(npu.target.supports, graph))


def test_quantized_operators_stay():
    x = quantized(DType.INT8, 2, 4)
    graph = trace(lambda g, x: g.softmax(g.hard_swish(x, qparam=x.qparam), qparam=x.qparam), x)
    assert_unchanged(Pipeline(passes="decompose_hardswish,decompose_softmax"), graph)


def standardized(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 0.1)


def turned_in_pairs(x):
    return np.stack([-x[..., 1::2], x[..., ::2]], -1).reshape(x.shape)


@pytest.mark.parametrize(
    ("x", "model", "reference"),
    [
        (
            f32(None, 3, 4),
            lambda g, x: g.rms_norm(x, GAMMA, epsilon=0.1),
            lambda x: x / np.sqrt((x * x).mean(-1, keepdims=True) + 0.1) * GAMMA,
        ),
        (
            f32(2, 3, 3, 4),
            lambda g, x: g.instance_norm(x, GAMMA, BETA, epsilon=0.1, activation=Activation.RELU),
            lambda x: np.maximum(standardized(x, (1, 2)) * GAMMA + BETA, 0),
        ),
        (
            f32(2, 4, 4),
            lambda g, x: g.instance_norm(x, GAMMA, BETA, epsilon=0.1),
            lambda x: standardized(x, 2) * GAMMA[:, None] + BETA[:, None],
        ),
        (
            f32(1, 2, None, 4),
            lambda g, x: g.rope(x, GAMMA, BETA),
            lambda x: x * BETA + np.concatenate([-x[..., 2:], x[..., :2]], -1) * GAMMA,
        ),
        (
            f32(1, 2, 3, 4),
            lambda g, x: g.rope(x, GAMMA, BETA, mode=RoPEMode.GPT_J),
            lambda x: x * BETA + turned_in_pairs(x) * GAMMA,
        ),
    ],
)
def test_circles_own_operators_come_to_run_on_litert(x, model, reference):
    graph = trace(model, x)
    assert_unchanged(Pipeline(target="circle"), graph)
    FOR_LITERT.run(graph.module)
    inputs = random_inputs(graph)
    np.testing.assert_allclose(
        run_on_litert(graph.module, inputs)[0], reference(*inputs), atol=1e-5
    )


@pytest.mark.parametrize(
    ("x", "model"),
    [
        (f32(2, 3, 4), lambda g, x: g.sub(GAMMA, x, activation=Activation.RELU)),
        (f32(2, 3, 4), lambda g, x: g.div(x, 2)),
        (f32(2, 3, 1), lambda g, x: g.add(x, randn(2, 1, 4))),
    ],
)
def test_constant_takes_the_results_shape(x, model):
    graph = trace(model, x)
    assert_rewrites(Pipeline(passes="expand_broadcast_const"), graph)
    assert [value.shape for value in graph.values() if value.is_constant] == [(2, 3, 4)]


def test_constant_cannot_take_an_unknown_shape():
    graph = trace(lambda g, x: g.add(x, GAMMA), f32(None, 4))
    assert_unchanged(Pipeline(passes="expand_broadcast_const"), graph)
