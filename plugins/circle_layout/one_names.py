"""ONE's names: what it calls our passes, and its flags that select a few cases of a general rule."""

from __future__ import annotations

from circle_core import Pass
from circle_core.patterns import ExpandDims, Pack, Reshape, Squeeze, StridedSlice, Transpose

from . import absorb, cancel, compose, forward, nchw, weights
from .compose import ComposeViews, SubstituteReshape

ONE_CLASSES: dict[str, type[Pass]] = {
    "FuseTransposeWithMeanPass": absorb.FuseTransposeWithMean,
    "ReorderDecodePass": cancel.CancelTransposes,
    "RemoveUnnecessaryReshapeNetPass": cancel.CancelReshapes,
    "SimplifyDomainConversionPass": compose.ComposeViews,
    "RemoveRedundantTransposePass": compose.RemoveRedundantTranspose,
    "RemoveRedundantReshapePass": compose.RemoveRedundantReshape,
    "RemoveUnnecessaryReshapePass": compose.RemoveUnnecessaryReshape,
    "ResolveReshapeWildcardDim": compose.ResolveReshapeWildcard,
    "ForwardTransposeOpPass": forward.ForwardTransposeOp,
    "ForwardReshapeToUnaryOpPass": forward.ForwardReshapeToUnaryOp,
    "ConvertNCHWToNHWCPass": nchw.ConvertNCHWToNHWC,
    "ShuffleWeightTo16x1Float32Pass": weights.ShuffleWeightTo16x1Float32,
    "SparsifyTensorPass": weights.SparsifyTensor,
}
for one_class, counterpart in ONE_CLASSES.items():
    counterpart.also_known_as = one_class


class SubstituteExpandDims(SubstituteReshape):
    """expand_dims(x, axis)  =  reshape(x)"""

    name = "substitute_expand_dims_to_reshape"
    also_known_as = "SubstituteExpandDimsToReshapePass"
    pattern = ExpandDims()


class SubstitutePack(SubstituteReshape):
    """pack([x])  =  reshape(x)"""

    name = "substitute_pack_to_reshape"
    also_known_as = "SubstitutePackToReshapePass"
    pattern = Pack()


class SubstituteSqueeze(SubstituteReshape):
    """squeeze(x)  =  reshape(x)"""

    name = "substitute_squeeze_to_reshape"
    also_known_as = "SubstituteSqueezeToReshapePass"
    pattern = Squeeze()


class SubstituteStridedSlice(SubstituteReshape):
    """strided_slice(x)  =  reshape(x), if it takes every element in order"""

    name = "substitute_strided_slice_to_reshape"
    also_known_as = "SubstituteStridedSliceToReshapePass"
    pattern = StridedSlice().where(lambda node: node.shrink_axis_mask or node.new_axis_mask)


class SubstituteTranspose(SubstituteReshape):
    """transpose(x, p)  =  reshape(x), if p moves only axes of size 1"""

    name = "substitute_transpose_to_reshape"
    also_known_as = "SubstituteTransposeToReshapePass"
    pattern = Transpose()


class RemoveUnnecessaryTranspose(ComposeViews):
    """transpose(reshape(transpose(x)))  =  reshape(x), if the elements end up in order"""

    name = "remove_unnecessary_transpose"
    also_known_as = "RemoveUnnecessaryTransposeNetPass"
    default = False
    pattern = Transpose(Reshape(Transpose().shared()).shared())


PASSES: list[type[Pass]] = [
    SubstituteExpandDims,
    SubstitutePack,
    SubstituteSqueeze,
    SubstituteStridedSlice,
    SubstituteTranspose,
    RemoveUnnecessaryTranspose,
]
