"""For compatibility only: released names for what the interpreter now does."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from circle_core import Array, Graph, Node, Value
from circle_interpreter.api import Interpreter, Observer
from circle_interpreter.api import can_stack as can_stack
from circle_interpreter.api import stack_size as stack_size


def walk_stacked(
    interpreter: Interpreter,
    graph: Graph,
    samples: Sequence[Sequence[Array]],
    observe: Observer | None = None,
) -> Iterator[tuple[Node, Mapping[Value, Array]]]:
    """`Interpreter.walk`."""
    return interpreter.walk(graph, samples, observe)


def evaluate_stacked(
    interpreter: Interpreter, node: Node, stacks: Mapping[Value, Array], count: int
) -> list[Array]:
    """`Interpreter.evaluate_stacked`."""
    return interpreter.evaluate_stacked(node, stacks, count)
