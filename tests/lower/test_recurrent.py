import itertools

import numpy as np
import pytest

from circle_core import DType, Pipeline, QParam, Value, ops
from circle_core.ops import Activation
from circle_core.testing import assert_unchanged, f32, kinds, randn, trace
from litert import assert_rewrites, run_on_litert

UNROLL = Pipeline(passes="unroll_unidirseqlstm")
BATCH, INPUTS, UNITS = 2, 3, 4


def lstm(steps=3, cifg=False, peephole=False, projection=False, layer_norm=False, **options):
    seeds = itertools.count()
    outputs = 5 if projection else UNITS

    def per_gate(*shape, count=4, present=True):
        parts = [randn(*shape, seed=next(seeds)) if present else None for _ in range(count)]
        return [None, *parts[1:]] if cifg else parts

    operands = [
        *per_gate(UNITS, INPUTS),
        *per_gate(UNITS, outputs),
        *per_gate(UNITS, count=3, present=peephole),
        *per_gate(UNITS),
        *([randn(outputs, UNITS), randn(outputs)] if projection else [None, None]),
        *(Value(*f32(BATCH, size), is_variable=True) for size in (outputs, UNITS)),
        *per_gate(UNITS, present=layer_norm),
    ]
    options.setdefault("cell_activation", Activation.TANH)
    x = f32(steps, BATCH, INPUTS) if options.get("time_major") else f32(BATCH, steps, INPUTS)
    return trace(lambda g, x: g.unidirectional_sequence_lstm(x, *operands, **options), x)


@pytest.mark.parametrize(
    "variant",
    [
        {},
        {"steps": 1},
        {"time_major": True},
        {"cell_clip": 0.3},
        {"cell_clip": 1.1, "steps": 6},
        {"cell_activation": Activation.RELU, "cell_clip": 1.5},
        {"cifg": True},
        {"peephole": True, "cell_clip": 0.5},
        {"projection": True, "proj_clip": 0.7},
        {"layer_norm": True, "peephole": True, "cifg": True},
    ],
    ids=str,
)
def test_lstm_is_unrolled(variant):
    graph = lstm(**variant)
    assert_rewrites(UNROLL, graph)
    assert "UnidirectionalSequenceLSTM" not in kinds(graph)


def test_steps_share_their_weights():
    graph = lstm(steps=5)
    UNROLL.run(graph.module)
    assert len({node.filter for node in graph if isinstance(node, ops.FullyConnected)}) == 2


def test_lstm_stays_unless_asked_for():
    assert_unchanged(Pipeline(target="litert"), lstm())


def test_lstm_of_unknown_length_stays():
    assert_unchanged(UNROLL, lstm(steps=None))


def test_lstm_that_claims_a_billion_steps_stays():
    report = Pipeline(passes="unroll_unidirseqlstm").run(
        lstm(steps=10**9).module, explain=["unroll_unidirseqlstm"]
    )
    assert not report.changes
    assert "the limit is 10,000" in report.declined[0]


def test_lstm_with_quantized_weights_stays():
    graph = lstm()
    weights = Value.constant(np.ones((UNITS, INPUTS)), DType.INT8, qparam=QParam(0.1, 0))
    graph.nodes[0].input_to_cell_weights = weights
    assert_unchanged(UNROLL, graph)


@pytest.mark.parametrize("return_sequences", [False, True])
def test_gru_comes_to_run_on_litert(return_sequences):
    w, b = randn(3 * UNITS, INPUTS), randn(3 * UNITS)
    u, c = randn(3 * UNITS, UNITS), randn(3 * UNITS, seed=1)
    x, states = randn(3, BATCH, INPUTS), [randn(BATCH, UNITS)]
    graph = trace(
        lambda g, x: g.gru(x, u, c, w, b, states[0], return_sequences=return_sequences),
        f32(*x.shape),
    )
    for step in x:
        fed, kept = np.split(step @ w.T + b, 3, 1), np.split(states[-1] @ u.T + c, 3, 1)
        z, r = (1 / (1 + np.exp(-fed[gate] - kept[gate])) for gate in (0, 1))
        states.append(z * states[-1] + (1 - z) * np.tanh(fed[2] + r * kept[2]))

    Pipeline(target="litert").run(graph.module)
    expected = states[1:] if return_sequences else states[-1:]
    np.testing.assert_allclose(run_on_litert(graph.module, [x])[0], expected, atol=1e-5)
