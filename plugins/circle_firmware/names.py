"""Drops the names that only people read."""

import itertools

from circle_core import Graph, Module, Pass


class StripNames(Pass):
    """Numbers the tensors in place of their names, but for those that callers know."""

    name = "strip_names"
    default = False
    after = ("report",)  # which finds the layers by name

    def run_module(self, module: Module) -> bool:
        entry_points = {0, *(signature.graph for signature in module.signatures)}
        changes = [_number(graph, n in entry_points) for n, graph in enumerate(module.graphs)]
        return any(changes)


def _number(graph: Graph, is_entry_point: bool) -> bool:
    """Some tools tell tensors apart by name, so each keeps a short one of its own."""
    public = {*graph.inputs, *graph.outputs} if is_entry_point else set()
    taken = {value.name for value in public}
    numbers = (name for number in itertools.count() if (name := f"{number:x}") not in taken)
    inner = [value for value in graph.values() if value not in public]
    renamed = {
        value: name for value, name in zip(inner, numbers, strict=False) if value.name != name
    }
    for value, name in renamed.items():
        value.name = name
    return bool(renamed)
