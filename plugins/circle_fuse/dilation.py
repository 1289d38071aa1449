"""Dilated convolutions, which TensorFlow spells as plain ones between two shuffles."""

from __future__ import annotations

import numpy as np

from circle_core import Builder, Node, Pass, Rewrite, Value, ops, require
from circle_core.ops import Padding
from circle_core.patterns import ANY, BatchToSpaceND, SpaceToBatchND, View, constant, op, var


class FuseDilatedConv(Rewrite):
    """batch_to_space(conv(space_to_batch(x, d)), d)  =  conv(pad(x), dilation=d)

    A convolution over one axis has views around it, which give it a second.
    """

    name = "fuse_dilated_conv"
    quantized = True
    spread = SpaceToBatchND(var("x"), constant(), constant()).shared().named("spread")
    conv = op(ops.Conv2D, ops.DepthwiseConv2D)(
        spread | View(spread).shared(),
        padding=Padding.VALID,
        stride_h=1,
        stride_w=1,
        dilation_h=1,
        dilation_w=1,
        activation=ANY,
    ).named("conv")
    pattern = BatchToSpaceND(conv | View(conv), constant(), constant())

    def replace(
        self,
        build: Builder,
        root: ops.BatchToSpaceND,
        conv: ops.Conv2D | ops.DepthwiseConv2D,
        spread: ops.SpaceToBatchND,
        x: Value,
    ) -> Value:
        rates = list(spread.block_shape.ints)
        require(root.block_shape.ints == tuple(rates), "the blocks differ")
        require(x.rank == len(rates) + 2, "the blocks leave some axes out")
        require(x.grid == spread.result.grid == conv.input.grid, "the input is requantized")
        require(conv.result.grid == root.input.grid == root.result.grid, "it requantizes")
        require(conv.filter.is_quantized == x.is_quantized, "it rounds each batch on its own")
        borders = (spread.paddings.data - root.crops.data).tolist()
        require(np.min(borders) >= 0, "it crops more than it pads")

        unit_axis = _unit_axis(conv, spread, root)
        if unit_axis:
            x = build.expand_dims(x, unit_axis)
            rates.insert(unit_axis - 1, 1)
            borders.insert(unit_axis - 1, [0, 0])
        if np.any(borders):
            x = build.pad(x, [[0, 0], *borders, [0, 0]])
        result = build.like(conv, input=x, dilation_h=rates[0], dilation_w=rates[1])
        return build.squeeze(result, squeeze_dims=[unit_axis]) if unit_axis else result


def _unit_axis(conv: ops.Linear, spread: Node, gather: ops.BatchToSpaceND) -> int | None:
    """The axis that only the convolution has, if any. Declines if the views do more than that."""
    sides = (spread.result, conv.input), (gather.input, conv.result)
    if all(outer is inner for outer, inner in sides):
        return None
    require(None not in (*conv.input.shape[1:], *conv.result.shape[1:]), "a size is unknown")
    fitting = [
        axis
        for axis in (1, 2)
        if all(
            inner.shape == (*outer.shape[:axis], 1, *outer.shape[axis:]) for outer, inner in sides
        )
    ]
    require(fitting, "the views do more than add an axis and drop it")
    return fitting[0]


PASSES: list[type[Pass]] = [FuseDilatedConv]
