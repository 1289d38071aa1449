"""Slices, splits and joins."""

import numpy as np
import pytest

from circle_core import Context, DType, Pipeline
from circle_core.testing import assert_unchanged, f32, i32, quantized, randn, trace
from circle_simplify.pieces import (
    ConcatenationToPack,
    MergeSlices,
    RemoveEmptyParts,
    SliceConcatenation,
)
from litert import assert_rewrites


def columns(g, x, start, stop, step=1):
    return g.strided_slice(x, [0, start], [0, stop], [1, step], begin_mask=1, end_mask=1)


def column(g, x, index):
    return g.strided_slice(
        x, [0, index], [0, 0], [1, 1], begin_mask=1, end_mask=1, shrink_axis_mask=2
    )


@pytest.mark.parametrize(
    "given", [f32(None, 6), quantized(DType.INT8, 2, 6)], ids=["float", "int8"]
)
@pytest.mark.parametrize(
    ("model", "into"),
    [
        (lambda g, x: [columns(g, x, n, n + 2) for n in (4, 0, 2)], ["Split"]),
        (lambda g, x: [columns(g, x, -2, 99), g.slice(x, [0, 0], [-1, 4])], ["SplitV"]),
        (lambda g, x: [column(g, x, n) for n in range(-3, 3)], ["Unpack"]),
        (lambda g, x: [g.gather(x, n, axis=-1) for n in range(6)], ["Unpack"]),
        (lambda g, x: [columns(g, x, n, n + 3) for n in (0, 1, 3)], ["Split", "StridedSlice"]),
    ],
)
def test_slices_that_cover_an_axis_become_one_operator(model, into, given):
    assert_rewrites(MergeSlices(), trace(model, given), into=into)


@pytest.mark.parametrize(
    "model",
    [
        lambda g, x: [columns(g, x, 0, 2), columns(g, x, 3, 6)],
        lambda g, x: [columns(g, x, 0, 4), columns(g, x, 3, 6)],
        lambda g, x: [columns(g, x, 0, 3, 2), columns(g, x, 3, 6)],
        lambda g, x: [g.slice(x, [0, 0], [1, 3]), columns(g, x, 3, 6)],
        lambda g, x: [column(g, x, 0), columns(g, x, 1, 6)],
    ],
    ids=["gap", "overlap", "stride", "two axes", "two ranks"],
)
def test_other_slices_stay(model):
    assert_unchanged(MergeSlices(), trace(model, f32(2, 6)))


def test_slices_of_sizes_and_slices_on_the_delegate_stay():
    def model(g, x):
        return [columns(g, x, 0, 2), columns(g, x, 2, 6)]

    assert_unchanged(MergeSlices(), trace(model, i32(1, 6)))
    assert_unchanged(MergeSlices(Context.standalone(target="xnnpack")), trace(model, f32(1, 6)))


def joined(cut):
    return trace(
        lambda g, a, b: cut(g, g.concatenation(a, b, randn(2, 3), axis=1)), f32(2, 1), f32(2, 3)
    )


@pytest.mark.parametrize(
    ("cut", "into"),
    [
        (lambda g, x: columns(g, x, 0, 4), ["Concatenation"]),
        (lambda g, x: columns(g, x, 1, 6), ["Concatenation"]),
        (lambda g, x: g.abs(columns(g, x, 1, 4)), ["Abs"]),
        (lambda g, x: columns(g, x, 2, 4), ["Slice"]),
        (lambda g, x: column(g, x, 0), ["Reshape"]),
    ],
)
def test_a_slice_takes_the_parts_of_a_concatenation(cut, into):
    assert_rewrites(SliceConcatenation(), joined(cut), into=into)


@pytest.mark.parametrize(
    "cut", [lambda g, x: columns(g, x, 0, 3), lambda g, x: g.slice(x, [1, 0], [1, 7])]
)
def test_a_slice_across_the_parts_stays(cut):
    assert_unchanged(SliceConcatenation(), joined(cut))


def test_empty_parts_go():
    graph = trace(lambda g, x: g.concatenation(x, np.zeros((2, 0)), x, axis=1), f32(2, 3))
    assert_rewrites(RemoveEmptyParts(), graph)
    assert len(graph.nodes[0].inputs) == 2
    assert_unchanged(
        RemoveEmptyParts(), trace(lambda g, x: g.concatenation(x, x, axis=1), f32(0, 3))
    )


def test_a_stack_is_a_pack():
    def stack(shape):
        return lambda g, *parts: g.concatenation(*(g.reshape(x, shape) for x in parts), axis=1)

    assert_rewrites(Pipeline(), trace(stack([2, 1, 3]), f32(2, 3), f32(2, 3)), into=["Pack"])
    assert_unchanged(ConcatenationToPack(), trace(stack([3, 1, 2]), f32(2, 3), f32(2, 3)))


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 7, -4)])
def test_rows_that_are_written_one_by_one_are_joined(order):
    def model(g, *rows):
        table = randn(3, 2)
        for place, row in zip(order, rows, strict=True):
            table = g.dynamic_update_slice(table, row, [place, 0])
        return table

    assert_rewrites(Pipeline(), trace(model, *[f32(1, 2)] * 3), into=["Concatenation"])


def test_an_update_within_a_computed_part_stays():
    def model(g, x, row):
        return g.dynamic_update_slice(g.concatenation(x, x), row, [1, 0])

    assert_unchanged(Pipeline(), trace(model, f32(2, 2), f32(1, 2)))


@pytest.mark.parametrize("truth", [True, False])
def test_a_mask_that_hides_all_or_nothing_selects_one_operand(truth):
    def model(g, x):
        return g.add(x, g.select_v2(np.full((40, 40), truth), 0.0, -9.0))

    graph = trace(lambda g, x: g.tanh(model(g, x)), f32(2, 40, 40))
    assert_rewrites(Pipeline(), graph, into=["Tanh"] if truth else ["Add", "Tanh"])
    varied = trace(lambda g, x: g.select_v2([True, False], x, 1.0), f32(2))
    assert_unchanged(Pipeline(), varied)
