"""The verifier, with the rules of the plugins."""

from __future__ import annotations

from .._edit.verifier import Fingerprints, verify_changes
from .._ir.inference import Inference
from .._ir.module import Module
from .._passes.context import Context


def verify(module: Module, context: Context | None = None) -> None:
    """Raises a `ModelError` that lists what is wrong with a module's structure, shapes and types."""
    verify_since({}, module, context or Context.standalone())


def verify_since(before: Fingerprints, module: Module, context: Context) -> None:
    """Judges by the built-in rules even in a run that has left their plugin out."""
    hooks = "circle_shape_rules", "circle_type_rules"
    shape_rules, type_rules = (context.registry._table(hook, context._in_reach) for hook in hooks)
    verify_changes(module, Inference(shape_rules, type_rules), before)
