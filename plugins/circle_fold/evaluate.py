"""An operator whose operands are all constant becomes its result."""

from __future__ import annotations

from circle_core import Builder, Node, Pass, Rewrite, Value, ops, require
from circle_core.patterns import Pattern, constant, each, maybe, op

SPARE_BYTES = 1024
"""How much a fold may add to the file. An operator with its tensors takes a few hundred."""


def of_constants(kind: type[Node]) -> Pattern:
    return op(kind)(each(maybe(constant())))


class Fold(Rewrite):
    def replace(self, build: Builder, root: Node) -> list[Value] | None:
        from circle_interpreter.api import Interpreter, NoKernel

        freed = sum(value.stored_bytes for value in root.operands if value and value.sole_user)
        added = sum(result.dtype.bytes_for(result.size) for result in root.results)
        require(self.requested or added <= freed + SPARE_BYTES, "the file would grow")
        try:
            operands = [value.data if value else None for value in root.operands]
            arrays = self.context.state(Interpreter).evaluate(root, operands)
        except NoKernel:
            return None
        return [
            build.constant(array, old.dtype)
            for array, old in zip(arrays, root.results, strict=True)
        ]


class FoldConstants(Fold):
    """op(constants)  =  a constant, unless that would make the file grow"""

    name = "fold_constants"
    also_known_as = "ConstantFoldingPass"
    pattern = of_constants(Node)


class FoldMul(Fold):
    """mul(constants)  =  a constant"""

    name = "fold_mul"
    also_known_as = "FoldMulPass"
    default = False
    pattern = of_constants(ops.Mul)


PASSES: list[type[Pass]] = [FoldConstants, FoldMul]
