"""A scale or a shift moves into the layers that read its result."""

from __future__ import annotations

from circle_core import (
    Builder,
    Graph,
    Node,
    Pass,
    Rewrite,
    Transaction,
    Value,
    ops,
    require,
)
from circle_core.patterns import Add, FullyConnected, Mul, var, weights

from .affine import as_affine
from .crossing import check_plain
from .downstream import downstream, edit_in_place, may_take
from .layers import along_inputs, response
from .limits import Limits


class FuseAffineWithConsumers(Pass):
    """layer(x * s + t, W, b)  =  layer(x, W * s, b + W @ t), if every consumer can do the same

    The layers may lie behind operators that commute with the scale or the shift. It has its turn
    after the rewrites, which get rid of a constant without touching so many weights.
    """

    name = "fuse_affine_with_consumers"
    repeats = True

    def run(self, graph: Graph) -> bool:
        changed = False
        for node in reversed(graph):
            if isinstance(node, ops.Arithmetic) and node.x.is_constant != node.y.is_constant:
                with self.transaction(node) as edit:
                    self.dissolve(edit, node)
                changed |= bool(edit)
        return changed

    def dissolve(self, edit: Transaction, node: ops.Arithmetic) -> None:
        require(node.activation is ops.Activation.NONE, "it has a fused activation")
        require(all(map(may_take, node.result.users)), "a consumer is in the way")
        check_plain(node)
        x, affine = as_affine(node)
        edit_in_place(edit, downstream(node.result, affine, Limits.of(self)))
        edit.replace(node.result, x)


class FuseMulToFullyConnectedWeights(Rewrite):
    """fc(x * s, W, b)  =  fc(x, W * s, b), where W * s is left for `fold_mul`"""

    name = "fuse_mul_to_fullyconnected_weights"
    default = False
    pattern = FullyConnected(Mul(var(), weights()).named("mul").shared(), weights())

    def replace(self, build: Builder, root: ops.FullyConnected, mul: Node) -> Value:
        x, affine = as_affine(mul)
        scaled = build.mul(root.filter, along_inputs(root, affine.scale))
        return build.like(root, input=x, filter=scaled)


class FuseAddToFullyConnectedBias(Rewrite):
    """fc(x + t, W, b)  =  fc(x, W, b + W @ t)"""

    name = "fuse_add_to_fullyconnected_bias"
    default = False
    pattern = FullyConnected(Add(var(), weights()).named("add").shared(), weights())

    def replace(self, build: Builder, root: ops.FullyConnected, add: Node) -> Value:
        x, affine = as_affine(add)
        gained = response(root, along_inputs(root, affine.shift), Limits.of(self))
        if root.bias and not root.bias.is_constant:
            return build.like(root, input=x, bias=build.add(root.bias, gained))
        return build.like(root, input=x, bias=gained + root.bias.data if root.bias else gained)


PASSES: list[type[Pass]] = [
    FuseAffineWithConsumers,
    FuseMulToFullyConnectedWeights,
    FuseAddToFullyConnectedBias,
]
