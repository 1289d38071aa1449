"""RNN, GRU and LSTM, as loops over time."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from circle_core import Builder, Value, ops, require
from circle_importing.api import (
    Converter,
    InliningBuilder,
    casts,
    elementwise,
    layouts,
    products,
    scan,
    shapes,
    sizes,
)

from .elementwise import CONVERTERS as ELEMENTWISE

Activation = Callable[[Builder, Value], Value]

_PARAMETERS = {
    "Relu": [], "Tanh": [], "Sigmoid": [], "Softsign": [], "Softplus": [], "LeakyRelu": ["alpha"],
    "Elu": ["alpha"], "HardSigmoid": ["alpha", "beta"],
}  # fmt: skip
_IS_BACKWARDS = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}


class Direction(NamedTuple):
    """What one direction of a layer has of its own."""

    place: int
    input_weights: Value
    weights: Value
    input_bias: Value | None
    bias: Value | None
    activations: Sequence[Activation]
    clip: float | None

    def activated(self, build: Builder, function: int, logits: Value) -> Value:
        limit = self.clip
        return self.activations[function](
            build, elementwise.clipped(build, logits, limit and -limit, limit)
        )

    def recurrence(self, build: Builder, hidden: Value, rows: slice = slice(None)) -> Value:
        weights = layouts.transposed(build, shapes.sliced(build, self.weights, {0: rows}), [1, 0])
        return products.matmul(
            build, hidden, weights, self.bias and shapes.sliced(build, self.bias, {0: rows})
        )


def rnn_cell(build: Builder, direction: Direction, x: Value, hidden: Value) -> list[Value]:
    return [direction.activated(build, 0, build.add(x, direction.recurrence(build, hidden)))]


def gru_cell(
    build: Builder, direction: Direction, x: Value, hidden: Value, *, linear_before_reset: int
) -> list[Value]:
    units = direction.weights.static_shape[1]
    of_gates, of_candidate = slice(2 * units), slice(2 * units, None)
    x_gates, x_candidate = shapes.split_into(build, x, [2 * units, units], 1)
    logits = build.add(x_gates, direction.recurrence(build, hidden, of_gates))
    gates = direction.activated(build, 0, logits)
    update, reset = shapes.split(build, gates, 2, 1)
    if linear_before_reset:
        recurrent = build.mul(reset, direction.recurrence(build, hidden, of_candidate))
    else:
        recurrent = direction.recurrence(build, build.mul(reset, hidden), of_candidate)
    candidate = direction.activated(build, 1, build.add(x_candidate, recurrent))
    return [build.add(candidate, build.mul(update, build.sub(hidden, candidate)))]


def lstm_cell(
    build: Builder,
    direction: Direction,
    x: Value,
    hidden: Value,
    cell: Value,
    *,
    peepholes: Value | None,
    is_coupled: int,
) -> list[Value]:
    logits = shapes.split(build, build.add(x, direction.recurrence(build, hidden)), 4, 1)

    def gate(place: int, state: Value) -> Value:
        """Of the input, output or forget gate."""
        if not peepholes:
            return direction.activated(build, 0, logits[place])
        weights = shapes.split(build, build.gather(peepholes, direction.place), 3, 0)[place]
        return direction.activated(build, 0, build.add(logits[place], build.mul(state, weights)))

    input_gate = gate(0, cell)
    forget_gate = build.sub(1, input_gate) if is_coupled else gate(2, cell)
    candidate = direction.activated(build, 1, logits[3])
    cell = build.add(build.mul(forget_gate, cell), build.mul(input_gate, candidate))
    return [build.mul(gate(1, cell), direction.activations[2](build, cell)), cell]


def rnn(
    build: InliningBuilder, x: Value, w: Value, r: Value, b: Value | None = None,
    lengths: Value | None = None, initial_h: Value | None = None, **attributes: Any,
) -> list[Value]:  # fmt: skip
    layer = RecurrentLayer(build, x, w, r, b, lengths, ["Tanh"], **attributes)
    return layer.run(rnn_cell, initial_h)


def gru(
    build: InliningBuilder, x: Value, w: Value, r: Value, b: Value | None = None,
    lengths: Value | None = None, initial_h: Value | None = None,
    *, linear_before_reset: int = 0, **attributes: Any,
) -> list[Value]:  # fmt: skip
    layer = RecurrentLayer(build, x, w, r, b, lengths, ["Sigmoid", "Tanh"], **attributes)
    return layer.run(partial(gru_cell, linear_before_reset=linear_before_reset), initial_h)


def lstm(
    build: InliningBuilder, x: Value, w: Value, r: Value, b: Value | None = None,
    lengths: Value | None = None, initial_h: Value | None = None, initial_c: Value | None = None,
    peepholes: Value | None = None, *, input_forget: int = 0, **attributes: Any,
) -> list[Value]:  # fmt: skip
    layer = RecurrentLayer(build, x, w, r, b, lengths, ["Sigmoid", "Tanh", "Tanh"], **attributes)
    return layer.run(
        partial(lstm_cell, peepholes=peepholes, is_coupled=input_forget), initial_h, initial_c
    )


class RecurrentLayer:
    """What the three operators share. Its sequences are [time, batch, features]."""

    def __init__(
        self, build: InliningBuilder, x: Value, w: Value, r: Value, b: Value | None,
        lengths: Value | None, usual_activations: list[str], /,
        *, activations: Sequence[str] = (), activation_alpha: Sequence[float] = (),
        activation_beta: Sequence[float] = (), clip: float | None = None,
        direction: str = "forward", hidden_size: int = 0, layout: int = 0,
    ) -> None:  # fmt: skip
        require(direction in _IS_BACKWARDS, f"there is no direction {direction!r}")
        self.build, self.is_backwards, self.is_batch_first = build, _IS_BACKWARDS[direction], layout
        self.x, self.lengths = self._time_first(x), lengths and casts.int32(build, lengths)
        self.units = r.static_shape[2]
        parameters = {"alpha": iter(activation_alpha), "beta": iter(activation_beta)}
        names = activations or usual_activations * len(self.is_backwards)
        functions = iter([_activation(name, parameters) for name in names])
        self.directions = []
        for place in range(len(self.is_backwards)):
            weights = build.gather(w, place), build.gather(r, place)
            input_bias, bias = (
                shapes.split(build, build.gather(b, place), 2, 0) if b else (None, None)
            )
            chosen = list(itertools.islice(functions, len(usual_activations)))
            self.directions.append(Direction(place, *weights, input_bias, bias, chosen, clip))

    def run(self, cell: Callable[..., list[Value]], *initial: Value | None) -> list[Value]:
        build = self.build
        dims = [len(self.directions), sizes.length(build, self.x, 1), self.units]
        zeros = shapes.filled(build, dims, build.constant(0.0))
        start = [self._time_first(state) if state else zeros for state in initial]
        passes = (
            self._one_way(cell, each, [build.gather(state, each.place) for state in start])
            for each in self.directions
        )
        *states, outputs = zip(*passes, strict=True)
        return self.results(build.pack(*outputs, axis=2), [build.pack(*state) for state in states])

    def results(self, outputs: Value, states: Sequence[Value]) -> list[Value]:
        """From [time, batch, direction, units] and [direction, batch, units]."""
        perm = [1, 0, 2, 3] if self.is_batch_first else [0, 2, 1, 3]
        return [layouts.transposed(self.build, outputs, perm), *map(self._time_first, states)]

    def _time_first(self, x: Value) -> Value:
        return layouts.transposed(self.build, x, [1, 0, 2]) if self.is_batch_first else x

    def _one_way(
        self, cell: Callable[..., list[Value]], direction: Direction, start: list[Value]
    ) -> list[Value]:
        build, is_backwards = self.build, self.is_backwards[direction.place]
        count, weights = (
            sizes.length(build, self.x, 0),
            layouts.transposed(build, direction.input_weights, [1, 0]),
        )
        projected = products.matmul(build, self.x, weights, direction.input_bias)
        last = sizes.combined(build, ops.Sub, count, 1)

        def step(build: Builder, index: Value, *state: Value) -> list[Value]:
            time = build.sub(last, index) if is_backwards else index
            new = cell(build, direction, build.gather(projected, time), *state)
            if not self.lengths:
                return [*new, new[0]]
            is_active = layouts.unsqueezed(build, build.less(time, self.lengths), [1])
            held = [build.select_v2(is_active, *pair) for pair in zip(new, state, strict=True)]
            return [*held, build.select_v2(is_active, new[0], 0.0)]

        *states, outputs = scan(build, count, start, step)
        return [*states, build.reverse_v2(outputs, [0]) if is_backwards else outputs]


def _activation(name: str, parameters: dict[str, Iterator[float]]) -> Activation:
    known = next((each for each in _PARAMETERS if each.lower() == name.lower()), "")
    require(known, f"there is no translation of its activation {name!r}")
    given = {
        key: number
        for key in _PARAMETERS[known]
        if (number := next(parameters[key], None)) is not None
    }

    def activate(build: Builder, x: Value) -> Value:
        result = ELEMENTWISE[known](build, x, **given)
        assert isinstance(result, Value)
        return result

    return activate


CONVERTERS: dict[str, Converter] = {"GRU": gru, "LSTM": lstm, "RNN": rnn}
