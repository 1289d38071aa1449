"""Replaces one built-in pass, and extends another.

Usage: circle-run model.tflite -o out.tflite --plugins default,examples/amendments.py
"""

from circle_core import Builder, Plugin, Rewrite, Value, hookimpl, ops
from circle_core.patterns import Abs, Conv2D, Relu, Relu6, Square, Sub, var

x, y, conv = var("x"), var("y"), Conv2D().named("conv")


class FuseReluWithConv(Rewrite):
    """relu(conv(x))  =  conv(x, activation=RELU), for a device that fuses into nothing else"""

    name = "fuse_relu_with_conv"
    replaces = "fuse_activation_function"
    pattern = Relu(conv) | Relu6(conv)

    def replace(self, build: Builder, root: ops.Unary, conv: ops.Conv2D) -> Value:
        is_bounded = isinstance(root, ops.Relu6)
        return build.like(conv, activation="RELU6" if is_bounded else "RELU")


class FuseSquaredDistance(Rewrite):
    """|x - y|²  =  squared_difference(x, y)"""

    name = "fuse_squared_distance"
    extends = "fuse_squared_difference"
    pattern = Square(Abs(Sub(x, y)))

    def replace(self, build: Builder, x: Value, y: Value) -> Value:
        return build.squared_difference(x, y)


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(requires=["inference"])


@hookimpl
def circle_passes() -> list[type[Rewrite]]:
    return [FuseReluWithConv, FuseSquaredDistance]
