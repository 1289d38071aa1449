"""PyTorch's group norm, which merges channels with pixels and so holds a model to NCHW."""

from __future__ import annotations

import numpy as np

from circle_core import Builder, Declined, Node, Pass, Rewrite, Value, ops, require, require_plain
from circle_inference.api import product

from .norms import common_axes, factored

TO_NCHW = 0, 3, 1, 2


class GroupNormByChannel(Rewrite):
    """norm(reshape(to_nchw(x), [N, G, -1]))  =  reshape(to_nchw(the same norm of x, in NHWC))

    A group's mean is that of its channels' means, which a grouped convolution hands to each of
    them. The transpose then stands behind the norm, where it can meet its inverse.
    """

    name = "group_norm_by_channel"
    pattern = factored

    def replace(
        self,
        build: Builder,
        x: Value,
        mean: ops.Mean | None,
        centre: ops.Mean | None,
        variance: ops.Mean | None,
        eps: Value,
        outside: Node | None,
    ) -> Value:
        require(x.rank == 3 and common_axes(x, mean, centre, variance) == {2}, "it has other axes")
        require(not outside, "epsilon is outside the root")
        image = _image_of(x)
        groups, length, channels = (dim or 0 for dim in (*x.shape[1:], image.shape[3]))
        require(channels % groups == 0, "the groups cut through channels")
        size = channels // groups

        def group_mean(value: Value) -> Value:
            by_channel = build.mean(value, [1, 2], keep_dims=True)
            if size == 1:
                return by_channel
            weights = np.full((channels, 1, 1, size), 1 / size)
            return build.conv2d(by_channel, weights, np.zeros(channels))

        centred = build.sub(image, group_mean(image))
        power = build.add(group_mean(build.mul(centred, centred)), eps.data.item())
        normalised = build.mul(centred, build.rsqrt(power))
        return build.reshape(build.transpose(normalised, TO_NCHW), [-1, groups, length])


def _image_of(grouped: Value) -> Value:
    """The NHWC tensor whose samples are those of `grouped`, in the order of NCHW."""
    reshape = grouped.producer
    turn = reshape.input.producer if isinstance(reshape, ops.Reshape) else None
    if not (isinstance(turn, ops.Transpose) and turn.perm.ints == TO_NCHW):
        raise Declined("it doesn't group the channels of a transposed image")
    require_plain(turn)
    per_sample = product(grouped.shape[1:])
    require(per_sample and per_sample == product(turn.input.shape[1:]), "it regroups the samples")
    return turn.input


PASSES: list[type[Pass]] = [GroupNormByChannel]
