"""Kernels whose geometry has many corners, on random shapes and options, against LiteRT."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from circle_core import ops
from circle_core.testing import f32, randn, trace

quick = settings(max_examples=30, derandomize=True, deadline=None, database=None)
small, sides = st.integers(1, 3), st.integers(1, 9)
images = st.tuples(st.integers(1, 2), sides, sides, st.sampled_from([1, 3, 40]))
activations = st.sampled_from([ops.Activation.NONE, ops.Activation.RELU, ops.Activation.RELU6])
sliding = {"stride_h": small, "stride_w": small, "padding": st.sampled_from(ops.Padding)}
strided = st.fixed_dictionaries(sliding | {"activation": activations})
dilated = st.fixed_dictionaries(
    sliding | {"activation": activations, "dilation_h": small, "dilation_w": small}
)


def large_enough(shape, height, width, options):
    """`shape`, grown until a window fits into it."""
    if options["padding"] is ops.Padding.SAME:
        return f32(*shape)
    batch, rows, columns, channels = shape
    rows += (height - 1) * options.get("dilation_h", 1)
    columns += (width - 1) * options.get("dilation_w", 1)
    return f32(batch, rows, columns, channels)


@quick
@given(images, small, small, st.sampled_from([1, 1, 2]), dilated)
def test_convolution(like_litert, shape, height, width, groups, options):
    weights = randn(4, height, width, shape[-1])
    x = large_enough((*shape[:3], shape[3] * groups), height, width, options)
    like_litert(trace(lambda g, x: g.conv2d(x, weights, randn(4), **options), x))


def test_convolution_whose_patches_are_laid_out_in_pieces(like_litert):
    weights = randn(2, 5, 5, 16)
    like_litert(
        trace(lambda g, x: g.conv2d(x, weights, randn(2)), f32(2, 70, 60, 16)), tolerance=1e-3
    )


@quick
@given(images, small, small, st.integers(1, 2), dilated)
def test_depthwise(like_litert, shape, height, width, multiplier, options):
    weights, bias = randn(1, height, width, shape[-1] * multiplier), randn(shape[-1] * multiplier)
    x = large_enough(shape, height, width, options)
    like_litert(trace(lambda g, x: g.depthwise_conv2d(x, weights, bias, **options), x))


@quick
@given(images, small, small, strided)
def test_transposed_convolution(like_litert, shape, height, width, options):
    result = large_enough((*shape[:3], 2), height, width, options)
    weights = randn(2, height, width, shape[-1])
    forward = trace(lambda g, y: g.conv2d(y, weights.swapaxes(0, 3), **options), result)
    like_litert(
        trace(
            lambda g, x: g.transpose_conv(result.shape, weights, x, randn(2), **options),
            forward.outputs[0].type,
        )
    )


@quick
@given(st.sampled_from(["max", "average", "l2"]), images, small, small, strided)
def test_pool(like_litert, kind, shape, height, width, options):
    def pool(g, x):
        return getattr(g, f"{kind}_pool2d")(x, filter_h=height, filter_w=width, **options)

    like_litert(trace(pool, large_enough(shape, height, width, options)))


@quick
@given(
    st.sampled_from([ops.ResizeBilinear, ops.ResizeNearestNeighbor]),
    images,
    st.tuples(sides, sides),
    st.sampled_from([{}, {"align_corners": True}, {"half_pixel_centers": True}]),
)
def test_resize(like_litert, operator, shape, size, options):
    like_litert(trace(lambda g, x: g.node(operator, x, size, **options).result, f32(*shape)))


bounds = st.tuples(*[st.integers(-5, 5)] * 3)
masks = st.integers(0, 7)


@quick
@given(bounds, bounds, st.tuples(*[st.sampled_from([1, 2, -1, -2])] * 3), masks, masks)
def test_strided_slice(like_litert, begin, end, strides, begin_mask, end_mask):
    graph = trace(
        lambda g, x: g.strided_slice(
            x, begin, end, strides, begin_mask=begin_mask, end_mask=end_mask
        ),
        f32(3, 4, 5),
    )
    assume(graph.outputs[0].size)
    like_litert(graph)


@pytest.mark.parametrize(
    ("begin", "offset", "stride", "mask"),
    [(1, 3, 2, 0), (-2, 2, 1, 0), (3, -2, -1, 0), (-2, -2, -1, 0), (3, 2, 1, 1), (1, -2, -1, 1)],
)
def test_strided_slice_whose_end_is_an_offset(like_litert, begin, offset, stride, mask):
    def cut(g, x):
        return g.strided_slice(x, [begin], [offset], [stride], begin_mask=mask, offset=True)

    graph = trace(cut, f32(5))
    assert graph.outputs[0].shape == (len(range(0, offset, stride)),)
    like_litert(graph)


@quick
@given(st.integers(0, 99), st.sampled_from([0.1, 0.5, 1.0]), st.sampled_from([0.0, 0.5]))
def test_non_maximum_suppression(like_litert, seed, overlap, sigma):
    def suppress(g, boxes, scores):
        return g.node(ops.NonMaxSuppressionV5, boxes, scores, 6, overlap, 0.2, sigma).results

    rng = np.random.default_rng(seed)
    inputs = [rng.random((10, 4), np.float32), rng.random(10, np.float32)]
    like_litert(trace(suppress, f32(10, 4), f32(10)), inputs)
