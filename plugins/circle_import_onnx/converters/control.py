"""Branches and loops."""

from __future__ import annotations

from collections.abc import Sequence

from circle_core import Builder, DType, Value, require
from circle_importing.api import (
    Converter,
    InliningBuilder,
    SourceGraph,
    casts,
    control,
    layouts,
    scan,
    shapes,
    sizes,
)


def if_(
    build: InliningBuilder, condition: Value, *, then_branch: SourceGraph, else_branch: SourceGraph
) -> Sequence[Value]:
    return control.branch(
        build,
        condition,
        lambda build: build.inline(then_branch),
        lambda build: build.inline(else_branch),
    )


def loop(
    build: InliningBuilder,
    limit: Value | None = None,
    condition: Value | None = None,
    *start: Value,
    body: SourceGraph,
) -> Sequence[Value]:
    (count,) = sizes.entries(build, limit or [casts.INT32_MAX], saturate=True)
    first_flag = shapes.scalar(build, condition or build.constant(True))

    def step(build: InliningBuilder, index: Value, flag: Value, *carried: Value) -> list[Value]:
        goes_on, *results = build.inline(body, build.cast(index, dtype=DType.INT64), flag, *carried)
        return [shapes.scalar(build, goes_on), *results]

    def counted_step(build: InliningBuilder, index: Value, *carried: Value) -> list[Value]:
        return step(build, index, build.constant(True), *carried)[1:]

    if condition is None or (first_flag.is_constant and first_flag.data and _keeps_going(body)):
        return scan(build, count, start, counted_step)
    return scan(build, count, [first_flag, *start], step, may_stop=True)[1:]


def _keeps_going(body: SourceGraph) -> bool:
    """Whether its condition stays true, as exporters write it for a loop of a fixed length."""
    flag = body.outputs[0]
    for operation in reversed(body.operations):
        if flag in operation.outputs and operation.kind == "Constant":
            return bool(operation.attributes.get("value"))
        if flag in operation.outputs and operation.kind == "Identity":
            flag = operation.inputs[0]
    return flag == body.inputs[1]


def scan_(
    build: InliningBuilder,
    *inputs: Value,
    body: SourceGraph,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
) -> list[Value]:
    require(build.operation.version >= 9, "before version 9 it has a batch axis")
    carried = len(inputs) - num_scan_inputs
    sequences = list(inputs[carried:])
    for place, axis in enumerate(scan_input_axes):
        sequences[place] = layouts.moved(build, sequences[place], axis, 0)
    sequences = _directed(build, sequences, scan_input_directions)

    def step(build: InliningBuilder, index: Value, *state: Value) -> list[Value]:
        return build.inline(body, *state, *(build.gather(each, index) for each in sequences))

    results = scan(build, sizes.length(build, sequences[0], 0), inputs[:carried], step)
    stacks = _directed(build, results[carried:], scan_output_directions)
    for place, axis in enumerate(scan_output_axes):
        stacks[place] = layouts.moved(build, stacks[place], 0, axis)
    return [*results[:carried], *stacks]


def _directed(build: Builder, sequences: list[Value], directions: Sequence[int]) -> list[Value]:
    pairs = zip(sequences, directions or [0] * len(sequences), strict=True)
    return [build.reverse_v2(each, [0]) if is_backwards else each for each, is_backwards in pairs]


CONVERTERS: dict[str, Converter] = {"If": if_, "Loop": loop, "Scan": scan_}
