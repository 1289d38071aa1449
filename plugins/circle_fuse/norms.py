"""Normalisations, recognised in the spellings of TensorFlow, Keras and PyTorch."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from circle_core import Array, Builder, Declined, Node, Pass, Rewrite, Value, ops, require
from circle_core.patterns import (
    ANY,
    Add,
    Div,
    InstanceNorm,
    Mean,
    Mul,
    Neg,
    Pattern,
    Pow,
    Rsqrt,
    Sqrt,
    SquaredDifference,
    Sub,
    View,
    constant,
    scalar,
    var,
    weights,
)

from .affine import ONE, ZERO, Affine, only_along
from .functions import require_float, squared

NEGLIGIBLE = 1e-9
"""Added to a deviation of 0.02 or more, this is lost to rounding."""
INSTANCE_AXES = {4: (3, [1, 2]), 3: (1, [2])}
"""By rank: the axis of an InstanceNorm's channels, and those that it normalises."""

x, gamma, beta, eps = var("x"), weights("gamma"), weights("beta"), scalar(name="eps")


def mean_of(operand: Pattern, name: str) -> Pattern:
    return Mean(operand, constant(), keep_dims=True).named(name)


def root_of(operand: Pattern) -> Pattern:
    return Sqrt(operand) | Pow(operand, scalar(0.5))


def inverse_root_of(operand: Pattern) -> Pattern:
    return Rsqrt(operand) | Pow(operand, scalar(-0.5)) | Div(scalar(1), root_of(operand))


class FuseRmsNorm(Rewrite):
    """gamma * x / sqrt(mean(x², last axis) + eps)  =  rms_norm(x, gamma)"""

    name = "fuse_rmsnorm"
    power = Add(mean_of(squared(x), "mean"), eps)
    pattern = (
        Mul(x, inverse_root_of(power))
        | Div(x, root_of(power))
        | Mul(x, Mul(inverse_root_of(power), gamma))
        | Mul(Mul(x, gamma), inverse_root_of(power))
    )

    def replace(
        self, build: Builder, x: Value, mean: ops.Mean, eps: Value, gamma: Value | None
    ) -> Value:
        require_float(x)
        require(mean.axes == (x.rank - 1,), "the mean is not over the last axis")
        require(x.rank in (3, 4), "RmsNorm takes ranks 3 and 4")
        gain = only_along(affine_of(x, gamma, None).scale, [x.rank - 1])
        return build.rms_norm(x, gain.ravel(), epsilon=eps.data.item())


# (x - mean) / deviation * gamma + beta. The variance may be taken around a Mean of its own,
# and a Mean over axes of length 1 may have been dropped.
mean = mean_of(x, "mean") | x
centred = Sub(x, mean)
centre = mean_of(x, "centre") | x
squares = SquaredDifference(x, centre) | squared(Sub(x, centre))
variance = mean_of(squares, "variance") | squares
inverse_deviation = inverse_root_of(Add(variance, eps))
gain = (Mul(inverse_deviation, gamma) | inverse_deviation).named("gain")

factored = (
    Mul(centred, inverse_deviation)
    | Div(centred, root_of(Add(variance, eps)))
    | Div(centred, Add(root_of(variance), eps).named("outside"))
)
multiplied_out = Add(
    Mul(x, gain),
    Sub(beta, Mul(mean, gain))
    | Add(Mul(Neg(mean), gain), beta)
    | Mul(Neg(mean), gain)
    | Neg(Mul(mean, gain)),
)


def long_axes(x: Value, axes: Iterable[int]) -> set[int]:
    return {axis for axis in axes if x.shape[axis] != 1}


def common_axes(x: Value, *means: ops.Mean | None) -> set[int]:
    """The axes that the means shorten. Declines unless they agree."""
    require_float(x)
    first, *others = (long_axes(x, mean.axes if mean else ()) for mean in means)
    require(all(axes == first for axes in others), "the means differ")
    return first


def affine_of(x: Value, gamma: Value | None, beta: Value | None) -> Affine:
    return Affine(gamma.data if gamma else ONE, beta.data if beta else ZERO).on(x)


