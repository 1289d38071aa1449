"""Pairs of graphs that differ in one detail: a rewrite takes the first, and must leave the second.

Each function builds both. With `miss`, the detail is one for which the identity doesn't hold.
"""

import numpy as np
import pytest

from circle_core import DType, Pipeline, QParam, Value, ops
from circle_core.testing import assert_rewrites, assert_unchanged, randn, trace

CASES = []
FINE, COARSE, FOR_WEIGHTS = QParam(0.1, 0), QParam(0.3, 0), QParam(0.01, 0)
NO_CROPS = [[0, 0], [0, 0]]
BORDERS = [[0, 0], [1, 1], [1, 1], [0, 0]]


def leaves(name, because=""):
    """`because` is a part of what `--explain` says. The passes on whole regions give no reasons."""

    def add(model):
        CASES.append(pytest.param(name, model, because, id=model.__name__))

    return add


def floats(g, *shape):
    return g.input(DType.FLOAT32, shape)


def integers(g, *shape, qparam=FINE):
    return g.input(DType.INT8, shape, qparam=qparam)


def int8_weights(g, *shape, qparam=FOR_WEIGHTS):
    return g.constant(randn(*shape) * 30, DType.INT8, qparam=qparam)


def int8_conv(g, x, **options):
    bias = g.constant([5, -9], qparam=QParam(0.001, 0))
    return g.conv2d(x, int8_weights(g, 2, 3, 3, 2), bias, qparam=COARSE, **options)


def between_transposes(g, operator, *shape):
    return g.transpose(operator(g.transpose(floats(g, *shape), [0, 2, 1, 3])), [0, 2, 1, 3])


@leaves("fuse_pad_with_window", "the padding is not zero")
def a_border_that_is_not_zero(g, miss):
    padded = g.pad_v2(floats(g, 1, 4, 4, 2), BORDERS, 1.0 if miss else 0.0)
    return g.conv2d(padded, randn(2, 3, 3, 2), randn(2), padding="VALID")


@leaves("fuse_pad_with_window", "the Pad requantizes")
def a_pad_that_requantizes(g, miss):
    x = integers(g, 1, 4, 4, 2, qparam=COARSE if miss else FINE)
    return int8_conv(g, g.pad(x, BORDERS, qparam=FINE), padding="VALID")


@leaves("fuse_pad_with_window", "the padding is quantized")
def a_quantized_zero_that_stands_for_another_number(g, miss):
    grid = QParam(0.1, 17)
    x = integers(g, 1, 4, 4, 2, qparam=grid)
    zero = g.constant(0, DType.INT8, qparam=grid)
    padded = g.pad_v2(x, BORDERS, zero, qparam=grid) if miss else g.pad(x, BORDERS)
    return int8_conv(g, padded, padding="VALID")


@leaves("fuse_slice_with_tconv", "it slices the batch")
def a_slice_of_the_batch(g, miss):
    shape, x = [2, 5, 5, 2], floats(g, 2, 2, 2, 2)
    y = g.transpose_conv(shape, randn(2, 3, 3, 2), x, padding="VALID", stride_h=2, stride_w=2)
    return g.slice(y, [int(miss), 0, 0, 0], [-1, 4, 4, 2])


@leaves("fuse_dilated_conv", "the input is requantized")
def a_dilation_that_requantizes_its_input(g, miss):
    x = integers(g, 1, 6, 6, 2, qparam=COARSE if miss else FINE)
    spread = g.space_to_batch_nd(x, [2, 2], NO_CROPS, qparam=FINE)
    return g.batch_to_space_nd(int8_conv(g, spread, padding="VALID"), [2, 2], NO_CROPS)


@leaves("fuse_dilated_conv", "it requantizes")
def a_dilation_that_requantizes_its_result(g, miss):
    spread = g.space_to_batch_nd(integers(g, 1, 6, 6, 2), [2, 2], NO_CROPS)
    y = int8_conv(g, spread, padding="VALID")
    return g.batch_to_space_nd(y, [2, 2], NO_CROPS, qparam=FINE if miss else COARSE)


@leaves("fuse_dilated_conv", "it rounds each batch on its own")
def a_dilation_with_integer_weights_and_float_inputs(g, miss):
    spread = g.space_to_batch_nd(floats(g, 1, 6, 6, 2), [2, 2], NO_CROPS)
    weights = int8_weights(g, 2, 3, 3, 2) if miss else randn(2, 3, 3, 2)
    y = g.conv2d(spread, weights, randn(2), padding="VALID")
    return g.batch_to_space_nd(y, [2, 2], NO_CROPS)


