"""ONE's names: what it calls our passes, and its flags that select a few cases of a general rule."""

from __future__ import annotations

from circle_core import Pass
from circle_core.patterns import Relu, scalar

from . import canonical, chains, custom, dead, duplicates, identities, interface, quantization
from .clamps import Bound, MergeClamps, bounded, x

ONE_CLASSES: dict[str, type[Pass]] = {
    "CanonicalizePass": canonical.Canonicalize,
    "SubstitutePadV2ToPadPass": canonical.SubstitutePadV2ToPad,
    "SubstituteSplitVToSplitPass": canonical.SubstituteSplitVToSplit,
    "ReplaceSubWithAddPass": canonical.ReplaceSubWithAdd,
    "TransformSqrtDivToRsqrtMulPass": canonical.TransformSqrtDivToRsqrtMul,
    "MergeConcatNodesPass": chains.MergeConcatenations,
    "RemoveGatherGuardPass": chains.RemoveGatherGuard,
    "ResolveFormerCustomOpPass": custom.ResolveFormerCustomOp,
    "ResolveCustomOpAddPass": custom.ResolveCustomOpAdd,
    "ResolveCustomOpBatchMatMulPass": custom.ResolveCustomOpBatchMatMul,
    "ResolveCustomOpMatMulPass": custom.ResolveCustomOpMatMul,
    "ResolveCustomOpSplitVPass": custom.ResolveCustomOpSplitV,
    "ResolveCustomOpMaxPoolWithArgmaxPass": custom.ResolveCustomOpMaxPoolWithArgmax,
    "RemoveDeadNodeWithQueryPass": dead.RemoveDeadNodes,
    "CommonSubExpressionEliminationPass": duplicates.CommonSubexpressionElimination,
    "RemoveDuplicateConstPass": duplicates.RemoveDuplicateConst,
    "RemoveUnnecessaryAddPass": identities.RemoveUnnecessaryAdd,
    "RemoveUnnecessaryMulPass": identities.RemoveUnnecessaryMul,
    "RemoveUnnecessaryDivPass": identities.RemoveUnnecessaryDiv,
    "RemoveUnnecessaryCastPass": identities.RemoveUnnecessaryCast,
    "RemoveUnnecessarySlicePass": identities.RemoveUnnecessarySlice,
    "RemoveUnnecessaryStridedSlicePass": identities.RemoveUnnecessaryStridedSlice,
    "RemoveUnnecessarySplitPass": identities.RemoveUnnecessarySplit,
    "RemoveForwardNodePass": identities.RemoveUnnecessaryCopy,
    "DynamicBatchToSingleBatchPass": interface.DynamicBatchToSingleBatch,
    "change_outputs": interface.ChangeOutputs,
    "RemoveRedundantDequantizePass": quantization.RemoveRedundantDequantize,
    "RemoveFakeQuantPass": quantization.RemoveFakeQuant,
    "RemoveQuantDequantSeqPass": quantization.RemoveQuantDequant,
    "RemoveRedundantQuantizePass": quantization.RemoveRedundantQuantize,
    "RemoveQDQForMixedPrecisionOpPass": quantization.RemoveQDQForMixedPrecisionOp,
}
for one_class, counterpart in ONE_CLASSES.items():
    counterpart.also_known_as = one_class


class TransformMinMaxToRelu6(MergeClamps):
    """max(min(x, 6), 0)  =  min(max(x, 0), 6)  =  relu6(x)"""

    name = "transform_min_max_to_relu6"
    also_known_as = "TransformMinMaxToRelu6Pass"
    default = False
    pattern = Bound(bounded, scalar(0) | scalar(6))


class TransformMinReluToRelu6(MergeClamps):
    """relu(min(x, 6))  =  min(relu(x), 6)  =  relu6(x)"""

    name = "transform_min_relu_to_relu6"
    also_known_as = "TransformMinReluToRelu6Pass"
    default = False
    pattern = Relu(bounded) | Bound(Relu(x).shared().named("inner"), scalar(6))


PASSES: list[type[Pass]] = [TransformMinMaxToRelu6, TransformMinReluToRelu6]
