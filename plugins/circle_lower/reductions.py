"""Reductions, in terms of each other."""

from __future__ import annotations

from circle_core import Builder, Pass, Value, ops, require
from circle_core.patterns import Mean, ReduceMin, Reduction, Sum, constant, var

from .elementwise import negated
from .lowering import Lowering, floats


class SqueezeAfterReduction(Lowering):
    """sum(x)  =  squeeze(sum(x, keep_dims)), and likewise for every reduction"""

    name = "squeeze_after_reduction"
    quantized = True
    pattern = Reduction(var(), constant(), keep_dims=False)

    def replace(self, build: Builder, root: ops.Reduction) -> Value:
        require(root.axes, "no axis is reduced")
        return build.squeeze(build.like(root, keep_dims=True), squeeze_dims=root.axes)


class DecomposeReduceMin(Lowering):
    """reduce_min(x)  =  -reduce_max(-x)"""

    name = "decompose_reduce_min"
    pattern = ReduceMin(floats)

    def replace(self, build: Builder, root: ops.ReduceMin) -> Value:
        highest = build.reduce_max(negated(build, root.input), root.axis, **root.options)
        return negated(build, highest)


def _count(node: ops.Reduction) -> int:
    require(node.input.size, "the input is empty")
    return node.input.size // node.result.size


class MeanToSum(Lowering):
    """mean(x)  =  sum(x) * (1 / n)"""

    name = "mean_to_sum"
    pattern = Mean(floats)

    def replace(self, build: Builder, root: ops.Mean) -> Value:
        total = self.supported(build.sum(root.input, root.axis, **root.options))
        return build.mul(total, 1 / _count(root))


class SumToMean(Lowering):
    """sum(x)  =  mean(x) * n"""

    name = "sum_to_mean"
    pattern = Sum(floats)

    def replace(self, build: Builder, root: ops.Sum) -> Value:
        mean = self.supported(build.mean(root.input, root.axis, **root.options))
        return build.mul(mean, _count(root))


PASSES: list[type[Pass]] = [
    SqueezeAfterReduction, DecomposeReduceMin, MeanToSum, SumToMean,
]  # fmt: skip
