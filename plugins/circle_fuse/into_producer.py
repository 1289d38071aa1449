"""A scale or a shift moves into the linear layer that produces its operand."""

from __future__ import annotations

from circle_core import Builder, Node, Pass, Rewrite, Value, ops
from circle_core.patterns import Add, Mul, Pattern, maybe, op, var, weights

from .layers import Layer, per_channel, scaled_filter


def linear(kind: type[Node]) -> Pattern:
    """A layer with float weights, and with a constant bias or none."""
    data = [var(), weights(), var()] if kind is ops.TransposeConv else [var(), weights()]
    return op(kind)(*data, maybe(weights())).named("layer")


class ScaleIntoProducer(Rewrite):
    def replace(self, build: Builder, layer: Layer, s: Value) -> Value:
        scale = per_channel(s, layer)
        bias = layer.bias and layer.bias.data * scale
        return build.like(layer, filter=scaled_filter(layer, scale), bias=bias)


class ShiftIntoProducer(Rewrite):
    def replace(self, build: Builder, layer: Layer, t: Value) -> Value:
        shift = per_channel(t, layer)
        return build.like(layer, bias=layer.bias.data + shift if layer.bias else shift)


class FuseMulWithConv(ScaleIntoProducer):
    """conv(x, W, b) * s  =  conv(x, W * s, b * s)"""

    name = "fuse_mul_with_conv"
    also_known_as = "FuseMulWithConvPass"
    pattern = Mul(linear(ops.Conv2D) | linear(ops.DepthwiseConv2D), weights("s"))


class FuseAddWithConv(ShiftIntoProducer):
    """conv(x, W, b) + t  =  conv(x, W, b + t)"""

    name = "fuse_add_with_conv"
    also_known_as = "FuseAddWithConvPass"
    pattern = Add(linear(ops.Conv2D) | linear(ops.DepthwiseConv2D), weights("t"))


PASSES: list[type[Pass]] = [FuseMulWithConv, FuseAddWithConv]
