"""Products, normalisations, and the operators that resize or regroup an image."""

from __future__ import annotations

from circle_core import Builder, DType, Node, Value, ops, require
from circle_importing.api import Converter, casts, elementwise, norms, products, shapes, sizes

from .layout import in_any_layout


def matmul(
    build: Builder, a: Value, b: Value, *, transpose_a: bool = False, transpose_b: bool = False
) -> Value:
    a = products.transposed_matrices(build, a, transpose_a)
    return products.matmul(build, a, products.transposed_matrices(build, b, transpose_b))


def batch_matmul(
    build: Builder, x: Value, y: Value, *, adj_x: bool = False, adj_y: bool = False
) -> Value:
    return matmul(build, x, y, transpose_a=adj_x, transpose_b=adj_y)


def bias_add(build: Builder, x: Value, bias: Value) -> Value:
    fits = bias.rank == 1 and (None in (x.shape[-1], *bias.shape) or bias.shape == x.shape[-1:])
    require(fits, f"a bias of {bias.type} doesn't fit the channels of {x.type}")
    return casts.arithmetic(build, ops.Add, x, bias)


def batch_norm(
    build: Builder,
    x: Value,
    scale: Value,
    offset: Value,
    mean: Value,
    variance: Value,
    *,
    epsilon: float = 1e-4,
    is_training: bool = True,
    exponential_avg_factor: float = 1.0,
) -> Value:
    """In training it takes the statistics of the batch itself."""
    if not is_training:
        return norms.batch_normalized(build, x, scale, offset, mean, variance, epsilon)
    standard, _, _ = norms.standardized(build, x, range(x.rank - 1), epsilon)
    return build.add(build.mul(standard, scale), offset)


def local_response_norm(
    build: Builder,
    x: Value,
    *,
    depth_radius: int = 5,
    bias: float = 1.0,
    alpha: float = 1.0,
    beta: float = 0.5,
) -> Value:
    return build.local_response_normalization(
        x, radius=depth_radius, bias=bias, alpha=alpha, beta=beta
    )


def resize(operator: type[Node]) -> Converter:
    def convert(
        build: Builder,
        x: Value,
        size: Value,
        *,
        align_corners: bool = False,
        half_pixel_centers: bool = False,
    ) -> Value:
        require(not (align_corners and half_pixel_centers), "it asks for two kinds of alignment")
        if operator is ops.ResizeBilinear:
            x = casts.cast(build, x, DType.FLOAT32)
        dims = sizes.entries(build, size)
        node = build.node(
            operator,
            x,
            sizes.vector(build, dims),
            align_corners=align_corners,
            half_pixel_centers=half_pixel_centers,
        )
        return shapes.hinted(node.result, [x.shape[0], *sizes.static(dims), x.shape[3]])

    return convert


def with_batch(operator: type[Node]) -> Converter:
    def convert(build: Builder, x: Value, block: Value, borders: Value) -> Value:
        """LiteRT needs a block for each axis between the batch and the channels."""
        require(x.rank in (3, 4), f"LiteRT has it only for three or four axes, not for {x.type}")
        missing = x.rank - 2 - block.size
        require(missing >= 0, "its blocks reach across the channels")
        block = shapes.padded(build, casts.int32(build, block), [(0, missing)], 1)
        borders = shapes.padded(build, casts.int32(build, borders), [(0, missing), (0, 0)])
        result = build.node(operator, x, block, borders).result
        return shapes.hinted(result, [*[None] * (x.rank - 1), x.shape[-1]])

    return convert


def with_depth(operator: type[Node]) -> Converter:
    return in_any_layout(
        lambda build, x, *, block_size: build.node(operator, x, block_size=block_size).result
    )


CONVERTERS: dict[str, Converter] = {
    **dict.fromkeys(["BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"], batch_matmul),
    **dict.fromkeys(
        ["FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"], in_any_layout(batch_norm)
    ),
    "BatchToSpaceND": with_batch(ops.BatchToSpaceND),
    "BiasAdd": in_any_layout(bias_add),
    "DepthToSpace": with_depth(ops.DepthToSpace),
    "Einsum": products.einsum,
    "LRN": local_response_norm,
    "LogSoftmax": elementwise.unary(ops.LogSoftmax),
    "MatMul": matmul,
    "ResizeBilinear": resize(ops.ResizeBilinear),
    "ResizeNearestNeighbor": resize(ops.ResizeNearestNeighbor),
    "Softmax": elementwise.unary(ops.Softmax),
    "SpaceToBatchND": with_batch(ops.SpaceToBatchND),
    "SpaceToDepth": with_depth(ops.SpaceToDepth),
}
