"""Shapes that the model computes, that the file guesses, or that the user changes."""

import numpy as np
import pytest

from circle_core import (
    CircleError,
    DType,
    ModelError,
    Module,
    Pipeline,
    UsageError,
    Value,
    ops,
)
from circle_core.testing import f32, i32, kinds, randn, tensor, trace
from circle_fuse.neighbours import FuseNegationWithScale
from circle_inference.api import known_elements
from litert import assert_same_values, run_on_litert


def optimised(graph, **request):
    module = graph.module.copy()
    report = Pipeline(**request).run(module)
    return module.main, report


def stated(g, operator, *operands, like, **options):
    """A result whose shape is the file's word."""
    return g.node(operator, *operands, types=[like], **options).result


def batch_of(g, x):
    return g.strided_slice(g.shape(x), [0], [1], [1], shrink_axis_mask=1)


def keras_style(g, x):
    """A start state of zeros, and two reshapes of which each asks the one before for the batch."""
    x = g.add(x, stated(g, ops.Fill, g.pack(batch_of(g, x), 6), 0.5, like=f32(None, 6)))
    for rest in (2, 3), (3, 2):
        x = g.softmax(
            stated(g, ops.Reshape, x, g.pack(batch_of(g, x), *rest), like=f32(None, *rest))
        )
    return x


def test_sizes_are_followed_through_arithmetic_on_shapes():
    def model(g, x):
        return g.concatenation(g.mul(g.gather(g.shape(x), [2, 0]), 2), [7])

    assert known_elements(trace(model, f32(None, 3, 4)).outputs[0]) == (8, None, 7)


@pytest.mark.parametrize(
    "request_",
    [
        {"options": {"input_shapes": "1,6"}},
        {"options": {"input_shapes": [[1, 6]]}},
        {"plugins": ["default"], "passes": ["dynamic_batch_to_single_batch"]},
        {"target": "micro"},
    ],
)
def test_a_fixed_batch_leaves_no_shape_to_compute(request_):
    before = trace(keras_style, f32(None, 6))
    after, _ = optimised(before, **request_)
    assert all(value.is_static for value in after.values())
    assert not {"Shape", "Fill", "Pack"} & set(kinds(after))
    assert_same_values(before, after, inputs=[randn(1, 6)])


def test_a_target_with_static_shapes_says_what_it_assumed():
    _, report = optimised(trace(keras_style, f32(None, 6)), target="micro")
    assert any("batch of 'input_0' is now 1" in note for note in report.notes)
    after, report = optimised(
        trace(keras_style, f32(None, 6)), target="micro", options={"input_shapes": "4,6"}
    )
    assert after.outputs[0].shape == (4, 3, 2)
    assert not any("batch" in note for note in report.notes)


def test_an_open_batch_stays_open_without_computing_shapes_for_reshapes():
    before = trace(keras_style, f32(None, 6))
    after, _ = optimised(before)
    assert [node.shape.ints for node in after if node.kind == "Reshape"] == [(-1, 2, 3), (-1, 3, 2)]
    assert_same_values(before, after)


def classifier(batch, side):
    def model(g, x):
        pooled = g.mean(g.conv2d(x, randn(5, 3, 3, 2), randn(5)), [1, 2], keep_dims=True)
        return g.softmax(g.reshape(pooled, [batch, 5]))

    return trace(model, f32(batch, side, side, 2))


@pytest.mark.parametrize(("text", "shape"), [("3,6,6,2", (3, 5)), ("[?, 6, 6, 2]", (None, 5))])
def test_static_inputs_change_their_size_and_their_batch(text, shape):
    after, _ = optimised(classifier(1, 4), options={"input_shapes": text})
    assert after.outputs[0].shape == shape
    assert_same_values(classifier(3, 6), after)


@pytest.mark.parametrize(
    ("text", "error", "complaint"),
    [
        ("1,4,4,2:3", UsageError, "gives 2 for 1 inputs: 'input_0'"),
        ("1,4,4", UsageError, "the rank cannot change"),
        ("1x4x4x2", UsageError, "'1x4x4x2' for a size"),
        ("1,-4,4,2", UsageError, "'-4' for a size"),
        ("1,4,4,3", ModelError, "cannot take these --input-shapes: Conv2D"),
    ],
)
def test_shapes_that_do_not_fit_are_refused(text, error, complaint):
    with pytest.raises(error, match=complaint):
        optimised(classifier(1, 4), options={"input_shapes": text})


def loop(step, state, result):
    """Three turns of `step`, then the shape of what comes out."""

    def model(g, x):
        options = {"cond_subgraph_index": 1, "body_subgraph_index": 2}
        last = g.node(ops.While, 0, x, types=[i32(), result], **options).results[1]
        return g.shape(last), last

    condition = trace(lambda g, i, x: g.less(i, 3), i32(), state)
    body = trace(lambda g, i, x: (g.add(i, 1), step(g, x)), i32(), state)
    return Module([trace(model, state), condition, body]).main


def test_new_shapes_reach_the_body_of_a_loop():
    after, _ = optimised(
        loop(lambda g, x: g.tanh(x), f32(1, 2), f32(1, 2)), options={"input_shapes": "4,2"}
    )
    assert all(value.is_static for graph in after.module.graphs for value in graph.values())
    assert_same_values(loop(lambda g, x: g.tanh(x), f32(4, 2), f32(4, 2)), after)


