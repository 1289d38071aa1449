"""ResNetV2's order of things: batch norm, Relu, convolution."""

from __future__ import annotations

import numpy as np

from circle_core import (
    Builder,
    Declined,
    Graph,
    Node,
    NotStatic,
    Pass,
    Rewrite,
    Transaction,
    Value,
    ops,
    require,
)
from circle_core.ops import Activation
from circle_core.patterns import Add, Mul, var, weights

from .affine import Affine, as_affine, only_along, quotient
from .crossing import check_plain, check_unrecorded
from .downstream import downstream, edit_in_place
from .limits import Limits
from .upstream import Edits, Upstream

TINY_GAMMA = 1e-10
"""ONE's value."""
NO_COPIES = Limits(copies_weights=False)


class MakeBatchNormGammaPositive(Rewrite):
    """In relu(x * gamma + beta), each negative gamma becomes 1e-10."""

    name = "make_batchnorm_gamma_positive"
    lossy = True
    pattern = Add(Mul(var("x"), weights("gamma")), weights("beta"), activation=Activation.RELU)

    def replace(self, build: Builder, root: Node, x: Value, gamma: Value, beta: Value) -> Value:
        _per_channel(x, Affine(gamma.data, beta.data).on(x))
        require((gamma.data < 0).any(), "no gamma is negative")
        positive = gamma.derive(lambda array: np.where(array < 0, TINY_GAMMA, array))
        return build.like(root, build.mul(x, positive), beta)


class FusePreActivationBatchNorm(Pass):
    """relu(x * gamma + beta)  =  relu(x + beta / gamma) * gamma, for a positive gamma

    The shift then moves into a convolution before it, and the scale into those after it, where
    they can. If the shifted tensor also runs on along a residual connection, the next convolution
    that is added to it takes the shift out again.
    """

    name = "fuse_preactivation_batchnorm"
    default = False
    repeats = True

    def run(self, graph: Graph) -> bool:
        changed = False
        for node in graph:
            if isinstance(node, ops.Add) and node.activation is Activation.RELU:
                with self.transaction(node) as edit:
                    self.dissolve(edit, node)
                changed |= bool(edit)
        return changed

    def dissolve(self, edit: Transaction, add: ops.Add) -> None:
        mul, x, (gamma, beta) = _batch_norm(add)
        require((gamma > 0).all(), "a gamma is not positive")
        shift = quotient(beta, gamma)
        build = edit.build
        try:
            edit_in_place(edit, _shift_into_convolutions(x, mul, Affine(shift=shift).on(x)))
        except (Declined, NotStatic):
            x = build.add(x, shift)
        try:
            edit_in_place(edit, downstream(add.result, Affine(gamma).on(x), NO_COPIES))
        except (Declined, NotStatic):
            x = build.mul(x, gamma)
        edit.replace(add.result, build.relu(x))


def _batch_norm(add: ops.Add) -> tuple[Node, Value, Affine]:
    """The Mul before `add`, its operand, and what the two do to it."""
    scaled, shift = as_affine(add)
    mul = scaled.producer
    if not (isinstance(mul, ops.Mul) and mul.activation is Activation.NONE and scaled.sole_user):
        raise Declined("it is no batch norm")
    for node in mul, add:
        check_plain(node)
    x, scale = as_affine(mul)
    return mul, x, _per_channel(x, Affine(scale.scale, shift.shift))


def _per_channel(x: Value, affine: Affine) -> Affine:
    require(not x.is_constant, "it normalises a constant")
    return affine.map(lambda array: only_along(array, [x.rank - 1]).ravel())


def _shift_into_convolutions(x: Value, mul: Node, shift: Affine) -> Edits:
    """The edits that shift `x` for `mul`, and for nobody else."""
    if x.producer is None:
        raise Declined("no convolution is in reach")
    check_unrecorded(x)
    edits = Upstream(shift, NO_COPIES).edit(x.producer)
    for user in x.users:
        if user is not mul:
            undoing = _unshift(x, user, Affine(shift=-shift.shift))
            require(not undoing.keys() & edits.keys(), "both shifts meet in one operator")
            edits |= undoing
    edited = [node for node, constants in edits.items() if constants]
    require(all(isinstance(node, ops.Conv2D) for node in edited), "no convolution is in reach")
    return edits


def _unshift(value: Value, user: Node | None, shift: Affine) -> Edits:
    """The edits that shift the other term of the Add to which `value` runs, by way of MaxPools."""
    while isinstance(user, ops.MaxPool2D) and user.activation is Activation.NONE:
        value, user = user.result, user.result.sole_user
    if not isinstance(user, ops.Add) or user.x.shape != user.y.shape:
        raise Declined("it is no residual connection")
    return Upstream(shift, NO_COPIES).search(user.y if user.x is value else user.x)


PASSES: list[type[Pass]] = [MakeBatchNormGammaPositive, FusePreActivationBatchNorm]
