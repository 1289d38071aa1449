"""Operators that no plugin has a kernel for, run one at a time on the target's runtime."""

from __future__ import annotations

import contextlib
import functools
import threading
import weakref
from collections.abc import Iterable
from typing import TYPE_CHECKING

from circle_core import Array, CircleError, Context, Graph, Module, Node, Value

from .inputs import generated_inputs

if TYPE_CHECKING:
    from pathlib import Path

    from .control import Session
    from .runtimes import RuntimeProcess


class BorrowedKernels:
    """As the run's state: the operators for which all its interpreters turn to the runtime.

    Nothing is borrowed unless a pass asks for it, since no rewrite may depend on what is installed.
    """

    def __init__(self, context: Context) -> None:
        self._kinds: set[str] = set()
        self._target = context.target
        self._files: weakref.WeakKeyDictionary[Node, Path] = weakref.WeakKeyDictionary()
        self._turn = threading.Lock()

    def borrow(self, node: Node) -> str | None:
        """Takes on the node's operator if the runtime can run it, and else says why not."""
        runtime = self._target.runtime
        if runtime is None:
            return f"the target {self._target.name} has no runtime to lend one"
        if not runtime.is_installed():
            return f"the package {runtime.package}, which might have one, is not installed"
        if not _can_stand_alone(node):
            return "it cannot be run apart from its model"
        try:
            self._process.run(self._file(node), generated_inputs(_alone(node).main))
            self._process.reset(self._file(node))
        except CircleError as fault:
            return f"{runtime.title} cannot run it either: {fault}"
        self._kinds.add(node.kind)
        return None

    def __bool__(self) -> bool:
        return bool(self._kinds)

    def has(self, node: Node) -> bool:
        return node.kind in self._kinds and _can_stand_alone(node)

    def run(self, session: Session, node: Node, *operands: Array | None) -> list[Array]:
        arrays = {
            value: array
            for value, array in zip(node.operands, operands, strict=True)
            if value and array is not None
        }
        with self._turn:
            return self._process.run(self._file(node), [arrays[each] for each in _computed(node)])

    def _file(self, node: Node) -> Path:
        if node not in self._files:
            self._files[node] = self._process.save(_alone(node))
        return self._files[node]

    @functools.cached_property
    def _process(self) -> RuntimeProcess:
        from .runtimes import RuntimeProcess

        assert self._target.runtime is not None
        lifetime = contextlib.ExitStack()
        weakref.finalize(self, lifetime.close)
        return lifetime.enter_context(RuntimeProcess(self._target.runtime))


def _can_stand_alone(node: Node) -> bool:
    has_state = any(value.is_variable or value.dtype.is_opaque for value in node.values)
    return not (node.is_opaque or node.callees() or has_state)


def _computed(node: Node) -> Iterable[Value]:
    return dict.fromkeys(value for value in node.operands if value and not value.is_stored)


def _alone(node: Node) -> Module:
    """A model of just this node."""
    twins, graph = {value: value.copy() for value in node.values}, Graph()
    graph.inputs = [twins[value] for value in _computed(node)]
    results = [twins[value] for value in node.results]
    operands = [value and twins[value] for value in node.operands]
    graph.insert(type(node)(operands, results, **node.options))
    graph.outputs = results
    return Module([graph])
