"""Convolutions over one to three axes. Channels are last, and filters are [O, ..., I / groups]."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from circle_core import Builder, Value, ops, require

from .layouts import squeezed, transposed, unsqueezed
from .shapes import concatenated, hinted, padded, reshaped, sliced, split
from .sizes import combined, length, lengths, product, static, vector
from .windows import WindowAxis, bordered, by_axis, require_fit


def convolve(
    build: Builder,
    x: Value,
    weights: Value,
    bias: Value | None,
    window: Sequence[WindowAxis],
    groups: int = 1,
) -> Value:
    """The window has an entry for each spatial axis. Without a bias it gets zeros, which the kernels need."""
    require_fit(x, window)
    require(len(window) <= 3, "it slides along more than three axes")
    outputs, *_, per_group = weights.static_shape
    fits = x.shape[-1] in (None, groups * per_group) and outputs % groups == 0
    require(
        fits, f"its input doesn't have the {groups * per_group} channels that its filter is for"
    )
    bias = bias or build.constant(np.zeros(outputs))
    require(bias.shape in ((outputs,), (None,)), f"its bias is {bias.type}, for {outputs} channels")
    if len(window) == 1:
        x, weights = unsqueezed(build, x, [1]), unsqueezed(build, weights, [1])
        return squeezed(
            build, convolve(build, x, weights, bias, [WindowAxis(1), *window], groups), [1]
        )
    x, padding = bordered(build, x, window)
    options = by_axis(
        stride=[along.stride for along in window], dilation=[along.dilation for along in window]
    )
    options["padding"] = padding
    if len(window) == 3:
        filters = transposed(build, weights, [1, 2, 3, 4, 0])
        parts = (split(build, each, groups, -1) for each in (x, filters, bias))
        results = [build.conv3d(*group, **options) for group in zip(*parts, strict=True)]
        return concatenated(build, results, -1)
    if per_group == 1 < groups:
        return build.depthwise_conv2d(x, transposed(build, weights, [3, 1, 2, 0]), bias, **options)
    return build.conv2d(x, weights, bias, **options)


def convolve_transposed(
    build: Builder,
    x: Value,
    weights: Value,
    bias: Value | None,
    window: Sequence[WindowAxis],
    groups: int = 1,
) -> Value:
    """The gradient of a convolution. The window's `borders` are cut off the full result.

    A negative amount at the end adds elements, which only the bias reaches.
    """
    require_fit(x, [along._replace(borders=None) for along in window])
    crops = [along.borders or (0, 0) for along in window]
    if len(window) == 1:
        x, weights = unsqueezed(build, x, [1]), unsqueezed(build, weights, [1])
        result = convolve_transposed(build, x, weights, bias, [WindowAxis(1), *window], groups)
        return squeezed(build, result, [1])
    is_builtin = len(window) == 2 and groups == 1
    for along, (before, after) in zip(window, crops, strict=True):
        is_builtin &= along.dilation == 1 and before >= 0 and -after < along.stride
    if not is_builtin:
        return _convolve_spread(build, x, weights, bias, window, groups)
    dims = [length(build, x, 0)]
    for axis, (along, (_, after)) in enumerate(zip(window, crops, strict=True), 1):
        spread = product(build, [length(build, x, axis), along.stride])
        dims.append(combined(build, ops.Add, spread, along.size - along.stride - min(0, after)))
    dims.append(weights.static_shape[0])
    strides = by_axis(stride=[along.stride for along in window])
    full = build.transpose_conv(
        vector(build, dims), weights, x, bias, padding=ops.Padding.VALID, **strides
    )
    kept = (slice(before, -after if after > 0 else None) for before, after in crops)
    return sliced(build, hinted(full, static(dims)), dict(enumerate(kept, 1)))


def _convolve_spread(
    build: Builder,
    x: Value,
    weights: Value,
    bias: Value | None,
    window: Sequence[WindowAxis],
    groups: int,
) -> Value:
    """A plain convolution with the mirrored filter, over the input with zeros between its elements."""
    borders = []
    for axis, along in enumerate(window, 1):
        x = _with_zeros_after_each(build, x, axis, along.stride - 1)
        weights = build.reverse_v2(weights, [axis])
        before, after = along.borders or (0, 0)
        borders.append((along.extent - 1 - before, along.extent - along.stride - after))
    x = padded(build, x, [(0, 0), *borders, (0, 0)])
    return convolve(
        build,
        x,
        weights,
        bias,
        [WindowAxis(each.size, 1, each.dilation) for each in window],
        groups,
    )


def _with_zeros_after_each(build: Builder, x: Value, axis: int, count: int) -> Value:
    if not count:
        return x
    dims = lengths(build, x)
    rows = reshaped(build, x, [-1, 1, product(build, dims[axis + 1 :])])
    dims[axis] = product(build, [dims[axis], count + 1])
    return reshaped(build, padded(build, rows, [(0, 0), (0, count), (0, 0)]), dims)
