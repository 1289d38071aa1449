"""ONE's names: what it calls our passes, and its flags that select a few cases of a general rule."""

from __future__ import annotations

from circle_core import Pass, ops
from circle_core.patterns import Densify, var

from . import constants, shapes
from .constants import Fold, of_constants

ONE_CLASSES: dict[str, type[Pass]] = {
    "FoldTransposeOfConstPass": constants.FoldConstants,
    "FoldAddV2Pass": constants.FoldAddV2,
    "FoldDequantizePass": constants.FoldDequantize,
    "FoldSparseToDensePass": constants.FoldSparseToDense,
    "FoldShapePass": shapes.FoldShape,
}
for one_class, counterpart in ONE_CLASSES.items():
    counterpart.also_known_as = one_class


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


PASSES: list[type[Pass]] = [
    FoldCast,
    FoldDensify,
    FoldDepthwiseConv,
    FoldFullyConnected,
    FoldGather,
    FoldMul,
    FoldReshape,
    FoldSqueeze,
]