@leaves("fuse_dilated_conv", "the views do more than add an axis")
def a_dilation_whose_views_fold_the_axis(g, miss):
    spread = g.space_to_batch_nd(floats(g, 1, 8, 2), [2], [[0, 0]])
    image = g.reshape(spread, [2, 2, 2, 2] if miss else [2, 1, 4, 2])
    y = g.conv2d(image, randn(2, 1, 2, 2), randn(2), padding="VALID")
    return g.batch_to_space_nd(g.reshape(y, [2, -1, 2]), [2], [[0, 0]])


@leaves("fuse_two_sided_relu", "c stretches x")
def a_slope_that_is_larger_than_its_input(g, miss):
    x = floats(g, 1, 4)
    return g.add(g.relu(x), g.mul(g.relu(g.neg(x)), randn(3 if miss else 1, 4)))


@leaves("fuse_horizontal_fc_layers", "the layers differ")
def layers_whose_results_are_broadcast(g, miss):
    x, other = floats(g, 2, 4), randn(1 if miss else 3, 4, seed=1)
    return g.add(g.fully_connected(x, randn(3, 4), None), g.fully_connected(x, other, None))


@leaves("fuse_affine_with_consumers", "the constant is the dividend")
def a_constant_that_is_divided(g, miss):
    x = floats(g, 2, 4)
    return g.fully_connected(g.div(3.0, x) if miss else g.div(x, 3.0), randn(3, 4), None)


@leaves("group_norm_by_channel", "epsilon is outside the root")
def a_group_norm_with_epsilon_outside_the_root(g, miss):
    x = g.reshape(g.transpose(floats(g, 1, 2, 2, 4), [0, 3, 1, 2]), [1, 2, 8])
    centred = g.sub(x, g.mean(x, [2], keep_dims=True))
    variance = g.mean(g.mul(centred, centred), [2], keep_dims=True)
    return g.div(centred, g.add(g.sqrt(variance), 0.1) if miss else g.sqrt(g.add(variance, 0.1)))


@leaves("group_norm_by_channel", "it regroups the samples")
def groups_that_span_the_samples(g, miss):
    image = g.transpose(floats(g, 2, 2, 2, 4), [0, 3, 1, 2])
    x = g.reshape(image, [1, 2, 16] if miss else [2, 2, 8])
    centred = g.sub(x, g.mean(x, [2], keep_dims=True))
    variance = g.mean(g.mul(centred, centred), [2], keep_dims=True)
    return g.div(centred, g.sqrt(g.add(variance, 0.1)))


@leaves("fuse_upsampling", "it repeats the batch")
def a_tile_of_the_batch(g, miss):
    tiled = g.tile(g.reshape(floats(g, 1, 3, 2, 2), [1, 3, 1, 4]), [1 + miss, 1, 2, 1])
    return g.reshape(tiled, [-1, 6, 2, 2])


@leaves("fuse_upsampling", "it requantizes")
def an_upsampling_that_requantizes_on_the_way(g, miss):
    rows = g.reshape(integers(g, 1, 3, 2, 2), [1, 3, 1, 4])
    tiled = g.tile(rows, [1, 1, 2, 1], qparam=COARSE if miss else FINE)
    return g.reshape(tiled, [1, 6, 2, 2], qparam=FINE)


@leaves("fuse_upsampling", "it samples unevenly")
def resizes_that_align_their_corners(g, miss):
    x = g.resize_nearest_neighbor(floats(g, 1, 3, 3, 2), [6, 6], align_corners=miss)
    return g.resize_nearest_neighbor(x, [12, 12])


@leaves("fuse_transpose_with_fully_connected", "scales differ within a row")
def weights_with_a_scale_for_each_column(g, miss):
    scales = QParam(np.linspace(0.01, 0.06, 6), [0] * 6, axis=int(miss))
    flat = g.reshape(g.transpose(floats(g, 1, 2, 3), [0, 2, 1]), [1, 6])
    return g.fully_connected(flat, int8_weights(g, 6, 6, qparam=scales), None)


@leaves("fuse_fully_connected_with_reshape", "the input's last axis is no row")
def a_layer_whose_rows_span_two_axes(g, miss):
    x = floats(g, 2, 3, 2, 2) if miss else floats(g, 2, 3, 4)
    return g.reshape(g.fully_connected(x, randn(5, 4), None), [2, 3, 5])


@leaves("fuse_transpose_with_batch_matmul", "both operands are the same")
def a_transposed_matrix_times_itself(g, miss):
    turned = g.transpose(floats(g, 3, 3), [1, 0])
    return g.batch_matmul(turned if miss else floats(g, 3, 3), turned)


@leaves("fuse_broadcast_with_batch_matmul", "both operands are the same")
def a_broadcast_matrix_times_itself(g, miss):
    wide = g.broadcast_to(floats(g, 1, 3, 3), [2, 3, 3])
    return g.batch_matmul(wide if miss else floats(g, 2, 3, 3), wide)


