"""Which graphs read and write a model's resource variables."""

from __future__ import annotations

from circle_core import Module, Node, ops

from .reach import with_callees


def writes_variables(module: Module) -> bool:
    """Whether running the model writes to one. Those that only get a first value are constants."""
    entries = {0, *(signature.graph for signature in module.signatures)}
    return any(_accessed(module, graph, ops.AssignVariable) for graph in entries)


def feeds(module: Module, writer: int, reader: int) -> bool:
    """Whether one entry graph writes a variable that the other reads, and never writes itself."""
    read = _accessed(module, reader, ops.ReadVariable)
    own, others = (_accessed(module, graph, ops.AssignVariable) for graph in (reader, writer))
    return not others.isdisjoint(read - own)


def _accessed(module: Module, graph: int, kind: type[Node]) -> set[str | None]:
    """The variables' names. None stands for those whose handle is passed in."""
    nodes = (node for node in module.graphs[graph] if not isinstance(node, ops.CallOnce))
    accesses = (inner for node in nodes for inner in with_callees(node) if isinstance(inner, kind))
    handles = (access.values[0].producer for access in accesses)
    return {each.shared_name if isinstance(each, ops.VarHandle) else None for each in handles}
