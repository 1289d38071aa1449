"""Matrix products, normalisations and rotary embeddings."""

from __future__ import annotations

import numpy as np

from circle_core import Array, Builder, NotStatic, Value, ops, require
from circle_importing.api import (
    Converter,
    OperationBuilder,
    indexing,
    layouts,
    norms,
    products,
    shapes,
    sizes,
)


def gemm(
    build: Builder,
    a: Value,
    b: Value,
    c: Value | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    a, b = (
        products.transposed_matrices(build, a, transA),
        products.transposed_matrices(build, b, transB),
    )
    bias = None if c is None or beta == 0 else c if beta == 1 else build.mul(c, beta)
    if alpha == 1:
        return products.matmul(build, a, b, bias)
    return _affine(build, products.matmul(build, a, b), build.constant(alpha), bias)


def _affine(build: Builder, x: Value, scale: Value, bias: Value | None) -> Value:
    scaled = build.mul(x, scale)
    return build.add(scaled, bias) if bias else scaled


def _by_channel(build: Builder, x: Value, *vectors: Value) -> list[Value]:
    """Shaped to broadcast along axis 1 of `x`."""
    return [layouts.unsqueezed(build, each, range(each.rank, x.rank - 1)) for each in vectors]


def _from_axis(x: Value, axis: int) -> range:
    return range(ops.normalized_axis(axis, x.rank), x.rank)


def batch_normalization(
    build: OperationBuilder,
    x: Value,
    scale: Value,
    bias: Value,
    mean: Value,
    variance: Value,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    spatial: int = 1,
    training_mode: int = 0,
) -> Value:
    """Before version 14, outputs for the statistics are what says that it trains."""
    is_training = training_mode or len(build.operation.outputs) > 1
    require(not is_training, "it is in training mode")
    scale, bias, mean, variance = _by_channel(build, x, scale, bias, mean, variance)
    return norms.batch_normalized(build, x, scale, bias, mean, variance, epsilon)


def instance_normalization(
    build: Builder, x: Value, scale: Value, bias: Value, *, epsilon: float = 1e-5
) -> Value:
    unit, _, _ = norms.standardized(build, x, _from_axis(x, 2), epsilon)
    return _affine(build, unit, *_by_channel(build, x, scale, bias))


def group_normalization(
    build: Builder,
    x: Value,
    scale: Value,
    bias: Value,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> Value:
    image = layouts.channels_last(build, x)
    *outer, channels = dims = sizes.lengths(build, image)
    per_group = sizes.combined(build, ops.FloorDiv, channels, num_groups)
    groups = shapes.reshaped(
        build, image, [outer[0], sizes.product(build, outer[1:]), num_groups, per_group]
    )
    unit, _, _ = norms.standardized(build, groups, [1, 3], epsilon)
    # Version 18 has a scale and a bias for each group, and later ones for each channel.
    scale, bias = (shapes.reshaped(build, each, [num_groups, -1]) for each in (scale, bias))
    return layouts.channels_first(
        build, shapes.reshaped(build, _affine(build, unit, scale, bias), dims)
    )


def layer_normalization(
    build: Builder,
    x: Value,
    scale: Value,
    bias: Value | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> list[Value]:
    unit, mean, gain = norms.standardized(build, x, _from_axis(x, axis), epsilon)
    return [_affine(build, unit, scale, bias), mean, gain]


def rms_normalization(
    build: Builder,
    x: Value,
    scale: Value,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> Value:
    return build.mul(build.mul(x, norms.inverse_rms(build, x, _from_axis(x, axis), epsilon)), scale)


def lrn(
    build: Builder,
    x: Value,
    *,
    size: int,
    alpha: float = 1e-4,
    beta: float = 0.75,
    bias: float = 1.0,
) -> Value:
    require(size > 0 and size % 2 and x.rank == 4, "LiteRT has it only for images, and an odd size")
    image = build.local_response_normalization(
        layouts.channels_last(build, x), radius=size // 2, bias=bias, alpha=alpha / size, beta=beta
    )
    return layouts.channels_first(build, image)


def rotary_embedding(
    build: Builder,
    x: Value,
    cos: Value,
    sin: Value,
    positions: Value | None = None,
    *,
    interleaved: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
) -> Value:
    """`x` is [batch, heads, time, width] or [batch, time, heads * width]."""
    dims, heads = sizes.lengths(build, x), x
    if x.rank == 3:
        width = sizes.combined(build, ops.FloorDiv, dims[2], num_heads)
        heads = shapes.reshaped(build, x, [*dims[:2], num_heads, width])
    turning = shapes.sliced(build, heads, {3: slice(rotary_embedding_dim or None)})
    if turning.shape[3] is None:
        raise NotStatic("the width of a head is not static")
    places = np.arange(turning.shape[3])
    half = len(places) // 2
    angles, is_second = np.divmod(places, 2) if interleaved else np.divmod(places, half)[::-1]

    def for_each_element(table: Value, signs: Array) -> Value:
        table = build.mul(build.gather(table, angles, axis=table.rank - 1), signs)
        rows = indexing.gathered(build, table, positions, 0) if positions else table
        return layouts.unsqueezed(build, rows, [1 if x.rank == 4 else 2])

    partners = build.gather(turning, places ^ 1 if interleaved else np.roll(places, half), axis=3)
    turned = build.add(
        build.mul(turning, for_each_element(cos, np.ones(1))),
        build.mul(partners, for_each_element(sin, 2 * is_second - 1)),
    )
    rest = shapes.sliced(build, heads, {3: slice(len(places), None)})
    return shapes.reshaped(build, shapes.concatenated(build, [turned, rest], 3), dims)


CONVERTERS: dict[str, Converter] = {
    "BatchNormalization": batch_normalization,
    "Einsum": products.einsum,
    "Gemm": gemm,
    "GroupNormalization": group_normalization,
    "InstanceNormalization": instance_normalization,
    "LRN": lrn,
    "LayerNormalization": layer_normalization,
    "MatMul": lambda build, a, b: products.matmul(build, a, b),
    "RMSNormalization": rms_normalization,
    "RotaryEmbedding": rotary_embedding,
}
