"""What a rewrite keeps beyond any transaction's rules. Each check raises `Declined`, with the reason."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence

from .. import ops
from .._edit.builder import Builder
from .._edit.transaction import Declined, Transaction, require_plain
from .._ir.node import Node
from .._ir.value import Value
from ..patterns import _Op
from .rewrite import Rewrite

Matched = Sequence[tuple[_Op, Node]]


def check_match(rewrite: Rewrite, matched: Matched, root: Node) -> None:
    """Whether the matched operators compute just what the pattern says, for nobody else."""
    nodes = {node for _, node in matched}
    for pattern, node in matched:
        require_plain(
            node,
            quantized=rewrite.quantized,
            shuffled="weights_format" in pattern._options,
            effects=type(node) in pattern._kinds,
        )
        if node is root:
            continue
        check_activation(pattern, node)
        for result in node.results:
            if not (pattern._is_shared or nodes.issuperset(result._users)):
                raise Declined(f"the result of {node} is needed elsewhere")


def check_activation(pattern: _Op, node: Node) -> None:
    if _activation(node) is not ops.Activation.NONE and "activation" not in pattern._options:
        raise Declined(f"{node} has a fused activation")


def check_delegate(rewrite: Rewrite, old: Iterable[Node], edit: Transaction) -> None:
    """Whether what ran on the target's fast part still does."""
    delegate = rewrite.context.target._fast_forms
    if delegate and not rewrite.requested and all(map(delegate.supports, old)):
        for node in edit.build.created:
            if obstacle := delegate.obstacle(node):
                raise Declined(f"{delegate.name} lacks such a {node.kind}: {obstacle}")


def check_lowering(rewrite: Rewrite, root: Node, edit: Transaction) -> None:
    """Whether spelling `root` out is a step towards what the target runs, or runs fast."""
    target, created = rewrite.context.target, edit.build.created
    if not target.supports(root):
        edit._targets = ()  # other lowerings spell its parts out in turn
        judges, created = [target], [node for node in created if type(node) is type(root)]
    else:
        delegate = target._fast_forms
        judges = [target, delegate] if delegate and not rewrite.requested else []
    for judge, node in itertools.product(judges, created):
        if obstacle := judge.obstacle(node):
            raise Declined(f"the target {judge.name} lacks such a {node.kind}: {obstacle}")


def keep_activation(value: Value, pattern: _Op, root: Node, build: Builder) -> Value:
    """Applies the root's fused activation to its replacement, unless the rewrite has seen to it."""
    activation = _activation(root)
    if (
        activation is ops.Activation.NONE
        or "activation" in pattern._options
        or root in build._cloned
    ):
        return value
    if activation not in ops.CLAMPS:
        raise Declined(f"the activation {activation.name} cannot be moved")
    result = build.activate(value, activation)
    if result is not value and value.dtype.is_integer and not value.is_quantized:
        raise Declined(f"no runtime has {activation.name} as an operator on plain integers")
    return result


def _activation(node: Node) -> ops.Activation:
    return node.activation if isinstance(node, ops.Activated) else ops.Activation.NONE
