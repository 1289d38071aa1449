"""Signals, detection, tables and StableHLO, against LiteRT."""

import numpy as np
import pytest

from circle_core import DType, TensorType, Value, ops
from circle_core.testing import f32, i32, randn, tensor, trace
from quantizing import recipe_model

RESOURCE = TensorType(DType.RESOURCE, (1,))


def spectrum(g, x):
    bins = g.rfft2d(x, [4, 8], types=[tensor(DType.COMPLEX64, 4, 5)])
    return [
        g.node(kind, bins, types=[f32(4, 5)]).result
        for kind in (ops.Real, ops.Imag, ops.ComplexAbs)
    ]


def upsampling(padding, size):
    def body(g, x):
        volume, shape = g.reshape(x, [1, 2, 2, 3, 2]), [1, *size, 3]
        operands = shape, randn(2, 3, 2, 3, 2), volume, randn(3)
        options = {"padding": padding, "stride_d": 2, "stride_h": 2, "dilation_w": 2}
        return g.node(ops.Conv3DTranspose, *operands, **options, types=[f32(*shape)]).result

    return body


def with_body(g, kind):
    """The index of a new subgraph that combines two scalars."""
    body = trace(lambda g, x, y: g.node(kind, x, y, types=[f32()]).result, f32(), f32())
    return g.graph.module.add(body)


def longs(*numbers):
    return Value.constant(numbers, DType.INT64)


def variable(*shape):
    return Value(DType.FLOAT32, shape, is_variable=True)


CASES = {
    "spectrum": spectrum,
    "conv3d_transpose_same": upsampling(ops.Padding.SAME, (4, 4, 3)),
    "conv3d_transpose_valid": upsampling(ops.Padding.VALID, (4, 5, 5)),
    "dilate": lambda g, x: g.dilate(x, [2, 3], 0.5, types=[f32(7, 16)]),
    "reduce_window": lambda g, x: g.node(
        ops.ReduceWindow, x, -1.0, longs(2, 2), longs(1, 2), longs(2, 1), reduce_function=4, types=[f32(2, 3)]
    ).result,
    "stablehlo_pad": lambda g, x: g.node(
        ops.StablehloPad, x, 0.5, edge_padding_low=(1, -1), edge_padding_high=(0, 2),
        interior_padding=(1, 0), types=[f32(8, 7)],
    ).result,
    "stablehlo_reduce_window": lambda g, x: g.node(
        ops.StablehloReduceWindow, x, 0.0, window_dimensions=(2, 3), window_strides=(2, 2),
        base_dilations=(1, 1), window_dilations=(1, 1), padding=(0, 0, 1, 0),
        body_subgraph_index=with_body(g, ops.StablehloAdd), types=[f32(2, 3)],
    ).result,
    "stablehlo_gather": lambda g, x: g.node(
        ops.StablehloGather, x, [[3, 1], [0, 5]], offset_dims=(1,), collapsed_slice_dims=(0,),
        start_index_map=(0, 1), index_vector_dim=1, slice_sizes=(1, 3), types=[f32(2, 3)],
    ).result,
    "stablehlo_scatter": lambda g, x: g.node(
        ops.StablehloScatter, x, [[2], [0], [2]], randn(3, 6), update_window_dims=(1,),
        inserted_window_dims=(0,), scatter_dims_to_operand_dims=(0,), index_vector_dim=1,
        update_computation_subgraph_index=with_body(g, ops.StablehloAdd), types=[f32(4, 6)],
    ).result,
    "hashtable_lookup": lambda g, x: g.node(
        ops.HashtableLookup, [7, 8, 1], [1, 3, 7, 9], x, types=[f32(3, 6), tensor(DType.UINT8, 3)]
    ).results,
    "embedding_lookup_sparse": lambda g, x: g.node(
        ops.EmbeddingLookupSparse, [1, 3, 0], [[0, 0], [2, 0], [2, 1]], [3, 2], [1.0, 2.0, 4.0], x,
        combiner=1, types=[f32(3, 6)],
    ).result,
    "svdf": lambda g, x: g.node(
        ops.SVDF, x, randn(6, 6), randn(6, 5), randn(3), variable(4, 30), rank=2, types=[f32(4, 3)]
    ).result,
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_kernel(like_litert, name):
    like_litert(trace(CASES[name], f32(4, 6)))


@pytest.mark.parametrize(
    "options", [{}, {"use_regular_nms": True}, {"nms_iou_threshold": 0.05}], ids=str
)
def test_detection(like_litert, options):
    like_litert(recipe_model("detector", **options).main, [randn(1, 32, 32, 3)])


def test_hashtable(like_litert):
    def body(g, numbers):
        kinds = {"key_dtype": DType.STRING, "value_dtype": DType.INT64}
        table = g.node(ops.Hashtable, **kinds, types=[RESOURCE]).result
        words = Value.constant(np.array([b"a", b"bc"], object), DType.STRING)
        g.node(ops.HashtableImport, table, words, longs(4, 9))
        asked = Value.constant(np.array([b"bc", b"d"], object), DType.STRING)
        found = g.node(ops.HashtableFind, table, asked, longs(-1), types=[tensor(DType.INT64, 2)])
        return found.result, g.node(ops.HashtableSize, table, types=[tensor(DType.INT64, 1)]).result

    like_litert(trace(body, i32(1)))


def test_random_numbers_have_their_distributions(interpreter):
    def body(g, logits):
        return [
            g.node(ops.RandomUniform, [4000], types=[f32(4000)]).result,
            g.node(ops.RandomStandardNormal, [4000], types=[f32(4000)]).result,
            g.node(ops.Multinomial, logits, 4000, types=[i32(1, 4000)]).result,
        ]

    uniform, normal, drawn = interpreter.run(trace(body, f32(1, 2)), [np.log([[1, 3]])])
    found = uniform.mean(), uniform.max(), normal.mean(), normal.std(), drawn.mean()
    assert found == pytest.approx((0.5, 1, 0, 1, 0.75), abs=0.04)
