"""An operator whose operands are all constant becomes its result."""

from __future__ import annotations

from collections.abc import Sequence

from circle_core import MAX_COMPUTED_BYTES, Builder, Node, Pass, Rewrite, Value, ops, require
from circle_core.patterns import (
    Dequantize,
    Gather,
    Pattern,
    SparseToDense,
    constant,
    each,
    maybe,
    op,
    var,
)

SPARE_BYTES = 1024
"""How much a fold may add to the file. An operator with its tensors takes a few hundred."""

_ENCODINGS = (ops.Dequantize, ops.Densify, ops.FakeQuant)
"""These say how weights are stored or are to be quantized, which only the user may undo."""


def of_constants(*kinds: type[Node]) -> Pattern:
    return op(*kinds)(each(maybe(constant())))


def is_foldable(node: Node) -> bool:
    return not (isinstance(node, _ENCODINGS) or node.callees())


def fold(rewrite: Rewrite, node: Node, operands: Sequence[Value | None]) -> list[Value]:
    """The constants that `node` computes from `operands`, which stand for its own."""
    if isinstance(node, ops.Activated) and node.activation is not ops.Activation.NONE:
        is_agreed = isinstance(node, ops.AbsorbsActivation) and node.activation in ops.CLAMPS
        require(is_agreed, "runtimes disagree on its fused activation")
    added = sum(result.dtype.bytes_for(result.size) for result in node.results)
    freed = sum(value.stored_bytes for value in set(node.operands) if value and not value.is_shared)
    require(added <= MAX_COMPUTED_BYTES, "the result would be too large")
    require(rewrite.requested or added <= freed + SPARE_BYTES, "the file would grow")

    from .evaluation import evaluate  # most runs fold nothing, and need no kernels

    return evaluate(rewrite.context, node, operands)


class Fold(Rewrite):
    """The one rule. Each subclass's pattern chooses the operators that it applies to."""

    quantized = True

    def replace(self, build: Builder, root: Node) -> list[Value]:
        return fold(self, root, root.operands)


class FoldConstants(Fold):
    """op(constants)  =  a constant, unless that would make the file grow

    Quantized constants are only moved, never computed with. Weights that are stored as float16,
    as integers or sparsely stay so: `fold_dequantize` and `fold_densify` expand them.
    """

    name = "fold_constants"
    pattern = of_constants(Node).where(is_foldable)


class FoldAddV2(Fold):
    """AddV2(constants)  =  a constant, for TensorFlow's custom operator"""

    name = "fold_add_v2"
    pattern = of_constants(ops.Custom, ops.DeclaredCustom).where(
        lambda node: node.custom_code == "AddV2"
    )


class FoldDequantize(Fold):
    """dequantize(constant)  =  a float constant, also with a Gather between the two"""

    name = "fold_dequantize"
    default = False
    pattern = Dequantize(constant() | Gather(constant()).named("gather"))

    def replace(self, build: Builder, root: Node, gather: ops.Gather | None = None) -> list[Value]:
        if gather is None:
            return fold(self, root, root.operands)
        table, rows = gather.input, gather.result
        require(rows.grid in (None, table.grid), "the Gather changes the scale")
        widen = ops.Dequantize([table], [Value(root.result.dtype, table.shape, table.name)])
        (floats,) = fold(self, widen, [table])
        return [build.gather(floats, gather.indices, **gather.options)]


class FoldSparseToDense(Fold):
    """sparse_to_dense(constants)  =  a constant; without indices, the elements needn't be constant"""

    name = "fold_sparse_to_dense"
    pattern = of_constants(ops.SparseToDense) | SparseToDense(
        var().where(lambda indices: 0 in indices.shape), constant(), var(), constant()
    )

    def replace(self, build: Builder, root: Node) -> list[Value]:
        nothing = Value.constant([])
        return fold(
            self,
            root,
            [value if value and value.is_constant else nothing for value in root.operands],
        )


PASSES: list[type[Pass]] = [
    FoldAddV2, FoldDequantize, FoldSparseToDense, FoldConstants,
]  # fmt: skip
