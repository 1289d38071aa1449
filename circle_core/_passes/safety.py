"""The rules that every rewrite keeps. Each check raises `Declined`, with the reason."""

from __future__ import annotations

from .. import ops
from .._edit.builder import Builder
from .._ir.node import Node
from .._ir.value import Value
from ..patterns import _Op
from .rewrite import Declined, Rewrite

Matched = dict[_Op, Node]


def check_match(rewrite: Rewrite, matched: Matched, root: Node) -> None:
    """Whether the matched operators compute just what the pattern says, for nobody else."""
    assert root.graph is not None
    nodes = set(matched.values())
    for pattern, node in matched.items():
        if node.is_opaque:
            raise Declined(f"{node} has options that we don't know")
        if type(node) not in pattern._kinds and root.graph.has_effects(node):
            raise Declined(f"{node} has side effects")
        for value in node.values:
            if not value.has_rank:
                raise Declined(f"the rank of {value.name!r} is unknown")
            if value.qparam and value.is_quantized and not rewrite.quantized:
                raise Declined(f"{value.name!r} is quantized")
        is_shuffled = node.options.get("weights_format") not in (None, ops.WeightsFormat.DEFAULT)
        if is_shuffled and "weights_format" not in pattern._options:
            raise Declined(f"{node} has shuffled weights")
        if node is root:
            continue
        if _activation(node) is not ops.Activation.NONE and "activation" not in pattern._options:
            raise Declined(f"{node} has a fused activation")
        if not pattern._is_shared and not all(result.users <= nodes for result in node.results):
            raise Declined(f"the result of {node} is needed elsewhere")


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
    return build.activate(value, activation)


def fit_replacement(old: Value, new: Value, build: Builder) -> Value:
    """Readies `new` to stand for `old`. Nothing that was in the graph before is changed."""
    is_new = new.is_stored or new.producer in build.created
    if new.is_stored:
        new = new.copy()
    elif is_new and not new.has_rank:  # no rule could tell, so the file's word stands
        new.shape, new.has_rank = old.shape, True
    if new is old:
        raise Declined("the replacement is the result itself")
    if new.type != old.type:
        raise Declined(f"the result would be {new.type}, not {old.type}")
    if is_new and not (new.is_stored and new.is_quantized):
        new.qparam = old.qparam
    elif new.grid != old.grid:
        raise Declined("the quantization would change")
    if not build.graph.can_substitute(old, new):
        raise Declined(f"the output {old.name!r} needs a tensor of its own")
    return new


def check_new_nodes(rewrite: Rewrite, build: Builder, matched: Matched, root: Node) -> None:
    target = rewrite.context.target
    for node in build.created:
        if not all(result.has_rank for result in node.results):
            raise Declined(f"the shape of the new {node.kind} is unknown")
        if target.supports(node) or (rewrite.lowers and not target.supports(root)):
            continue
        if not any(
            type(old) is type(node) and not target.supports(old) for old in matched.values()
        ):
            raise Declined(f"the target {target.name} lacks such a {node.kind}")


def _activation(node: Node) -> ops.Activation:
    return node.activation if isinstance(node, ops.Activated) else ops.Activation.NONE
