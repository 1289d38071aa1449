"""What `--info` finds out, as `--json` gives it."""

from __future__ import annotations

from collections import Counter
from typing import Any

from circle_core import Context, Graph, Module, Node, Signature, Target, Value
from circle_inference.api import multiply_adds
from circle_memory.api import peak_bytes

Facts = dict[str, Any]


def facts_of(module: Module, context: Context) -> Facts:
    nodes = [node for graph in module.graphs for node in graph]
    values = [value for graph in module.graphs for value in graph.values()]
    return {
        **_interface(module.main),
        "signatures": [_signature(each, module) for each in module.signatures],
        "subgraphs": len(module.graphs),
        "operators": dict(Counter(node.kind for node in nodes).most_common()),
        "file_bytes": None if context.report.changes else context.report.bytes_before,
        "constant_bytes": sum({each.storage_key: each.stored_bytes for each in values}.values()),
        "multiply_adds": sum(map(multiply_adds, nodes)),
        "peak_ram": peak_bytes(module),
        "static_shapes": all(value.is_static for node in nodes for value in node.values),
        "targets": {each.name: _verdict(each, nodes) for each in context.registry.targets()},
    }


def _interface(graph: Graph) -> Facts:
    return {
        "inputs": list(map(_tensor, graph.inputs)),
        "outputs": list(map(_tensor, graph.outputs)),
    }


def _tensor(value: Value) -> Facts:
    facts: Facts = {
        "name": value.name,
        "type": str(value.dtype),
        "shape": list(value.shape) if value.has_rank else None,
    }
    if value.qparam and value.is_quantized:
        facts |= {"scale": list(value.qparam.scale), "zero_point": list(value.qparam.zero_point)}
    return facts


def _signature(signature: Signature, module: Module) -> Facts:
    sides = _interface(module.graphs[signature.graph])
    facts: Facts = {"key": signature.key}
    for side, aliases in (("inputs", signature.inputs), ("outputs", signature.outputs)):
        facts[side] = [
            sides[side][position] | {"name": alias} for alias, position in aliases.items()
        ]
    return facts


def _verdict(target: Target, nodes: list[Node]) -> Facts:
    obstacles = _obstacles(target, nodes)
    slow = _obstacles(target.delegate, nodes) if target.delegate and not obstacles else []
    return {"runs": not obstacles, "obstacles": obstacles, "slow": slow}


def _obstacles(target: Target, nodes: list[Node]) -> list[Facts]:
    refused = Counter((node.kind, reason) for node in nodes if (reason := target.obstacle(node)))
    return [
        {"operator": kind, "reason": reason, "count": count}
        for (kind, reason), count in refused.most_common()
    ]
