"""Recurrent layers. They update a state that is a variable; a constant one is only a start."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from circle_core import Array, OpTable, ops

from ..hookspecs import Kernel
from ..limits import MAX_LOOP_ITERATIONS
from ..reals import from_real, to_real
from .activations import activate, logistic
from .convolutions import plus_bias

_LSTM_OPERANDS = 23
"""How many may follow the input."""

kernels: OpTable[Kernel] = OpTable()


def _store(state: Array, elements: Array) -> None:
    if state.flags.writeable:
        state[...] = elements.reshape(state.shape)


def _limited(steps: Array) -> Array:
    if len(steps) > MAX_LOOP_ITERATIONS:
        raise ValueError(f"it has {len(steps):,} steps, and the limit is {MAX_LOOP_ITERATIONS:,}")
    return steps


def _by_time(node: Any, x: Array) -> Array:
    """Swaps a sequence's axes from the node's order to [time, batch, features], or back."""
    return x if node.time_major else x.swapaxes(0, 1)


def _clipped(x: Array, limit: float) -> Array:
    return x.clip(-limit, limit) if limit > 0 else x


@kernels.register(ops.RNN)
def rnn_step(
    node: Any, x: Array, weights: Array, recurrent: Array, bias: Array, state: Array
) -> Array:
    hidden = activate(x @ weights.T + state @ recurrent.T + bias, node.cell_activation)
    _store(state, hidden)
    return hidden


def _rnn(
    node: Any, steps: Array, weights: Array, recurrent: Array, bias: Array, state: Array
) -> Array:
    state = np.require(state, requirements="W")
    return np.stack([rnn_step(node, x, weights, recurrent, bias, state) for x in _limited(steps)])


@kernels.register(ops.UnidirectionalSequenceRNN)
def rnn(node: Any, x: Array, *operands: Array) -> Array:
    return _by_time(node, _rnn(node, _by_time(node, x), *operands))


class _Gate(NamedTuple):
    weights: Array
    recurrent_weights: Array
    peephole: Array | None
    bias: Array
    layer_norm: Array | None

    def level(self, x: Array, hidden: Array, cell: Array) -> Array:
        """What goes into the gate's activation."""
        recurrent = self.recurrent_weights  # a vector is the diagonal of a matrix
        level = x @ self.weights.T
        level += hidden * recurrent if recurrent.ndim == 1 else hidden @ recurrent.T
        if self.peephole is not None:
            level += cell * self.peephole
        if self.layer_norm is not None:
            level -= level.mean(-1, keepdims=True)
            epsilon = ops.UnidirectionalSequenceLSTM.layer_norm_epsilon
            level *= self.layer_norm / np.sqrt(level.var(-1, keepdims=True) + epsilon)
        return plus_bias(level, self.bias)


def _as_stored(node: Any, hidden: Array) -> Array:
    """An integer layer feeds back the rounded result, so its errors add up over time."""
    return to_real(node.result, from_real(node.result, hidden))


def _lstm(node: Any, steps: Array, *given: Array | None) -> Array:
    """Runs over [time, batch, features]. Without an input gate, the forget gate decides for both."""
    operands: list[Any] = [array if array is not None and array.size else None for array in given]
    operands += [None] * (_LSTM_OPERANDS - len(operands))
    peepholes = [*operands[8:10], None, operands[10]]
    gates = map(_Gate, operands[:4], operands[4:8], peepholes, operands[11:15], operands[19:])
    input_gate, forget_gate, cell_gate, output_gate = gates
    projection, projection_bias, *states = operands[15:19]
    hidden, cell = (state.reshape(steps.shape[1], -1) for state in states)
    outputs = []
    for x in _limited(steps):
        kept = logistic(forget_gate.level(x, hidden, cell))
        taken = (
            1 - kept if input_gate.weights is None else logistic(input_gate.level(x, hidden, cell))
        )
        news = activate(cell_gate.level(x, hidden, cell), node.cell_activation)
        cell = _clipped(kept * cell + taken * news, node.cell_clip)
        shown = logistic(output_gate.level(x, hidden, cell))
        hidden = shown * activate(cell, node.cell_activation)
        if projection is not None:
            hidden = _clipped(plus_bias(hidden @ projection.T, projection_bias), node.proj_clip)
        hidden = _as_stored(node, hidden)
        outputs.append(hidden)
    for state, elements in zip(states, (hidden, cell), strict=True):
        _store(state, elements)
    return np.stack(outputs)


