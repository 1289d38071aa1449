"""Norms whose tokens differ so much in size that no integer type holds all their squares."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from circle_core import Graph, Module, Node, Value, ops
from circle_quantization.api import Recipe
from circle_report.api import Samples
from circle_widen_norms.api import Norm, find_norms

from .channels import measure_channels
from .rescaling import Rescaling

_OUTLIER = 8
"""A peak so many times the usual one takes 6 bits from the squares of all other tokens."""
_FLOOR = 1 / 16
"""The share of the greatest peak that is added to each, which keeps Rsqrt within its table."""


class PrescaleNorms(Rescaling):
    """rsqrt(mean(x²))  =  g * rsqrt(mean((g x)²)), with g = 1 / (max|x| + floor) for each token

    That evens out the tokens' variances, where a norm must be all integers. Any g would cancel, so
    its own rounding does no harm.
    """

    name = "prescale_norms"

    def applies_to(self, module: Module) -> bool:
        return Recipe.of(self.context).selection.prefers_integers

    def rescale(self, module: Module, samples: Samples) -> bool:
        count = module.operator_count
        for each in samples.by_signature:
            graph = module.graphs[each.graph]
            norms = list(filter(None, map(_PlainNorm.of, find_norms(graph))))
            seen = measure_channels(self.context, graph, {norm.x for norm in norms}, each.fitting)
            for norm in norms:
                peaks = seen[norm.x].peak if norm.x in seen else np.zeros(1)
                if peaks.max() > _OUTLIER * np.median(peaks):
                    self.prescale(graph, norm, floor=_FLOOR * float(peaks.max()))
        return module.operator_count > count

    def prescale(self, graph: Graph, norm: _PlainNorm, floor: float) -> None:
        build, name = self.context.builder(graph, norm.square), norm.root.result.name
        sizes = build.abs(norm.x, name=f"{name}_sizes")
        peak = build.reduce_max(sizes, norm.total.axis, keep_dims=True, name=f"{name}_peak")
        # Few runtimes have an integer Div.
        root = build.rsqrt(build.add(peak, floor, name=f"{name}_floored"), name=f"{name}_root")
        factor = build.mul(root, root, name=f"{name}_factor")
        norm.square.replace_operand(norm.x, build.mul(norm.x, factor, name=f"{name}_prescaled"))
        if norm.with_epsilon:  # it counts only in quiet tokens, whose factor is about 1 / floor
            norm.with_epsilon.y = norm.with_epsilon.y.derive(lambda epsilon: epsilon / floor**2)
        self.multiply(norm.root.result, factor, f"{name}_restored")


class _PlainNorm(NamedTuple):
    """`root(total(square(x)) + epsilon)`, where nothing else reads what lies between."""

    x: Value
    square: Node
    total: ops.Mean | ops.Sum
    with_epsilon: ops.Add | None
    root: ops.Rsqrt

    @staticmethod
    def of(norm: Norm) -> _PlainNorm | None:
        square, total, root = norm.squares.producer, norm.squares.sole_user, norm.root
        if not (
            isinstance(square, ops.Mul | ops.Square)
            and isinstance(total, ops.Mean | ops.Sum)
            and isinstance(root, ops.Rsqrt)
            and total.keep_dims
            and total.axis.is_constant
        ):
            return None
        following = total.result.sole_user
        if following is root:
            return _PlainNorm(square.values[0], square, total, None, root)
        if isinstance(following, ops.Add) and following.y.is_constant:
            plain = _PlainNorm(square.values[0], square, total, following, root)
            return plain if following.result.sole_user is root else None
        return None