class FuseInstanceNormalization(Rewrite):
    """(x - mean) / sqrt(variance + eps) * gamma + beta  =  instance_norm(x, gamma, beta)

    The means are over H and W of [N,H,W,C], or over L of [N,C,L]. An eps of at most 1e-9 may also
    stand outside the root.
    """

    name = "fuse_instance_normalization"
    pattern = factored | multiplied_out

    def replace(
        self,
        build: Builder,
        x: Value,
        mean: ops.Mean | None,
        centre: ops.Mean | None,
        variance: ops.Mean | None,
        eps: Value,
        outside: Node | None,
        gamma: Value | None,
        beta: Value | None,
    ) -> Value:
        axes, affine = common_axes(x, mean, centre, variance), affine_of(x, gamma, beta)
        epsilon = eps.data.item()
        if outside and 0 <= epsilon <= NEGLIGIBLE:
            epsilon **= 2
        else:
            require(self.lossy or not outside, "epsilon is outside the root")
        is_grouped = x.shape[4:] == (1,)  # Keras' group norm, with groups of one channel
        if is_grouped:
            x = _without_last_axis(build, x)
        require(x.rank in (3, 4), "InstanceNorm takes ranks 3 and 4")
        channel_axis, normalised = INSTANCE_AXES[x.rank]
        require(axes == long_axes(x, normalised), "these are not the axes of an InstanceNorm")
        if not (channels := x.shape[channel_axis]):
            raise Declined("the number of channels is unknown")
        vectors = (_filled(only_along(array, [channel_axis]), channels) for array in affine)
        result = build.instance_norm(x, *vectors, epsilon=epsilon)
        return build.expand_dims(result, 4) if is_grouped else result


def _without_last_axis(build: Builder, x: Value) -> Value:
    view = x.producer
    if isinstance(view, ops.View) and view.input.shape == x.shape[:-1]:
        return view.input
    return build.squeeze(x, squeeze_dims=[x.rank - 1])


def _filled(vector: Array, length: int) -> Array:
    return np.array(np.broadcast_to(vector.ravel(), length))


class FuseInstNormViews(Rewrite):
    """Views that give an InstanceNorm's result another shape and then its own are dropped."""

    name = "fuse_instnorm_views"
    default = False
    pattern = View(View(InstanceNorm(activation=ANY).named("norm")))

    def replace(self, build: Builder, norm: Node) -> Value:
        require(norm.result.shape.count(None) <= 1, "unknown dimensions may have changed places")
        return norm.result


class ExpandInstNormConstants(Rewrite):
    """An InstanceNorm's single gamma or beta is repeated for each channel."""

    name = "expand_instnorm_constants"
    default = False
    pattern = InstanceNorm(x, gamma, beta)

    def replace(self, build: Builder, root: Node, x: Value, gamma: Value, beta: Value) -> Value:
        channels = x.shape[1 if x.rank == 3 else -1] or 1
        require(channels > 1 and 1 in (gamma.size, beta.size), "both are long enough")
        return build.like(root, x, _filled(gamma.data, channels), _filled(beta.data, channels))


class FactorLayerNorm(Rewrite):
    """x * g + (beta - mean * g)  =  (x - mean) * g + beta, where g = gamma / deviation

    The variance then shares the subtraction, and gamma and beta are free to move into a layer.
    """

    name = "factor_layer_norm"
    pattern = multiplied_out

    def replace(
        self,
        build: Builder,
        x: Value,
        mean: ops.Mean,
        centre: ops.Mean | None,
        variance: ops.Mean,
        eps: Value,
        gamma: Value | None,
        beta: Value | None,
    ) -> Value:
        axes, scale = common_axes(x, mean, centre, variance), affine_of(x, gamma, beta).scale
        is_wide = axes and gamma and all(scale.shape[axis] > 1 for axis in axes)
        require(is_wide, "g is smaller than x, which makes this form the cheaper one")
        centred = build.sub(x, mean.result)
        spread = build.like(variance, input=build.mul(centred, centred))
        result = build.mul(centred, build.rsqrt(build.add(spread, eps)))
        result = build.mul(result, gamma) if gamma else result
        return build.add(result, beta) if beta else result


class FactorCommonGain(Rewrite):
    """x * g - m * g  =  (x - m) * g, as in a norm that has been multiplied out"""

    name = "factor_common_gain"
    m, g = var("m"), var("g")
    negated = Sub(scalar(0), Mul(m, g)) | Neg(Mul(m, g)) | Mul(Neg(m), g)
    pattern = Add(Mul(x, g), negated) | Sub(Mul(x, g), Mul(m, g))

    def replace(self, build: Builder, x: Value, m: Value, g: Value) -> Value:
        require_float(x)
        return build.mul(build.sub(x, m), g)


PASSES: list[type[Pass]] = [
    FuseInstanceNormalization,
    FuseInstNormViews,
    ExpandInstNormConstants,
    FuseRmsNorm,
    FactorLayerNorm,
    FactorCommonGain,
]
