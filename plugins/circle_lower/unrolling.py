"""The steps of recurrent layers."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from circle_core import Builder, DType, Node, Value, ops, require

from .elementwise import clamp
from .norms import standardized

MAX_STEPS = 10_000
"""Each takes a dozen operators or more, and a file can claim any number of them."""


def unroll_lstm(build: Builder, node: ops.UnidirectionalSequenceLSTM) -> Value:
    _require_floats(node)
    require(node.cell_activation is not ops.Activation.SIGN_BIT, "no operator does SIGN_BIT")
    time_axis = 0 if node.time_major else 1
    cell = _LSTMCell(build, node)
    steps = _projected_steps(build, node.input, cell.input_weights, cell.input_bias, time_axis)
    return build.pack(*map(cell.step, steps), axis=time_axis)


class _LSTMCell:
    """Builds one step after another. A state of None is all zeros, and costs no operators."""

    def __init__(self, build: Builder, node: ops.UnidirectionalSequenceLSTM) -> None:
        self.build, self.node = build, node
        # Without an input gate of its own, the forget gate decides for both.
        is_coupled = node.input_to_input_weights is None
        self.gates = ["input", "forget", "cell", "output"][is_coupled:]
        self.input_weights = self.stacked("input_to_{}_weights")
        self.recurrent_weights = self.stacked("recurrent_to_{}_weights")
        # A layer norm comes before the bias.
        self.input_bias = None if node.forget_layer_norm else self.stacked("{}_gate_bias")
        self.h, self.c = _initial(node.output_state), _initial(node.cell_state)
        self.c_bound = 0 if self.c is None else math.inf

    def stacked(self, operand: str) -> Value:
        parts = [getattr(self.node, operand.format(gate)) for gate in self.gates]
        require(all(parts), "a gate lacks an operand")
        if all(part.is_constant for part in parts):
            return self.build.constant(np.concatenate([part.data for part in parts]))
        return self.build.concatenation(*parts, axis=0)

    def step(self, z: Value) -> Value:
        """The next output, given the input's share of all gates."""
        build, node = self.build, self.node
        if self.h:
            z = build.add(z, build.fully_connected(self.h, self.recurrent_weights, None))
        parts = build.node(ops.Split, 1, z, num_splits=len(self.gates)).results
        sums = dict(zip(self.gates, parts, strict=True))

        forget = build.logistic(self.gate("forget", sums))
        admit = (
            build.logistic(self.gate("input", sums)) if "input" in sums else build.sub(1, forget)
        )
        c = build.mul(admit, self.activated(self.gate("cell", sums)))
        if self.c:
            c = build.add(c, build.mul(forget, self.c))
        # Under tanh a step adds at most 1, so the first steps cannot reach the clip.
        self.c_bound += 1 if node.cell_activation is ops.Activation.TANH else math.inf
        self.c = self.clipped(c, node.cell_clip) if self.c_bound > node.cell_clip else c

        h = build.mul(build.logistic(self.gate("output", sums)), self.activated(self.c))
        if node.projection_weights:
            h = build.fully_connected(h, node.projection_weights, node.projection_bias)
            h = self.clipped(h, node.proj_clip)
        self.h = h
        return h

    def gate(self, name: str, sums: dict[str, Value]) -> Value:
        """A gate before its activation: with its peephole and its layer norm, if it has them."""
        build, z = self.build, sums[name]
        peephole = getattr(self.node, f"cell_to_{name}_weights", None)
        if peephole and self.c:
            z = build.add(z, build.mul(self.c, peephole))
        if self.input_bias is None:
            gamma, beta = (
                getattr(self.node, f"{name}_{part}") for part in ("layer_norm", "gate_bias")
            )
            require(gamma and beta, "a gate lacks an operand")
            z = standardized(build, z, [1], self.node.layer_norm_epsilon)
            z = build.add(build.mul(z, gamma), beta)
        return z

    def activated(self, x: Value) -> Value:
        operator = ops.ACTIVATION_OPERATORS.get(self.node.cell_activation)
        return self.build.node(operator, x).result if operator else x

    def clipped(self, x: Value, limit: float) -> Value:
        return clamp(self.build, x, -limit, limit) if limit > 0 else x


def unroll_gru(build: Builder, node: ops.GRU) -> Value:
    """Keras's GRU with `reset_after`. As in ONE's kernels, time is the first axis in any case."""
    _require_floats(node)
    require(not node.state.is_variable, "its state lasts from call to call")
    require(
        node.cell_activation in (ops.Activation.NONE, ops.Activation.TANH),
        "runtimes disagree on that activation",
    )

    def thirds(sums: Value) -> Sequence[Value]:
        return build.node(ops.Split, 1, sums, num_splits=3).results

    h, states = node.state, []
    for step in _projected_steps(build, node.input, node.hidden_input, node.hidden_input_bias, 0):
        x_keep, x_reset, x_new = thirds(step)
        h_keep, h_reset, h_new = thirds(
            build.fully_connected(h, node.hidden_hidden, node.hidden_hidden_bias)
        )
        keep = build.logistic(build.add(x_keep, h_keep))
        reset = build.logistic(build.add(x_reset, h_reset))
        new = build.tanh(build.add(x_new, build.mul(reset, h_new)))
        h = build.add(new, build.mul(keep, build.sub(h, new)))
        states.append(h)
    return build.pack(*(states if node.return_sequences else [h]), axis=0)


def _require_floats(node: Node) -> None:
    require(all(value.dtype is DType.FLOAT32 for value in node.values), "it is not all float32")


def _initial(state: Value) -> Value | None:
    if state.is_variable:
        require(state.sole_user, "another operator shares its state")
        return None
    return None if state.is_constant and not state.data.any() else state


def _projected_steps(
    build: Builder, sequence: Value, weights: Value, bias: Value | None, time_axis: int
) -> Sequence[Value]:
    """`x @ weights.T + bias` for each step: one product serves them all."""
    steps = (sequence.rank == 3 and sequence.shape[time_axis]) or 0
    require(steps, "the number of steps is unknown")
    require(steps <= MAX_STEPS, f"it has {steps:,} steps, and the limit is {MAX_STEPS:,}")
    projected = build.fully_connected(sequence, weights, bias, keep_num_dims=True)
    return build.node(ops.Unpack, projected, num=steps, axis=time_axis).results
