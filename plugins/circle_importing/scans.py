"""Loops that count their steps, and stack what each step gives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from circle_core import Builder, DType, TensorType, Value

from .control import Body, loop, trial
from .layouts import unsqueezed
from .shapes import filled, reshaped
from .sizes import Length, entries, lengths, vector
from .translation import InliningBuilder


def scan(
    build: InliningBuilder,
    count: Length,
    start: Sequence[Value],
    step: Body,
    *,
    may_stop: bool = False,
) -> list[Value]:
    """The last carried values, and then the stacks of the elements from all steps.

    Args:
        step: `step(build, index, *carried)` gives the next carried values, and then its elements.
        may_stop: Whether the first carried value is a flag, which ends the loop once it is false.
    """
    zero, carried = build.constant(0), len(start)
    if count == 1 and not may_stop:
        results = step(build, zero, *start)
        return [*results[:carried], *(unsqueezed(build, x, [0]) for x in results[carried:])]
    with trial(build, step, [value.type for value in (zero, *start)]) as tried:
        elements = [value.type for value in tried.outputs[carried:]]
    stacks: list[_ScanOutput] = [
        _Preallocated(each, count)
        if isinstance(count, int) and count > 0 and not may_stop and None not in each.shape
        else _Growing(each)
        for each in elements
    ]

    def goes_on(build: Builder, index: Value, *held: Value) -> list[Value]:
        has_steps_left = build.less(index, count)
        return [build.logical_and(has_steps_left, held[0]) if may_stop else has_steps_left]

    def advance(build: Builder, index: Value, *held: Value) -> list[Value]:
        results, parts = step(build, index, *held[:carried]), list(held[carried:])
        pairs = zip(stacks, results[carried:], strict=True)
        pushed = [part for stack, x in pairs for part in stack.push(build, parts, index, x)]
        return [build.add(index, 1), *results[:carried], *pushed]

    empty = [part for stack in stacks for part in stack.empty(build)]
    steps, *held = loop(build, [zero, *start, *empty], goes_on, advance)
    parts = held[carried:]
    return [*held[:carried], *(stack.whole(build, parts, steps) for stack in stacks)]


class _ScanOutput(Protocol):
    """It lives in carried values, which `push` and `whole` take off the front of `parts`."""

    def empty(self, build: Builder) -> list[Value]: ...
    def push(self, build: Builder, parts: list[Value], index: Value, x: Value) -> list[Value]: ...
    def whole(self, build: Builder, parts: list[Value], steps: Value) -> Value: ...


class _Preallocated:
    """Where all shapes are static: each step overwrites its row."""

    def __init__(self, element: TensorType, count: int) -> None:
        self.dtype, self.dims = element.dtype, [count, *Value(*element).static_shape]

    def empty(self, build: Builder) -> list[Value]:
        return [filled(build, self.dims, build.constant(0, self.dtype))]

    def push(self, build: Builder, parts: list[Value], index: Value, x: Value) -> list[Value]:
        corner = vector(build, [index, *[0] * x.rank])
        row = reshaped(build, x, [1, *self.dims[1:]])
        return [build.dynamic_update_slice(parts.pop(0), row, corner)]

    def whole(self, build: Builder, parts: list[Value], steps: Value) -> Value:
        return parts.pop(0)


class _Growing:
    """The elements so far in one vector, and the shape of the last one, behind a leading 1."""

    def __init__(self, element: TensorType) -> None:
        self.element = element

    def empty(self, build: Builder) -> list[Value]:
        """If no step runs, the open axes of the result have a length of 0."""
        dims = [1, *(0 if dim is None else dim for dim in self.element.shape)]
        return [build.constant([], self.element.dtype), build.constant(dims, DType.INT32)]

    def push(self, build: Builder, parts: list[Value], index: Value, x: Value) -> list[Value]:
        flat, _ = parts.pop(0), parts.pop(0)
        longer = build.concatenation(flat, reshaped(build, x, [-1]), axis=0)
        longer.shape = (None,)
        return [longer, vector(build, [1, *lengths(build, x)])]

    def whole(self, build: Builder, parts: list[Value], steps: Value) -> Value:
        flat, found = parts.pop(0), entries(build, parts.pop(0))[1:]
        pairs = zip(self.element.shape, found, strict=True)
        return reshaped(
            build, flat, [steps, *(last if dim is None else dim for dim, last in pairs)]
        )
