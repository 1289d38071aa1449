"""MediaPipe's operators. Their options are no FlexBuffers, but the bytes of TFLite's C structures."""

from __future__ import annotations

import struct
from typing import NamedTuple

import numpy as np

from circle_core import Builder, DType, Graph, Node, Pass, Rewrite, Value, ops, require
from circle_core.patterns import Custom, var

_PADDINGS = {1: ops.Padding.SAME, 2: ops.Padding.VALID}
"""By the values of TfLitePadding."""


def _leading_ints(node: ops.Custom, count: int) -> tuple[int, ...]:
    require(len(node.custom_options) >= 4 * count, "its options are too short")
    return struct.unpack_from(f"<{count}i", node.custom_options)


def _is_custom(node: Node | None, code: str, operands: int, results: int) -> bool:
    return (
        isinstance(node, ops.Custom)
        and (node.custom_code, len(node.operands), len(node.results)) == (code, operands, results)
        and None not in node.operands
    )


class ResolveTransposeConvBias(Rewrite):
    """Convolution2DTransposeBias(x, weights, bias)  =  transpose_conv(weights, x, bias)"""

    name = "resolve_transpose_conv_bias"
    pattern = Custom(var("x"), var("weights"), var("bias")).where(
        lambda node: _is_custom(node, "Convolution2DTransposeBias", 3, 1)
    )

    def replace(
        self, build: Builder, root: ops.Custom, x: Value, weights: Value, bias: Value
    ) -> Value:
        padding, stride_w, stride_h = _leading_ints(root, 3)
        require(padding in _PADDINGS and min(stride_w, stride_h) > 0, "its options are damaged")
        require(x.rank == weights.rank == 4, "it takes no image and filter")
        window = zip(
            x.static_shape[1:3], weights.static_shape[1:3], (stride_h, stride_w), strict=True
        )
        for (length, size, stride), given in zip(
            window, root.result.static_shape[1:3], strict=True
        ):
            # Elsewhere MediaPipe and the builtin operator disagree on the result's size.
            is_same = _PADDINGS[padding] is ops.Padding.SAME
            expected = length * stride if is_same else (length - 1) * stride + size
            require(given == expected, "its result has an unusual size")
        return build.transpose_conv(
            root.result.static_shape,
            weights,
            x,
            bias,
            padding=_PADDINGS[padding],
            stride_w=stride_w,
            stride_h=stride_h,
        )


class _Pool(NamedTuple):
    """The start of TfLitePoolParams."""

    padding: int
    stride_w: int
    stride_h: int
    filter_w: int
    filter_h: int
    activation: int


class ResolveUnpooling(Pass):
    """MaxPoolingWithArgmax2D and its MaxUnpooling2D  =  max_pool, and a mask of the maxima

    Only together, since runtimes differ in how they write the indices that pass between the two.
    """

    name = "resolve_unpooling"
    repeats = True

    def run(self, graph: Graph) -> bool:
        changed = False
        for pool in graph:
            if isinstance(pool, ops.Custom) and _is_custom(pool, "MaxPoolingWithArgmax2D", 1, 2):
                with self.transaction(pool, *pool.results[1].users) as edit:
                    size, unpoolings = _window_size(pool), _unpoolings(pool)
                    image = pool.values[0]
                    pooled = _max_of_tiles(edit.build, image, size)
                    mask = _first_maxima(edit.build, image, size)
                    edit.replace(pool.results[0], pooled)
                    for unpooling in unpoolings:
                        edit.build.before = unpooling
                        edit.replace(unpooling.result, _spread(edit.build, unpooling, mask, size))
                if edit:
                    graph.erase(pool)
                    changed = True
        return changed


def _window_size(pool: ops.Custom) -> int:
    """The side of windows that are square, and tile the image."""
    options, image = _Pool(*_leading_ints(pool, 6)), pool.values[0]
    size = options.filter_h
    require(set(options[1:5]) == {size} and size > 1, "its windows are not square tiles")
    require(not options.activation, "it has an activation")
    require(image.dtype is DType.FLOAT32 and image.rank == 4, "it takes no float image")
    require(all(side % size == 0 for side in image.static_shape[1:3]), "it pads the image")
    return size


def _unpoolings(pool: ops.Custom) -> list[ops.Custom]:
    indices, found = pool.results[1], []
    for user in indices.users:
        require(_is_custom(user, "MaxUnpooling2D", 2, 1), "another operator reads its indices")
        assert isinstance(user, ops.Custom)
        require(user.values[0] is not indices, "its indices are unpooled themselves")
        require(_leading_ints(user, 5)[1:] == _leading_ints(pool, 5)[1:], "the windows differ")
        found.append(user)
    return found


def _max_of_tiles(build: Builder, image: Value, size: int) -> Value:
    return build.max_pool2d(
        image, padding=ops.Padding.VALID, filter_w=size, filter_h=size, stride_w=size, stride_h=size
    )


def _first_maxima(build: Builder, image: Value, size: int) -> Value:
    """[windows, size * size, channels]: 1 at the first maximum of each window, and else 0."""
    count = size * size
    tiles = build.space_to_depth(image, block_size=size)
    windows = build.reshape(tiles, [-1, count, image.static_shape[3]])
    best = build.arg_max(windows, 1, output_type=DType.INT32)
    places = np.arange(count, dtype=np.int32).reshape(count, 1)
    is_best = build.equal(build.reshape(best, [-1, 1, image.static_shape[3]]), places)
    return build.cast(is_best, dtype=DType.FLOAT32)


def _spread(build: Builder, unpooling: ops.Custom, mask: Value, size: int) -> Value:
    batch, rows, columns, channels = unpooling.values[0].static_shape
    windows = build.mul(mask, build.reshape(unpooling.values[0], [-1, 1, channels]))
    tiles = build.reshape(windows, [batch, rows, columns, size * size * channels])
    return build.depth_to_space(tiles, block_size=size)
