"""A view moves past the operator that reads it, whether or not that pays."""

from __future__ import annotations

from circle_core import Builder, Node, Pass, Rewrite, Value, ops, require
from circle_core.patterns import ANY, Elementwise, Mean, Pattern, Reshape, Transpose, constant, var

from .index_map import inverse, simplest
from .moves import Move
from .permutation import Permutation
from .regrouping import Regrouping
from .views import known_step, rearranged, source_of, viewed

_LOOKAHEAD = 16
"""Each match looks this far at most, so that a long chain costs linear time."""


def _elementwise_of(view: Pattern) -> Pattern:
    return Elementwise(view, activation=ANY) | Elementwise(var(), view, activation=ANY)


def _forward(build: Builder, view: Node, move: Move, scalar_rank: int | None = None) -> Value:
    """Runs the operator ahead of its operands' views, all of which must be the same."""
    require(view.result in move.operands, "the view has one element, which fits any layout")
    moved = {} if scalar_rank is None else move.scalars_at_rank(scalar_rank)
    for value, steps in move.operands.items():
        if value.is_constant:
            moved[value] = rearranged(value, steps)
            continue
        step = known_step(value.producer)
        moved[value] = source = source_of(value.producer)
        require(not simplest(source.shape, (step, *steps)), "the operands' views differ")
    return viewed(build, move.make(build, moved).result, move.way_back(move.node.result))


class ForwardTransposeOp(Rewrite):
    """op(transpose(x, p), c)  =  transpose(op(x, c'), p), for every elementwise operator"""

    name = "forward_transpose_op"
    default = False
    quantized = True
    pattern = _elementwise_of(Transpose().shared().named("view"))

    def replace(self, build: Builder, root: Node, view: Node) -> Value:
        return _forward(build, view, Permutation(inverse(known_step(view).perm or ())).move(root))


class ForwardReshapeToUnaryOp(Rewrite):
    """op(reshape(x, s))  =  reshape(op(x), s), for elementwise operators and Mean

    It passes a binary operator, other than a Mul or Div by one number, only on its way to another
    Reshape.
    """

    name = "forward_reshape_to_unaryop"
    default = False
    quantized = True
    view = Reshape(var("x")).shared().named("view")
    pattern = _elementwise_of(view) | Mean(view, constant(), keep_dims=True)

    def replace(self, build: Builder, root: Node, view: Node, x: Value) -> Value:
        move = Regrouping.between(view.result.shape, x.shape).move(root)
        if isinstance(root, ops.Mean):
            require(x.rank == view.result.rank, "the Reshape changes the rank")
        elif not isinstance(root, ops.Unary):
            scales = isinstance(root, ops.Mul | ops.Div) and move.scalars_at_rank(0)
            require(scales or _leads_to_reshape(root), "it would meet no other Reshape")
        return _forward(build, view, move, x.rank if isinstance(root, ops.Mul) else None)


def _leads_to_reshape(node: Node) -> bool:
    for _ in range(_LOOKAHEAD):
        user = node.result.sole_user
        if not isinstance(user, ops.Elementwise):
            return isinstance(user, ops.Reshape)
        node = user
    return True


PASSES: list[type[Pass]] = [ForwardReshapeToUnaryOp, ForwardTransposeOp]
