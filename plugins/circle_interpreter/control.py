"""Operators that run subgraphs or keep state between nodes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from circle_core import Array, Graph, ModelError, Node, OpTable, Value, ops

from .hookspecs import Kernel
from .limits import MAX_LOOP_ITERATIONS, EndlessLoop
from .reals import is_scaled

CONTROL: OpTable[Kernel] = OpTable()
"""Each takes the session, then what a kernel takes, and gives a list."""


class State:
    """What a model remembers. Give one to several runs, and each goes on from the last."""

    def __init__(self) -> None:
        self._resources: dict[str, Array] = {}
        self._variables: dict[Value, Array] = {}
        self._tables: dict[int, dict[object, object]] = {}
        self._initialised: set[int] = set()


class Session:
    """What the graphs of one run share."""

    def __init__(
        self, run_graph: Callable[[Graph, Sequence[Array]], list[Array]], state: State | None = None
    ) -> None:
        self.state, self.iterations = state or State(), 0
        self._run_graph = run_graph

    def read(self, value: Value) -> Array:
        """A constant, or the real numbers of a recurrent layer's state, which it updates in place."""
        if not value.is_variable:
            if not value.is_stored:
                raise ModelError(f"{value.name!r} has no data, and nothing computes it")
            return value.data
        variables = self.state._variables
        if value not in variables:
            dtype = np.float32 if is_scaled(value) else value.dtype.numpy
            variables[value] = np.zeros(value.default_shape, dtype)
        return variables[value]

    def call(self, caller: Node, index: int, arguments: Sequence[Array]) -> list[Array]:
        if caller.graph is None or caller.graph.module is None:
            raise ModelError(f"{caller} needs the subgraphs of a model")
        callee = caller.graph.module.graphs[index]
        if len(arguments) != len(callee.inputs):
            raise ModelError(f"{caller}: subgraph {index} takes {len(callee.inputs)} inputs")
        return self._run_graph(callee, arguments)


def _is_true(node: Node, condition: Sequence[Array]) -> bool:
    if [array.size for array in condition] != [1]:
        raise ModelError(f"{node}: its condition is not a single element")
    return bool(condition[0].item())


def _as_results(node: Node, arrays: list[Array]) -> list[Array]:
    if len(arrays) != len(node.results):
        raise ModelError(f"{node}: its subgraph has {len(arrays)} outputs, not {len(node.results)}")
    return arrays


@CONTROL.register(ops.If)
def branch(session: Session, node: ops.If, condition: Array, *inputs: Array) -> list[Array]:
    index = node.then_subgraph_index if _is_true(node, [condition]) else node.else_subgraph_index
    return _as_results(node, session.call(node, index, inputs))


@CONTROL.register(ops.While)
def loop(session: Session, node: ops.While, *inputs: Array) -> list[Array]:
    carried = list(inputs)
    while _is_true(node, session.call(node, node.cond_subgraph_index, carried)):
        session.iterations += 1
        if session.iterations > MAX_LOOP_ITERATIONS:
            raise EndlessLoop(f"{node} has not ended after {MAX_LOOP_ITERATIONS:,} iterations")
        carried = session.call(node, node.body_subgraph_index, carried)
    return _as_results(node, carried)


@CONTROL.register(ops.Call, ops.StablehloComposite)
def call(session: Session, node: Node, *inputs: Array) -> list[Array]:
    return _as_results(node, session.call(node, node.callees()[0], inputs))


@CONTROL.register(ops.CallOnce)
def call_once(session: Session, node: ops.CallOnce) -> list[Array]:
    if node.init_subgraph_index not in session.state._initialised:
        session.state._initialised.add(node.init_subgraph_index)
        session.call(node, node.init_subgraph_index, ())
    return []


@CONTROL.register(ops.VarHandle)
def var_handle(session: Session, node: ops.VarHandle) -> list[Array]:
    return [np.array(f"{node.container}/{node.shared_name}", object)]


@CONTROL.register(ops.AssignVariable)
def assign_variable(session: Session, node: Node, handle: Array, elements: Array) -> list[Array]:
    session.state._resources[str(handle)] = elements
    return []


@CONTROL.register(ops.ReadVariable)
def read_variable(session: Session, node: Node, handle: Array) -> list[Array]:
    if str(handle) not in session.state._resources:
        raise ModelError(f"{node} reads a variable that was never assigned")
    return [session.state._resources[str(handle)]]


@CONTROL.register(ops.Hashtable)
def hashtable(session: Session, node: ops.Hashtable) -> list[Array]:
    session.state._tables.setdefault(node.table_id, {})
    return [np.array([node.table_id])]


@CONTROL.register(ops.HashtableImport)
def fill_table(
    session: Session, node: Node, handle: Array, keys: Array, entries: Array
) -> list[Array]:
    """Only the first import counts."""
    if not (table := session.state._tables[handle.item()]):
        table.update(zip(keys.ravel().tolist(), entries.ravel().tolist(), strict=True))
    return []


@CONTROL.register(ops.HashtableFind)
def look_up(
    session: Session, node: Node, handle: Array, keys: Array, default: Array
) -> list[Array]:
    table = session.state._tables[handle.item()]
    found = [table.get(key, default.flat[0]) for key in keys.ravel().tolist()]
    return [np.array(found, node.result.dtype.numpy).reshape(keys.shape)]


@CONTROL.register(ops.HashtableSize)
def table_size(session: Session, node: Node, handle: Array) -> list[Array]:
    return [np.array([len(session.state._tables[handle.item()])], np.int64)]
