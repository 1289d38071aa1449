"""Clamps in a row are one clamp, and the usual ranges have operators of their own."""

from __future__ import annotations

from math import inf

from circle_core import Builder, DType, Node, Pass, Rewrite, Value, ops, require
from circle_core.patterns import ANY, AbsorbsActivation, Pattern, op, scalar, var

Range = tuple[float, float]

UNBOUNDED = -inf, inf
RANGES: dict[type[Node], Range] = {
    ops.ACTIVATION_OPERATORS[activation]: limits for activation, limits in ops.CLAMPS.items()
}
OPERATORS = {limits: operator for operator, limits in RANGES.items()}

x = var("x").where(lambda value: value.dtype is DType.FLOAT32)
Bound = op(ops.Minimum, ops.Maximum)
Rectifier = op(*RANGES)
# Where both operands are constants, it would be unclear which is the limit.
computed = x.where(lambda value: not value.is_constant)
bounded = Bound(computed, scalar()).shared().named("inner")
clamped: Pattern = bounded | Rectifier(x).shared().named("inner")


def result_range(node: Node | None) -> Range:
    """What a node clamps its result to, by its nature or by its fused activation."""
    if isinstance(node, ops.Minimum | ops.Maximum):
        limits = [v.data.item() for v in (node.y, node.x) if v.is_constant and v.size == 1]
        if limits:
            return (-inf, limits[0]) if isinstance(node, ops.Minimum) else (limits[0], inf)
    elif isinstance(node, ops.AbsorbsActivation):
        return ops.CLAMPS.get(node.activation, UNBOUNDED)
    return RANGES.get(type(node), UNBOUNDED) if node else UNBOUNDED


def clamp_of_both(inner: Node, outer: Node) -> type[Node]:
    """The operator that clamps as the two do in turn. Declines if there is none."""
    low, high = result_range(outer)
    lowest, highest = (min(max(limit, low), high) for limit in result_range(inner))
    require((lowest, highest) in OPERATORS, f"no operator clamps to [{lowest}, {highest}]")
    return OPERATORS[lowest, highest]


class MergeClamps(Rewrite):
    """clamp(clamp(x))  =  relu(x), relu6(x) or relu_n1_to_1(x), where the ranges come to that"""

    name = "merge_clamps"
    pattern = Bound(clamped, scalar()) | Rectifier(clamped)

    def replace(self, build: Builder, root: Node, inner: Node, x: Value) -> Value:
        return build.node(clamp_of_both(inner, root), x).result


class BoundToActivation(Rewrite):
    """max(op(x), 0)  =  relu(op(x)), and likewise wherever op can then absorb the activation"""

    name = "bound_to_activation"
    pattern = Bound(AbsorbsActivation(activation=ANY).named("layer"), scalar())

    def replace(self, build: Builder, root: Node, layer: Node) -> Value:
        require(layer.result.dtype is DType.FLOAT32, "activations are for float32")
        return build.node(clamp_of_both(layer, root), layer.result).result


PASSES: list[type[Pass]] = [
    MergeClamps,
    BoundToActivation,
]
