"""Branches and loops. Their bodies may read any tensor of the graphs around them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence

from circle_core import DType, Graph, Module, TensorType, Value, ops, require

from .shapes import copied, scalar
from .translation import InliningBuilder

Body = Callable[..., Sequence[Value]]
"""`body(build, *inputs)` builds a subgraph, and gives its outputs."""


def branch(
    build: InliningBuilder, condition: Value, then: Body, otherwise: Body
) -> Sequence[Value]:
    """The outputs of `then` or of `otherwise`. A constant condition builds only its own branch."""
    if condition.is_constant:
        return (then if condition.data.item() else otherwise)(build)
    first, second = _subgraph(build, "then", then, []), _subgraph(build, "else", otherwise, [])
    return build.node(
        ops.If,
        scalar(build, condition),
        *_capture([first, second]),
        types=_either(_types(first.outputs), _types(second.outputs)),
        then_subgraph_index=_module(build).add(first),
        else_subgraph_index=_module(build).add(second),
    ).results


def loop(
    build: InliningBuilder, start: Sequence[Value], condition: Body, body: Body
) -> Sequence[Value]:
    """Applies `body` to the carried values while `condition` holds, and gives the last ones."""
    # A body may rely on static shapes, so it is tried until those that it changes are all open.
    types = _types(start)
    while True:
        with trial(build, body, types) as tried:
            if types == (types := _either(types, _types(tried.outputs))):
                break
    if any(
        value.shape[:1] == (0,) != held.shape[:1] for value, held in zip(start, types, strict=True)
    ):
        return _growing_loop(build, start, types, condition, body)
    return _while(build, start, types, condition, body)


def _growing_loop(
    build: InliningBuilder,
    start: Sequence[Value],
    types: list[TensorType],
    condition: Body,
    body: Body,
) -> Sequence[Value]:
    """LiteRT overlooks that a length changes from 0 to 1, so a dummy that goes from 1 to 2 is added."""
    return _while(
        build,
        [*start, build.constant([0])],
        [*types, TensorType(DType.INT32, (None,))],
        lambda build, *held: condition(build, *held[:-1]),
        lambda build, *held: [*body(build, *held[:-1]), build.constant([0, 0])],
    )[:-1]


def _while(
    build: InliningBuilder,
    start: Sequence[Value],
    types: list[TensorType],
    condition: Body,
    body: Body,
) -> Sequence[Value]:
    test, step = (
        _subgraph(build, "condition", condition, types),
        _subgraph(build, "body", body, types),
    )
    captured = _capture([test, step])
    step.outputs = [*step.outputs, *step.inputs[len(start) :]]
    return build.node(
        ops.While,
        *start,
        *captured,
        types=types + _types(captured),
        cond_subgraph_index=_module(build).add(test),
        body_subgraph_index=_module(build).add(step),
    ).results[: len(start)]


@contextlib.contextmanager
def trial(build: InliningBuilder, body: Body, types: Sequence[TensorType]) -> Iterator[Graph]:
    """The graph that `body` builds for such inputs, only to be looked at."""
    graphs = _module(build).graphs
    count, graph = len(graphs), _traced(build, "trial", body, types)
    yield graph
    graph.outputs = []
    for node in reversed(graph):  # or outer tensors would keep them as users
        graph.erase(node)
    del graphs[count:]


def _traced(build: InliningBuilder, role: str, body: Body, types: Sequence[TensorType]) -> Graph:
    graph = Graph(f"{build.operation.name}/{role}")
    graph.module, inner = _module(build), build.into(graph)
    graph.outputs = body(inner, *[inner.input(*each) for each in types])
    return graph


def _subgraph(build: InliningBuilder, role: str, body: Body, types: Sequence[TensorType]) -> Graph:
    """Each output has a tensor of its own, or is the input in its place, as the kernels expect."""
    graph = _traced(build, role, body, types)
    outputs: list[Value] = []
    for place, value in enumerate(graph.outputs):
        is_own = value.producer and value.producer.graph is graph and value not in outputs
        is_kept = role == "body" and value in graph.inputs[place : place + 1]
        outputs.append(value if is_own or is_kept else copied(build.into(graph), value))
    graph.outputs = outputs
    graph.remove_dead_nodes()
    return graph


def _capture(graphs: Sequence[Graph]) -> list[Value]:
    """Gives all of `graphs` an input for each outer tensor that one reads, and returns those."""
    outer = [value for graph in graphs for value in graph.values() if _is_outer(value, graph)]
    captured = list(dict.fromkeys(value for value in outer if not value.is_constant))
    for graph in graphs:
        inner = {value: value.copy() for value in outer}
        graph.inputs += [inner[value] for value in captured]
        for node in graph:
            node.set_operands(value and inner.get(value, value) for value in node.operands)
        graph.outputs = [inner.get(value, value) for value in graph.outputs]
    return captured


def _is_outer(value: Value, graph: Graph) -> bool:
    return value.producer.graph is not graph if value.producer else value not in graph.inputs


def _module(build: InliningBuilder) -> Module:
    assert build.graph.module is not None
    return build.graph.module


def _types(values: Sequence[Value]) -> list[TensorType]:
    return [value.type for value in values]


def _either(first: Sequence[TensorType], second: Sequence[TensorType]) -> list[TensorType]:
    """The types that hold both alternatives."""
    require(len(first) == len(second), f"it has {len(first)} results here and {len(second)} there")
    types = []
    for one, other in zip(first, second, strict=True):
        is_alike = one.dtype is other.dtype and len(one.shape) == len(other.shape)
        require(is_alike, f"a result is either {one} or {other}")
        dims = (a if a == b else None for a, b in zip(one.shape, other.shape, strict=True))
        types.append(TensorType(one.dtype, tuple(dims)))
    return types