@kernels.register(ops.UnidirectionalSequenceLSTM)
def lstm(node: ops.UnidirectionalSequenceLSTM, x: Array, *operands: Array | None) -> Array:
    return _by_time(node, _lstm(node, _by_time(node, x), *operands))


def _both_ways(
    node: Any, run: Callable[..., Array], x: Array, forward: Sequence[Any], backward: Sequence[Any]
) -> list[Array]:
    """Runs a layer over the sequence, and another over the sequence reversed."""
    steps = _by_time(node, x)
    outputs = [run(node, steps, *forward), run(node, steps[::-1], *backward)[::-1]]
    outputs = [_by_time(node, each) for each in outputs]
    return [np.concatenate(outputs, -1)] if node.merge_outputs else outputs


def _refuse_auxiliary(operands: Sequence[Array | None]) -> None:
    if any(array is not None and array.size for array in operands):
        raise ValueError("auxiliary inputs are not supported")


@kernels.register(ops.BidirectionalSequenceRNN)
def bidirectional_rnn(node: Any, x: Array, *operands: Array | None) -> list[Array]:
    _refuse_auxiliary(operands[8:])
    return _both_ways(node, _rnn, x, operands[:4], operands[4:8])


@kernels.register(ops.BidirectionalSequenceLSTM)
def bidirectional_lstm(node: Any, x: Array, *operands: Array | None) -> list[Array]:
    _refuse_auxiliary(operands[38:])
    forward, backward = (*operands[:17], *operands[34:36]), (*operands[17:34], *operands[36:38])
    return _both_ways(node, _lstm, x, forward, backward)


@kernels.register(ops.LSTM)
def lstm_step(node: ops.LSTM, x: Array, *operands: Array | None) -> Any:
    if node.kernel_type:
        raise ValueError("only the full kernel is supported")
    return _lstm(node, x[None], *operands)[0]


@kernels.register(ops.GRU)
def gru(
    node: ops.GRU,
    steps: Array,
    recurrent: Array,
    recurrent_bias: Array | None,
    weights: Array,
    bias: Array | None,
    state: Array,
) -> Array:
    """As in ONE's runtimes, the first axis is time, and the reset gate follows the product."""
    hidden, outputs = state.reshape(-1, recurrent.shape[1]), []
    for x in _limited(steps):
        new = np.split(plus_bias(x @ weights.T, bias), 3, -1)
        old = np.split(plus_bias(hidden @ recurrent.T, recurrent_bias), 3, -1)
        update, reset = logistic(new[0] + old[0]), logistic(new[1] + old[1])
        hidden = update * hidden + (1 - update) * np.tanh(new[2] + reset * old[2])
        outputs.append(hidden)
    return np.stack(outputs if node.return_sequences else outputs[-1:])


@kernels.register(ops.SVDF)
def svdf(
    node: ops.SVDF, x: Array, features: Array, times: Array, bias: Array | None, state: Array
) -> Array:
    """The state remembers each filter's last responses, the newest at the end."""
    past = state.reshape(len(x), *times.shape)
    memory = np.concatenate([past[..., 1:], (x @ features.T)[..., None]], -1)
    _store(state, memory)
    responses = (memory * times).sum(-1)
    return plus_bias(responses.reshape(len(x), -1, node.rank).sum(-1), bias)
