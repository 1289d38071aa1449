"""The command `circle-opselector`."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Sequence

from circle_core import Graph, Node, UsageError, Value, unknown

from .arguments import Parser
from .models import editing
from .program import run_program


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser("circle-opselector", "Makes a model of some operators of another.")
    add = parser.add_argument
    add("input", help="the model to read")
    add("output", help="the model to write")
    add("--by_id", metavar="1-3,5", help="by their places in the main graph, from 0")
    add("--by_name", metavar="A,B", help="by the names of their results")
    return run_program(parser, _select, argv, exit_status=lambda error: 1)


def _select(arguments: Namespace) -> None:
    if (arguments.by_id is None) == (arguments.by_name is None):
        raise UsageError("give either --by_id or --by_name")
    with editing(arguments, arguments.input, arguments.output) as module:
        graph = module.main
        if arguments.by_id is None:
            _keep_only(graph, _by_name(graph, arguments.by_name))
        else:
            _keep_only(graph, _by_place(graph.nodes, arguments.by_id))
        module.signatures = []
        if not any(node.callees() for node in graph):
            del module.graphs[1:]


def _by_place(nodes: list[Node], listed: str) -> set[Node]:
    chosen: set[Node] = set()
    for item in listed.split(","):
        if not (found := re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", item.strip())):
            raise UsageError(f"--by_id takes numbers and ranges, as in 1-3,5, not {item!r}")
        first, last = int(found[1]), int(found[2] or found[1])
        if not first <= last < len(nodes):
            raise UsageError(f"--by_id has {item}, but the operators are 0-{len(nodes) - 1}")
        chosen.update(nodes[first : last + 1])
    return chosen


def _by_name(graph: Graph, listed: str) -> set[Node]:
    known = {value.name for node in graph for value in node.results}
    names = {name.strip() for name in listed.split(",")}
    for name in sorted(names - known):
        raise unknown("operator", name, sorted(known))
    return {node for node in graph if any(value.name in names for value in node.results)}


def _keep_only(graph: Graph, chosen: set[Node]) -> None:
    """What they read from outside becomes an input, and what is not theirs alone an output."""
    kept = [node for node in graph if node in chosen]
    inputs: dict[Value, Value] = {}
    for node in kept:
        for value in filter(None, node.operands):
            if value.producer not in chosen and not (value.is_stored or value.is_variable):
                node.replace_operand(value, inputs.setdefault(value, value.copy()))
    graph.inputs = list(inputs.values())
    graph.outputs = [
        value for node in kept for value in node.results if not value.users or value.users - chosen
    ]
    for node in reversed(graph):
        if node not in chosen:
            graph.erase(node)
