import numpy as np
import pytest

from circle_core import DType, QParam
from circle_core.ops import Activation
from circle_core.testing import assert_unchanged, f32, quantized, randn, tensor, trace
from circle_layout.forward import ForwardReshapeToUnaryOp, ForwardTransposeOp
from litert import assert_rewrites

PERM = [2, 0, 1]


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (lambda g, x: g.relu(x), "Relu"),
        (lambda g, x: g.sub(randn(4, 1, 1), x, activation=Activation.RELU), "Sub"),
        (lambda g, x: g.div(x, randn(3)), "Div"),
        (lambda g, x: g.maximum(x, 0.5), "Maximum"),
        (lambda g, x: g.mul(x, x), "Mul"),
    ],
)
def test_transpose_passes(body, kind):
    graph = trace(lambda g, x: body(g, g.transpose(x, PERM)), f32(2, 3, 4))
    assert_rewrites(ForwardTransposeOp(), graph, into=[kind, "Transpose"])


def test_transpose_passes_an_int64_constant():
    steps = np.arange(12).reshape(4, 1, 3)
    graph = trace(lambda g, x: g.add(g.transpose(x, PERM), steps), tensor(DType.INT64, 2, 3, 4))
    assert_rewrites(ForwardTransposeOp(), graph, into=["Add", "Transpose"])


@pytest.mark.parametrize(
    "model",
    [
        lambda g, x, y: g.add(g.transpose(x, PERM), g.transpose(y, [1, 2, 0])),
        lambda g, x, y: g.add(g.transpose(x, PERM), y),
        lambda g, x, y: g.sub(
            randn(2, 1, 1), g.transpose(g.mean(x, [0, 1, 2], keep_dims=True), PERM)
        ),
        lambda g, x, y: g.add(g.transpose(x, PERM), randn(1, 1, 1, 1)),
    ],
)
def test_transpose_stays(model):
    assert_unchanged(ForwardTransposeOp(), trace(model, f32(3, 3, 3), f32(3, 3, 3)))


@pytest.mark.parametrize(
    ("body", "into"),
    [
        (lambda g, x: g.tanh(x), ["Tanh"]),
        (lambda g, x: g.mul(randn(1, 1, 1), x, activation=Activation.RELU6), ["Mul"]),
        (lambda g, x: g.div(x, randn(1, 1, 1)), ["Div"]),
        (lambda g, x: g.reshape(g.add(x, 1.0), [24]), ["Add", "Reshape"]),
    ],
)
def test_reshape_passes(body, into):
    graph = trace(lambda g, x: body(g, g.reshape(x, [-1, 3, 4])), f32(4, 6))
    assert_rewrites(ForwardReshapeToUnaryOp(), graph, into=[*into, "Reshape"])


def test_reshape_passes_a_mean_and_gets_its_shape():
    graph = trace(
        lambda g, x: g.mean(g.reshape(x, [2, 3, 1, 4]), [1], keep_dims=True), f32(2, 3, 2, 2)
    )
    assert_rewrites(ForwardReshapeToUnaryOp(), graph, into=["Mean", "Reshape"])
    assert graph.nodes[1].new_shape == (2, 1, 1, 4)


@pytest.mark.parametrize(
    "body",
    [
        lambda g, x: g.mul(x, randn(1, 1, 1)),
        lambda g, x: g.mean(x, [1], keep_dims=True),
        lambda g, x: g.add(x, 1.0),
    ],
)
def test_reshape_stays(body):
    graph = trace(lambda g, x: body(g, g.reshape(x, [6, 4])), f32(4, 6))
    assert_unchanged(ForwardReshapeToUnaryOp(), graph)


@pytest.mark.parametrize(
    ("change", "view"),
    [(ForwardReshapeToUnaryOp(), "reshape"), (ForwardTransposeOp(), "transpose")],
)
def test_the_view_takes_the_operators_quantization(change, view):
    grid, operand = QParam(1 / 256, -128), {"reshape": [6, 4], "transpose": PERM}[view]
    graph = trace(
        lambda g, x: g.logistic(getattr(g, view)(x, operand), qparam=grid),
        quantized(DType.INT8, 2, 3, 4),
    )
    assert_rewrites(change, graph)
    assert [node.result.qparam for node in graph] == [grid, grid]
