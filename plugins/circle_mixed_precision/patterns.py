"""Parts of transformers that are known to need 16 bits. Finding them takes no samples."""

from __future__ import annotations

from typing import ClassVar

from circle_core import Module, Node, ops

from .choices import Chooser, sixteen_bits
from .stages import Widening

Chain = tuple[type[Node] | tuple[type[Node], ...], ...]


class WidenChain(Widening):
    """Gives 16 bits to the operators of each `chain` that hangs on `x - reduction(x)`.

    Attributes:
        chain: Each operator reads the result of the one before it.
        widened: Which of the Sub and the chain's operators.
    """

    reduction: ClassVar[type[Node]]
    chain: ClassVar[Chain]
    widened: ClassVar[slice]

    def run_module(self, module: Module) -> bool:
        chooser = Chooser(self, module)
        wide = sixteen_bits(chooser.recipe)
        paths = [[node] for graph in module.graphs for node in graph if self.centres(node)]
        for kinds in self.chain:
            paths = [
                [*path, user]
                for path in paths
                for user in path[-1].result.users
                if isinstance(user, kinds) and self.fits(user)
            ]
        nodes = [node for path in paths for node in path[self.widened] if chooser.is_free(node)]
        if not nodes:
            self.context.warn(f"{self.name} found nothing to widen")
        return self.adopt(chooser, dict.fromkeys(nodes, wide))

    def centres(self, node: Node) -> bool:
        if not isinstance(node, ops.Sub):
            return False
        centre = node.y.producer
        return isinstance(centre, self.reduction) and centre.operands[0] is node.x

    def fits(self, node: Node) -> bool:
        """The only Mul in a chain is a square."""
        return not isinstance(node, ops.Mul) or node.x is node.y


class WidenLayerNormVariance(WidenChain):
    """Gives 16 bits to the square, Mean, Add and Rsqrt of a layer norm that is spelled out."""

    name = "u8_layernorm_with_s16_variance"
    reduction = ops.Mean
    chain = ((ops.Mul, ops.Square, ops.Pow), ops.Mean, ops.Add, ops.Rsqrt)
    widened = slice(1, None)


class WidenSoftmaxExponent(WidenChain):
    """Gives 16 bits to the Sub and Exp of a softmax that is spelled out."""

    name = "u8_softmax_with_s16_sub_exp"
    reduction = ops.ReduceMax
    chain = (ops.Exp, ops.Sum, ops.Div)
    widened = slice(2)