def test_a_loop_that_grows_is_not_taken_at_the_files_word():
    graph = loop(
        lambda g, x: g.concatenation(x, g.fill(g.shape(x), 1.0, types=[f32(2)])), f32(2), f32(2)
    )
    after, _ = optimised(graph)
    shape, last = run_on_litert(after.module, [randn(2)])
    assert (shape.tolist(), last.shape) == ([16], (16,))


GUESSES = {
    "where": (lambda g, x, n: stated(g, ops.Where, g.less(x, 9), like=tensor(DType.INT64, 1, 1)), [5, 1]),
    "range": (lambda g, x, n: stated(g, ops.Range, 0, n, 1, like=i32(1)), [3]),
    "fill": (lambda g, x, n: stated(g, ops.Fill, g.pack(n, 2), 1.0, like=f32(1, 2)), [3, 2]),
    "tile": (lambda g, x, n: stated(g, ops.Tile, x, g.pack(n), like=f32(5)), [15]),
    "slice": (lambda g, x, n: stated(g, ops.Slice, x, [0], g.pack(n), like=f32(1)), [3]),
    "strides": (lambda g, x, n: stated(g, ops.StridedSlice, x, g.pack(n), [5], [1], like=f32(1)), [2]),
}  # fmt: skip


@pytest.mark.parametrize("name", GUESSES)
def test_a_size_that_the_run_decides_is_not_taken_from_a_file_without_open_axes(name):
    guess, shape = GUESSES[name]
    after, _ = optimised(trace(lambda g, x, n: g.shape(guess(g, x, n)), f32(5), i32()))
    assert run_on_litert(after.module, [randn(5), np.array(3, np.int32)])[0].tolist() == shape


def test_a_computed_position_leaves_the_size_of_a_slice_known():
    def model(g, x, n):
        begin, end = g.pack(n, 0), g.pack(g.add(n, 1), 0)
        masks = {"shrink_axis_mask": 1, "begin_mask": 2, "end_mask": 2}
        row = stated(g, ops.StridedSlice, x, begin, end, [1, 1], like=f32(4), **masks)
        return g.add(row, stated(g, ops.Slice, x, begin, [2, -1], like=f32(2, 4)))

    after, _ = optimised(trace(model, f32(5, 4), i32()))
    assert all(value.is_static for value in after.values())


def test_the_state_of_a_recurrent_layer_follows_the_batch():
    def model(g, x):
        state = Value(DType.FLOAT32, (x.shape[0], 3), "state", is_variable=True)
        return g.rnn(x, randn(3, 2), randn(3, 3), randn(3), state)

    after, _ = optimised(trace(model, f32(1, 2)), options={"input_shapes": "4,2"})
    assert_same_values(trace(model, f32(4, 2)), after)


@pytest.mark.parametrize("batch", [1, None])
def test_sizes_that_a_converter_wrote_into_reshapes_follow_the_input(batch):
    def model(g, x):
        _, height, width, _ = x.shape
        rows = g.reshape(g.cumsum(x, 1), [batch or -1, height * width, 2, 3])
        return g.reshape(g.cumsum(rows, 1), [batch or -1, 1, height * width, 6])

    graph = trace(model, f32(batch, 2, 5, 6))
    Pipeline(options={"input_shapes": "2,4,10,6"}).run(graph.module)
    assert graph.outputs[0].shape == (2, 1, 40, 6)
    x = randn(2, 4, 10, 6)
    expected = x.cumsum(1).reshape(2, 1, 40, 6).cumsum(2)
    np.testing.assert_allclose(run_on_litert(graph.module, [x])[0], expected, atol=1e-4)


def upsampler(batch, height, padding):
    rows = 2 * height + (padding == "VALID")

    def model(g, x):
        weights, options = randn(3, 3, 1, 2), {"stride_h": 2, "padding": padding}
        return g.transpose_conv([batch, rows, 4, 3], weights, x, **options)

    return trace(model, f32(batch, height, 4, 2))


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_the_result_of_a_transposed_convolution_follows_its_input(padding):
    after, _ = optimised(upsampler(1, 3, padding), options={"input_shapes": "2,5,4,2"})
    assert after.outputs[0].shape == upsampler(2, 5, padding).outputs[0].shape
    assert_same_values(upsampler(2, 5, padding), after)


def test_a_transposed_convolution_of_a_stated_size_takes_no_open_axis():
    with pytest.raises(ModelError, match=r"TransposeConv .* cannot follow f32\[\?,3,4,2\]"):
        optimised(upsampler(1, 3, "SAME"), options={"input_shapes": "?,3,4,2"})


def test_a_picture_that_is_smaller_than_a_window_is_refused():
    graph = trace(lambda g, x: g.max_pool2d(x, filter_h=4, padding="VALID"), f32(1, 4, 4, 1))
    with pytest.raises(ModelError, match=r"window is larger than f32\[1,3,4,1\]"):
        optimised(graph, options={"input_shapes": "1,3,4,1"})


def test_the_check_compares_at_the_new_shapes_and_still_finds_a_fault(monkeypatch):
    options = {"input_shapes": "3,6,6,2", "check": True}
    _, report = optimised(classifier(1, 4), options=options)
    assert "same results on" in str(report)

    monkeypatch.setattr(FuseNegationWithScale, "replace", lambda self, build, x: x)
    graph = trace(lambda g, x: g.tanh(g.mul(g.neg(x), 2.0)), f32(1, 4, 4, 2))
    with pytest.raises(CircleError, match="the pass fuse_negation_with_scale changes the results"):
        optimised(graph, options=options)
