"""An operator whose operands are all constant becomes its result."""

from __future__ import annotations

from collections.abc import Sequence

from circle_core import MAX_COMPUTED_BYTES, Builder, Node, Pass, Rewrite, Value, ops, require
from circle_core.patterns import (
    Densify,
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
    also_known_as = "FoldTransposeOfConstPass"
    pattern = of_constants(Node).where(
        lambda node: not (isinstance(node, _ENCODINGS) or node.callees())
    )


class FoldAddV2(Fold):
    """AddV2(constants)  =  a constant, for TensorFlow's custom operator"""

    name = "fold_add_v2"
    also_known_as = "FoldAddV2Pass"
    pattern = of_constants(ops.Custom, ops.DeclaredCustom).where(
        lambda node: node.custom_code == "AddV2"
    )


class FoldCast(Fold):
    """cast(constant)  =  a constant"""

    name = "fold_cast"
    also_known_as = "FoldCastPass"
    default = False
    pattern = of_constants(ops.Cast)


class FoldDensify(Fold):
    """densify(sparse constant)  =  a dense constant"""

    name = "fold_densify"
    also_known_as = "FoldDensifyPass"
    default = False
    pattern = Densify(var().where(lambda value: value.is_stored))


class FoldDepthwiseConv(Fold):
    """depthwise_conv2d(constants)  =  a constant"""

    name = "fold_dwconv"
    also_known_as = "FoldDepthwiseConv2DPass"
    default = False
    pattern = of_constants(ops.DepthwiseConv2D)


class FoldFullyConnected(Fold):
    """fully_connected(constants)  =  a constant"""

    name = "fold_fully_connected"
    also_known_as = "FoldFullyConnectedPass"
    default = False
    pattern = of_constants(ops.FullyConnected)


class FoldGather(Fold):
    """gather(constants)  =  a constant"""

    name = "fold_gather"
    also_known_as = "FoldGatherPass"
    default = False
    pattern = of_constants(ops.Gather)


class FoldMul(Fold):
    """mul(constants)  =  a constant"""

    name = "fold_mul"
    also_known_as = "FoldMulPass"
    default = False
    pattern = of_constants(ops.Mul)


class FoldReshape(Fold):
    """reshape(constants)  =  a constant"""

    name = "fold_reshape"
    also_known_as = "FoldReshapePass"
    default = False
    pattern = of_constants(ops.Reshape)


class FoldSqueeze(Fold):
    """squeeze(constant)  =  a constant"""

    name = "fold_squeeze"
    also_known_as = "FoldSqueezePass"
    default = False
    pattern = of_constants(ops.Squeeze)


class FoldDequantize(Fold):
    """dequantize(constant)  =  a float constant, also with a Gather between the two"""

    name = "fold_dequantize"
    also_known_as = "FoldDequantizePass"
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
    also_known_as = "FoldSparseToDensePass"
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
    FoldAddV2, FoldCast, FoldDensify, FoldDepthwiseConv, FoldDequantize, FoldFullyConnected,
    FoldGather, FoldMul, FoldReshape, FoldSparseToDense, FoldSqueeze, FoldConstants,
]  # fmt: skip
