"""Each table of kernels, held against its runtime."""

from functools import cache
from importlib.metadata import version

import numpy as np
import pytest

from circle_core import Precision, ops
from circle_core.ops import Activation
from circle_core.testing import f32, randn, trace
from circle_litert.delegate import DELEGATE
from circle_litert.targets import LITERT, TFLITE_2_14
from kernel_examples import BOTH, FORMS, MATRIX, NARROW, X, Y, example, examples, form
from quantizing import quantize
from runtimes import Refused


def cube(rank, seed=0):
    return randn(*[2] * rank, seed=seed).clip(-2, 2)


def broadcast(rank):
    return form(cube(rank), np.abs(randn(*[2, 1, 2, 1, 2, 1, 2][:rank])) + 0.5, computed=BOTH)


# fmt: off
EDGES = [
    *((operator, broadcast(rank)) for rank in (4, 5, 6, 7) for operator in (
        ops.Add, ops.Sub, ops.Mul, ops.Div, ops.Maximum, ops.SquaredDifference, ops.PRelu,
    )),
    *(case for rank in (5, 6, 7) for case in [
        (ops.Softmax, form(cube(rank))),
        (ops.Mean, form(cube(rank), [1])),
        (ops.BatchMatMul, form(cube(rank), cube(rank, 1), computed=BOTH)),
        (ops.Transpose, form(cube(rank), list(range(rank))[::-1])),
        (ops.Slice, form(cube(rank), [0] * rank, [1] + [2] * (rank - 1))),
        (ops.Pad, form(cube(rank), [[1, 0]] * rank)),
        (ops.Concatenation, form(cube(rank), cube(rank, 1), computed=BOTH)),
        (ops.FullyConnected, form(cube(rank), randn(3, 2), randn(3), keep_num_dims=True)),
    ]),
    (ops.Add, form(X, Y, computed=BOTH, activation=Activation.TANH)),
    (ops.Add, form(X, Y, computed=BOTH, activation=Activation.RELU_N1_TO_1)),
    (ops.Conv2D, form(X, randn(3, 3, 3, 4), None)),
    (ops.Conv2D, form(X, randn(6, 3, 3, 2), randn(6))),
    (ops.DepthwiseConv2D, form(X, randn(1, 3, 3, 4), None)),
    (ops.FullyConnected, form(randn(2, 7), randn(5, 7), None)),
    (ops.MaxPool2D, form(X, stride_h=2, stride_w=2)),
    (ops.PRelu, form(X[..., :1], randn(4))),
    (ops.LeakyRelu, form(X, alpha=0.0)),
    (ops.Softmax, form(X, beta=2.0)),
    (ops.ReverseV2, form(X, [1, 2])),
    (ops.ReverseV2, form(X, [1, 3])),
    (ops.Reshape, form(X, [-1])),
    (ops.Slice, form(X, [0, 1, 1, 1], [-1] * 4)),
    (ops.StridedSlice, form(X, [0] * 4, [1, 4, 4, 4], [1, 2, 1, 1])),
    (ops.StridedSlice, form(X, [0] * 4, [1, 4, 4, 4], [1] * 4, shrink_axis_mask=2)),
    *((ops.Concatenation, form(*[X] * count, computed=range(count))) for count in (1, 5, 6)),
    *((ops.Split, form(0, MATRIX, computed=(1,), num_splits=count)) for count in (4, 8)),
]
# fmt: on
USUAL = Precision.FLOAT32, Precision.INT8, Precision.INT16, Precision.WEIGHTS8, Precision.WEIGHTS4


@cache
def all_examples():
    edges = (example(operator, each, given) for operator, given in EDGES for each in USUAL)
    return [*examples(LITERT), *filter(None, edges)]


def failure(case, runtime):
    try:
        outputs = runtime.run(case.module, case.inputs)
    except Refused as error:
        return str(error)
    return None if case.agrees(outputs) else f"{case.sqnr(outputs):.0f} dB"


@pytest.mark.parametrize(
    ("target", "engine"), [(LITERT, "builtin"), (LITERT, "xnnpack"), (TFLITE_2_14, "tflite_2_14")]
)
def test_each_claimed_kernel_runs_and_is_right(target, engine, request):
    runtime = request.getfixturevalue(engine)
    claimed = [case for case in all_examples() if target.supports(case.node)]
    assert len(claimed) > 500
    failures = {str(case.module): why for case in claimed if (why := failure(case, runtime))}
    assert not failures


def test_no_kernel_of_the_usual_precisions_is_denied(builtin):
    """A gap in the table would be a false warning, or a needless float operator."""
    denied = [
        case
        for case in examples(LITERT)
        if Precision.of(case.node) in USUAL and not LITERT.supports(case.node)
    ]
    # These move levels as if they were numbers, which only a zero point of 0 makes right.
    by_luck = {
        "Neg-INT16",
        "ScatterNd-INT8",
        "MatrixDiag-INT8",
        "MatrixDiag-INT16",
        "MatrixSetDiag-INT16",
    }
    assert {str(case) for case in denied if not failure(case, builtin)} <= by_luck


@pytest.mark.parametrize("dtype", NARROW)
def test_what_it_claims_for_integers_without_a_scale_is_right(builtin, dtype):
    cases = filter(None, (example(operator, dtype) for operator in FORMS))
    claimed = [case for case in cases if LITERT.supports(case.node)]
    assert len(claimed) >= 40
    assert {str(case): why for case in claimed if (why := failure(case, builtin))} == {}


def test_the_delegate_takes_just_what_its_table_says(off_the_delegate):
    """The table is that of LiteRT 2.3. A later release may take more, but no less."""
    table = LITERT if version("ai-edge-litert").startswith("2.3.") else DELEGATE
    runnable = [
        case for case in all_examples() if LITERT.supports(case.node) and table.supports(case.node)
    ]
    surprises = [
        f"{DELEGATE.obstacle(case.node)}: {case.module}"
        for case in runnable
        if DELEGATE.supports(case.node) == bool(off_the_delegate.run(case.module, []))
    ]
    assert not surprises


@pytest.mark.parametrize("scheme", ["w8", "int16x8"])
def test_dense_layers_get_one_scale_where_an_old_runtime_would_misread_more(scheme):
    graph = trace(
        lambda g, x: g.fully_connected(x, randn(32, 64), None, keep_num_dims=True), f32(1, 2, 64)
    )
    report = quantize(graph, scheme, target="tflite-2.14", data=[[randn(1, 2, 64)]])
    (layer,) = (node for node in graph if isinstance(node, ops.FullyConnected))
    assert layer.filter.is_quantized
    assert layer.filter.qparam.is_per_tensor
    assert any("gets one scale" in warning for warning in report.warnings)