@leaves("fuse_broadcast_with_batch_matmul", "the quantization changes")
def a_broadcast_that_requantizes(g, miss):
    wide = g.broadcast_to(integers(g, 1, 3, 3), [2, 3, 3], qparam=COARSE if miss else FINE)
    return g.batch_matmul(integers(g, 2, 3, 3), wide, qparam=QParam(4.0, 0))


@leaves("fuse_broadcast_with_batch_matmul", "it is broadcast again")
def repeated_heads_that_the_product_broadcasts_again(g, miss):
    heads = g.reshape(g.broadcast_to(floats(g, 1, 2, 1, 3, 3), [1, 2, 2, 3, 3]), [1, 4, 3, 3])
    return g.batch_matmul(floats(g, 1 + miss, 4, 3, 3), heads)


@leaves("cancel_transposes")
def a_gather_whose_indices_have_two_axes(g, miss):
    x = g.transpose(floats(g, 2, 3, 4), [0, 2, 1])
    if miss:
        return g.transpose(g.gather(x, [[0, 1], [2, 0]], axis=2), [0, 2, 3, 1])
    return g.transpose(g.gather(x, [0, 2], axis=2), [0, 2, 1])


@leaves("cancel_transposes")
def a_reverse_of_two_axes(g, miss):
    return between_transposes(g, lambda x: g.reverse_v2(x, [1, 3] if miss else [1]), 1, 2, 3, 4)


@leaves("cancel_transposes")
def a_slice_that_drops_one_axis_and_adds_another(g, miss):
    masks = {"new_axis_mask": 0b10, "shrink_axis_mask": 0b100} if miss else {}
    bounds = [0, 0, 1], [1, 3, 2], [1, 1, 1]
    return between_transposes(g, lambda x: g.strided_slice(x, *bounds, **masks), 1, 2, 3, 4)


@leaves("cancel_transposes")
def a_resize_that_would_work_along_the_channels(g, miss):
    perm = [0, 3, 2, 1] if miss else [0, 2, 1, 3]
    return g.transpose(g.resize_bilinear(g.transpose(floats(g, 1, 2, 3, 4), perm), [6, 5]), perm)


@leaves("cancel_reshapes")
def an_operand_with_a_scale_for_each_channel(g, miss):
    qparam = QParam([0.1, 0.2, 0.3], [0] * 3, axis=1) if miss else FINE
    x = g.reshape(integers(g, 6, 4), [2, 3, 4])
    return g.reshape(g.add(x, int8_weights(g, 2, 3, 4, qparam=qparam), qparam=COARSE), [6, 4])


@leaves("remove_split_and_join", "the parts are requantized")
def parts_that_are_rounded_between_a_split_and_a_join(g, miss):
    split = g.node(ops.Split, 0, integers(g, 4), num_splits=2, qparam=COARSE if miss else FINE)
    return g.dequantize(g.concatenation(*split.results, axis=0, qparam=FINE))


@leaves("bound_to_activation", "activations are for float32")
def a_bound_on_plain_integers(g, miss):
    x = g.input(DType.INT32 if miss else DType.FLOAT32, (4,))
    return g.maximum(g.sub(x, 1), 0)


@leaves("remove_idle_clamps", "the bound has another scale")
def a_bound_with_a_scale_of_its_own(g, miss):
    bound = g.constant(-128, DType.INT8, qparam=COARSE if miss else FINE)
    return g.neg(g.maximum(integers(g, 4), bound, qparam=FINE), qparam=FINE)


@leaves("update_concatenation", "the update is no stretch of one axis")
def an_update_of_a_corner(g, miss):
    table = g.concatenation(floats(g, 1, 4), floats(g, 1, 4), axis=0)
    return g.dynamic_update_slice(table, floats(g, 1, 2 if miss else 4), [1, 0])


@leaves("update_concatenation", "the parts lie along another axis")
def an_update_across_the_parts(g, miss):
    table = g.concatenation(floats(g, 1, 2), floats(g, 1, 2), axis=0)
    update = floats(g, 2, 1) if miss else floats(g, 1, 2)
    return g.dynamic_update_slice(table, update, [0, 0])


@leaves("fold_computed_shape", "-1 can stand for only one size")
def a_shape_with_two_open_sizes(g, miss):
    x = floats(g, None, None if miss else 3, 2)
    sizes = g.concatenation(g.slice(g.shape(x), [0], [2]), g.constant([1, 2]), axis=0)
    result = g.reshape(x, sizes)
    result.shape, result.has_rank = (*x.shape[:2], 1, 2), True
    return result


@leaves("fold_dequantize", "the Gather changes the scale")
def a_gather_that_requantizes_its_rows(g, miss):
    table, indices = int8_weights(g, 4, 2, qparam=FINE), g.input(DType.INT32, (3,))
    return g.dequantize(g.gather(table, indices, qparam=COARSE if miss else FINE))


