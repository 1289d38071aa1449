"""A scale or a shift moves into the constants of what produces its operand."""

from __future__ import annotations

from circle_core import (
    Builder,
    Node,
    Pass,
    Rewrite,
    Value,
)
from circle_core.patterns import ANY, Add, Div, Mul, Neg, Pattern, Sub, op, weights

from .affine import as_affine
from .limits import Limits
from .upstream import PASSABLE, Upstream, leads_to_constants, rebuilt

c = weights()


def scale_of(operand: Pattern) -> Pattern:
    return Mul(operand, c) | Div(operand, c)


def shift_of(operand: Pattern) -> Pattern:
    return Add(operand, c) | Sub(operand, c)


class IntoProducer(Rewrite):
    """The search does the work, so ONE's passes differ only in where their patterns let it start."""

    default = False

    def replace(self, build: Builder, root: Node) -> Value:
        x, affine = as_affine(root)
        return rebuilt(build, Upstream(affine, Limits.of(self)).search(x))


class FuseAffineWithProducer(IntoProducer):
    """layer(x, W, b) * s + t  =  layer(x, W * s, b * s + t), across all that commutes with it

    Sub, Div and Neg count as shifts and scales. The constant of an earlier Add or Mul, or a table
    that is gathered from, serves as well as a layer.
    """

    name = "fuse_affine_with_producer"
    default = True
    producer = op(*PASSABLE)(activation=ANY).where(leads_to_constants)
    pattern = scale_of(producer) | shift_of(producer) | Sub(c, producer) | Neg(producer)


PASSES: list[type[Pass]] = [FuseAffineWithProducer]
