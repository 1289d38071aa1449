"""Runs graphs and single nodes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from circle_core import Array, CircleError, Context, Graph, ModelError, Node, Value

from .control import CONTROL, Session
from .hookspecs import Kernel
from .hybrid import is_hybrid, with_rounded_input
from .reals import from_real, to_real
from .steps import Step, read_only

Observer = Callable[[Value, Array], None]


class NoKernel(CircleError):
    """No plugin of the run can compute an operator."""


class Interpreter:
    """Runs models with the kernels of a run's plugins.

    Keep one for many runs: it prepares a graph once, and again only if the graph has changed.

    Args:
        like_target: Whether layers with integer weights round their float inputs, if the run's
            target does. That is for measuring a loss: it would also magnify harmless differences.
    """

    def __init__(self, context: Context, *, like_target: bool = False) -> None:
        self._rounds_inputs = like_target and context.target.name == "litert"
        self._kernels = context.table("circle_kernels")
        self._programs: dict[Graph, _Program] = {}

    def run(
        self, graph: Graph, inputs: Sequence[Array], observe: Observer | None = None
    ) -> list[Array]:
        """The graph's outputs. Variables start from zero in each run.

        Args:
            inputs: The elements of each input: integers, if it is quantized.
            observe: Sees each input and each result as it comes, those of subgraphs too.
        """
        if len(inputs) != len(graph.inputs):
            raise CircleError(f"the model has {len(graph.inputs)} inputs, not {len(inputs)}")
        programs: dict[Graph, _Program] = {}

        def call(callee: Graph, arguments: Sequence[Array]) -> list[Array]:
            if callee not in programs:
                programs[callee] = self._prepare(callee)
            return programs[callee].run(arguments, session, observe)

        session = Session(call)
        with np.errstate(all="ignore"):
            return call(graph, inputs)

    def run_real(
        self, graph: Graph, inputs: Sequence[Array], observe: Observer | None = None
    ) -> list[Array]:
        """`run`, where inputs, outputs and what `observe` sees are real numbers."""

        def observe_real(value: Value, elements: Array) -> None:
            assert observe is not None
            observe(value, to_real(value, elements))

        elements = [*map(from_real, graph.inputs, inputs), *inputs[len(graph.inputs) :]]
        outputs = self.run(graph, elements, observe_real if observe else None)
        return list(map(to_real, graph.outputs, outputs))

    def evaluate(self, node: Node, operands: Sequence[Array | None]) -> list[Array]:
        """The results of one node, each in the type of its value."""
        arrays = [None if array is None else np.asarray(array).view() for array in operands]
        for value, array in zip(node.operands, arrays, strict=True):
            if value and array is not None and not value.is_variable:
                read_only(array)
        session = Session(self.run)
        with np.errstate(all="ignore"):
            step = self._step(node)
            return step.compute(step.decode(arrays), session)

    def can_run(self, node: Node) -> bool:
        """Whether there is a kernel for it."""
        return type(node) in CONTROL or self._kernel(node) is not None

    def _kernel(self, node: Node) -> Kernel | None:
        if node.is_opaque or any(value.dtype.is_opaque for value in node.values):
            return None
        by_code: Mapping[Any, Kernel] = self._kernels
        return self._kernels.find(node) or by_code.get(getattr(node, "custom_code", None))

    def _step(self, node: Node) -> Step:
        if type(node) in CONTROL:
            return Step(node, CONTROL[type(node)], is_control=True)
        if kernel := self._kernel(node):
            rounds = self._rounds_inputs and is_hybrid(node)
            return Step(node, with_rounded_input(kernel) if rounds else kernel)
        raise NoKernel(f"there is no kernel for {node}")

    def _prepare(self, graph: Graph) -> _Program:
        program = self._programs.get(graph)
        if program is None or program.fingerprint != _fingerprint(graph):
            program = self._programs[graph] = _Program(graph, list(map(self._step, graph)))
        return program


def _fingerprint(graph: Graph) -> list[object]:
    """All that a prepared graph relies on. Unchanged parts compare quickly, by identity."""
    parts: list[object] = [*graph.inputs, graph.outputs]
    for node in graph.nodes:
        parts += node, node.options
        for value in (*node.operands, *node.results):
            parts += (value, value.dtype, value.qparam) if value else (None,)
    return parts


class _Program:
    """A graph's steps, each with the values that are of no use after it."""

    def __init__(self, graph: Graph, steps: list[Step]) -> None:
        self.graph, self.fingerprint = graph, _fingerprint(graph)
        last_use = {value: step for step in steps for value in step.node.values if value.producer}
        self.schedule: dict[Step, list[Value]] = {step: [] for step in steps}
        for value in last_use.keys() - set(graph.outputs):
            self.schedule[last_use[value]].append(value)

    def run(
        self, inputs: Sequence[Array], session: Session, observe: Observer | None
    ) -> list[Array]:
        arrays: dict[Value, Array] = {}

        def read(value: Value) -> Array:
            if value in arrays:
                return arrays[value]
            if value.is_variable:
                return session.variable(value)
            if value.is_stored:
                return value.data
            raise ModelError(f"{value.name!r} has no data, and nothing computes it")

        def keep(values: Sequence[Value], computed: Sequence[Array]) -> None:
            for value, array in zip(values, computed, strict=True):
                arrays[value] = array
                if observe:
                    observe(value, array)

        keep(self.graph.inputs, list(map(_as_input, self.graph.inputs, inputs)))
        for step, spent in self.schedule.items():
            keep(step.node.results, step.run(read, session))
            for value in spent:
                del arrays[value]
        return list(map(read, self.graph.outputs))


def _as_input(value: Value, given: Array) -> Array:
    if value.dtype.is_opaque:
        return given
    if value.is_variable:
        return np.array(given, value.dtype.numpy)
    return read_only(np.asarray(given, value.dtype.numpy).view())