@leaves("fold_constants", "it joins constants with scales per channel")
def a_join_of_constants_with_scales_for_each_channel(g, miss):
    qparam = QParam([0.1, 0.2], [0, 0]) if miss else FINE
    parts = (int8_weights(g, 2, width, qparam=qparam) for width in (1, 2))
    return g.dequantize(g.concatenation(*parts, axis=1, qparam=qparam))


@leaves("fold_if", "a state of its own")
def a_branch_with_a_variable(g, miss):
    other = Value(DType.FLOAT32, (2,), is_variable=True) if miss else randn(2)
    x = floats(g, 2)
    branch = g.graph.module.add(trace(lambda g, x: g.add(x, other), x.type))
    indices = {"then_subgraph_index": branch, "else_subgraph_index": branch}
    return g.node(ops.If, True, x, types=[x.type], **indices).result


@leaves("decompose_elementwise", "a divisor has no reciprocal")
def a_divisor_whose_reciprocal_is_subnormal(g, miss):
    return g.div(floats(g, 4), 3e38 if miss else 3.0)


@leaves("decompose_elementwise", "it has several exponents")
def a_power_with_an_exponent_for_each_element(g, miss):
    return g.pow(floats(g, 2), [2.0, 3.0] if miss else [2.0])


@leaves("decompose_elementwise", "is no small whole number")
def a_power_that_is_no_product(g, miss):
    return g.pow(floats(g, 2), 2.5 if miss else 3.0)


@leaves("decompose_pack", "it requantizes")
def a_pack_that_requantizes(g, miss):
    return g.pack(integers(g, 2), integers(g, 2, qparam=COARSE if miss else FINE), qparam=FINE)


@leaves("decompose_view", "it has a scale for each channel")
def a_view_of_a_tensor_with_a_scale_for_each_channel(g, miss):
    qparam = QParam([0.1, 0.2], [0, 0]) if miss else FINE
    return g.expand_dims(integers(g, 2, 3, qparam=qparam), 2, qparam=qparam)


@leaves("expand_broadcast", "has a scale for each channel")
def a_broadcast_of_scales_for_each_channel(g, miss):
    qparam = QParam([0.1, 0.2], [0, 0]) if miss else FINE
    return g.add(integers(g, 3, 2), int8_weights(g, 2, qparam=qparam), qparam=COARSE)


@leaves("separate_adjoints", "has a scale for each channel")
def a_transpose_of_scales_for_each_channel(g, miss):
    weights = int8_weights(g, 2, 3, qparam=QParam([0.1, 0.2], [0, 0]) if miss else FINE)
    return g.batch_matmul(integers(g, 4, 3), weights, adj_y=True, qparam=QParam(4.0, 0))


@leaves("decompose_view", "more than one dimension is unknown")
def a_view_with_two_open_axes(g, miss):
    return g.expand_dims(floats(g, None, None if miss else 2), 1)


@leaves("normalize_indices", "they don't fit int32")
def an_index_beyond_32_bits(g, miss):
    return g.gather(floats(g, 4), g.constant([2**32 * miss + 1], DType.INT64))


@leaves("pick_with_slices", "an index is out of range")
def an_index_beyond_the_axis(g, miss):
    return g.gather(floats(g, 4), [0, 2, 4 if miss else 3])


@leaves("pick_with_slices", "it would take too many operators")
def a_reverse_of_a_long_axis(g, miss):
    return g.reverse_v2(floats(g, 100 if miss else 4), [0])


@leaves("decompose_rope", "is not known to be even")
def a_rope_of_an_open_width(g, miss):
    shape = 1, 1, 1, None if miss else 4
    return g.rope(floats(g, *shape), floats(g, *shape), floats(g, *shape))


def gru(g, state, **options):
    weights = randn(6, 2), randn(6), randn(6, 3, seed=1), randn(6, seed=1)
    return g.gru(floats(g, 4, 1, 3), *weights, state, **options)


@leaves("unroll_gru", "its state lasts from call to call")
def a_gru_with_a_variable(g, miss):
    return gru(g, Value(DType.FLOAT32, (1, 2), is_variable=True) if miss else randn(1, 2))


@leaves("unroll_gru", "runtimes disagree on that activation")
def a_gru_with_a_relu(g, miss):
    return gru(g, randn(1, 2), cell_activation="RELU" if miss else "TANH")


@pytest.mark.parametrize(("name", "model", "because"), CASES)
def test_one_detail_decides(name, model, because):
    pipeline = Pipeline(passes=name)
    assert_rewrites(pipeline, trace(lambda g: model(g, miss=False)))

    graph = trace(lambda g: model(g, miss=True))
    assert_unchanged(pipeline, graph)
    if because:
        assert because in "\n".join(pipeline.run(graph.module, explain=name).declined)
