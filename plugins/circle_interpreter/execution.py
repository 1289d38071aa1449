"""Runs graphs and single nodes."""

from __future__ import annotations

import threading
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from circle_core import Array, CircleError, Context, Graph, Node, Value

from .borrowing import BorrowedKernels
from .control import CONTROL, Session, State
from .hookspecs import Kernel
from .hybrid import is_hybrid, with_rounded_input
from .instructions import Instruction, read_only
from .reals import from_real, to_real
from .stacking import has_heavy_weights, stack

Observer = Callable[[Value, Array], None]

_KEPT_MODELS = 2
"""A reference, and the model that is compared with it."""


class NoKernel(CircleError):
    """No plugin of the run can compute an operator."""


class Interpreter:
    """Runs models with the kernels of a run's plugins.

    Keep one for many runs: it prepares a graph once, and again only if the graph has changed.
    Threads may share it.

    Args:
        like_target: Whether layers with integer weights round their float inputs, if the run's
            target does. That is for measuring a loss: it would also magnify harmless differences.
    """

    def __init__(self, context: Context, *, like_target: bool = False) -> None:
        self._rounds_inputs = like_target and context.target.quantizes_inputs
        self._kernels = context.table("circle_kernels")
        self._borrowed = context.state(BorrowedKernels)
        self._programs: dict[Graph, _Program] = {}
        self._preparing = threading.Lock()

    def run(
        self,
        graph: Graph,
        inputs: Sequence[Array],
        observe: Observer | None = None,
        *,
        state: State | None = None,
    ) -> list[Array]:
        """The outputs of any signature's graph.

        Args:
            inputs: The elements of each input: integers, if it is quantized.
            observe: Sees each input and each result as it comes, those of subgraphs too.
            state: The variables as earlier runs left them. Without it they start afresh.
        """
        first = observe and (lambda value, stacked: observe(value, stacked[0, ...]))
        return [each[0, ...] for each in self.run_stacked(graph, [inputs], first, state=state)]

    def run_stacked(
        self,
        graph: Graph,
        samples: Sequence[Sequence[Array]],
        observe: Observer | None = None,
        *,
        state: State | None = None,
    ) -> list[Array]:
        """`run` on one of `batches`: outputs, and what `observe` sees, have an axis for the samples.

        Raises `NotStatic` if some shape differs between the samples.
        """
        programs: dict[Graph, _Program] = {}

        def finish(callee: Graph, given: Sequence[Sequence[Array]]) -> list[Array]:
            if callee not in programs:
                programs[callee] = self._prepare(callee)
            stacks: dict[Value, Array] = {}
            for _ in programs[callee].walk(given, stacks, session, observe):
                pass
            for value in set(callee.outputs).difference(stacks):
                held = session.read(value)  # a variable will change in the next run
                stacks[value] = stack([held.copy() if value.is_variable else held] * len(given))
            return [stacks[value] for value in callee.outputs]

        session = Session(
            lambda callee, arguments: [each[0, ...] for each in finish(callee, [arguments])], state
        )
        try:
            return finish(graph, samples)
        finally:
            # `finish` and the session form a cycle, which must not keep the observer's data alive.
            observe = None

    def walk(
        self, graph: Graph, samples: Sequence[Sequence[Array]], observe: Observer | None = None
    ) -> Iterator[tuple[Node, Mapping[Value, Array]]]:
        """`run_stacked`, but it pauses before each node, and gives it and the live stacks.

        The caller may then replace the node's constants.
        """
        stacks: dict[Value, Array] = {}
        previous = None
        for instruction in self._prepare(graph).walk(samples, stacks, Session(self.run), observe):
            if previous:  # many walks may be paused at once
                previous.release_constants()
            previous = instruction
            yield instruction.node, stacks

    def resume(
        self, graph: Graph, known: Mapping[Value, Array], changed: dict[Value, Array]
    ) -> Iterator[Node]:
        """Runs again just what depends on `changed`, and adds the results to that.

        It pauses after each node, so that the caller may change more.

        Args:
            known: The stacks of all inputs and results of an earlier run.
        """
        stacks, session = ChainMap(changed, dict(known)), Session(self.run)
        count, program = len(next(iter(known.values()))), self._prepare(graph)
        for instruction in program.schedule:
            if not changed.keys().isdisjoint(instruction.node.operands):
                results = instruction.run(stacks, count, session)
                changed.update(zip(instruction.node.results, results, strict=True))
                if program.is_heavy:
                    instruction.release_constants()
            yield instruction.node

    def run_real(
        self,
        graph: Graph,
        inputs: Sequence[Array],
        observe: Observer | None = None,
        *,
        state: State | None = None,
    ) -> list[Array]:
        """`run`, where inputs, outputs and what `observe` sees are real numbers."""

        def observe_real(value: Value, elements: Array) -> None:
            assert observe is not None
            observe(value, to_real(value, elements))

        elements = [*map(from_real, graph.inputs, inputs), *inputs[len(graph.inputs) :]]
        outputs = self.run(graph, elements, observe_real if observe else None, state=state)
        return list(map(to_real, graph.outputs, outputs))

    def evaluate(self, node: Node, operands: Sequence[Array | None]) -> list[Array]:
        """The results of one node, each in the type of its value."""
        arrays = [None if array is None else np.asarray(array).view() for array in operands]
        for value, array in zip(node.operands, arrays, strict=True):
            if value and array is not None and not value.is_variable:
                read_only(array)
        instruction = self._instruction(node)
        return instruction.compute(instruction.decode(arrays), Session(self.run))

    def evaluate_stacked(
        self, node: Node, stacks: Mapping[Value, Array], count: int
    ) -> list[Array]:
        """The node's results for `count` samples. Operands that `stacks` lacks are constants."""
        return self._instruction(node).run(stacks, count, Session(self.run))

    def can_run(self, node: Node) -> bool:
        """Whether there is a kernel for it."""
        return type(node) in CONTROL or self._kernel(node) is not None or self._borrowed.has(node)

    @property
    def has_borrowed(self) -> bool:
        """Whether some operator runs on the runtime, which may keep state from call to call."""
        return bool(self._borrowed)

    def borrow(self, node: Node) -> str | None:
        """Lets the target's runtime run this operator for the rest of the run, or says why not."""
        return self._borrowed.borrow(node)

    def _kernel(self, node: Node) -> Kernel | None:
        if node.is_opaque or any(value.dtype.is_opaque for value in node.values):
            return None
        by_code: Mapping[Any, Kernel] = self._kernels
        return self._kernels.find(node) or by_code.get(getattr(node, "custom_code", None))

    def _instruction(self, node: Node) -> Instruction:
        if type(node) in CONTROL:
            return Instruction(node, CONTROL[type(node)], is_control=True)
        if kernel := self._kernel(node):
            rounds = self._rounds_inputs and is_hybrid(node)
            return Instruction(node, with_rounded_input(kernel) if rounds else kernel)
        if self._borrowed.has(node):
            return Instruction(node, self._borrowed.run, is_control=True)
        raise NoKernel(f"there is no kernel for {node}")

    def _prepare(self, graph: Graph) -> _Program:
        with self._preparing:
            program = self._programs.pop(graph, None)
            if program is None or program.fingerprint != _fingerprint(graph):
                program = _Program(graph, list(map(self._instruction, graph)))
            self._programs[graph] = program
            self._forget_old_models()
        return program

    def _forget_old_models(self) -> None:
        """A search tries many models, and a program holds its model's weights."""
        latest_first = dict.fromkeys(graph.module for graph in reversed(self._programs))
        kept = list(latest_first)[:_KEPT_MODELS]
        self._programs = {key: each for key, each in self._programs.items() if key.module in kept}


def _fingerprint(graph: Graph) -> list[object]:
    """All that a prepared graph relies on. Unchanged parts compare quickly, by identity."""
    parts: list[object] = [*graph.inputs, graph.outputs]
    for node in graph.nodes:
        parts += node, node.options
        for value in (*node.operands, *node.results):
            parts += (value, value.dtype, value.qparam) if value else (None,)
    return parts


class _Program:
    """A graph's instructions, each with the values that are of no use after it."""

    def __init__(self, graph: Graph, instructions: list[Instruction]) -> None:
        self.graph, self.fingerprint = graph, _fingerprint(graph)
        self.is_heavy = has_heavy_weights(graph)
        last_use = {
            value: each for each in instructions for value in each.node.values if value.producer
        }
        self.schedule: dict[Instruction, list[Value]] = {each: [] for each in instructions}
        for value in last_use.keys() - set(graph.outputs):
            self.schedule[last_use[value]].append(value)

    def walk(
        self,
        samples: Sequence[Sequence[Array]],
        stacks: dict[Value, Array],
        session: Session,
        observe: Observer | None,
    ) -> Iterator[Instruction]:
        """Fills `stacks` as it goes, and pauses before each instruction."""

        def keep(values: Sequence[Value], computed: Iterable[Array]) -> None:
            for value, array in zip(values, computed, strict=True):
                stacks[value] = array
                if observe:
                    observe(value, array)

        inputs = self.graph.inputs
        if len(samples[0]) != len(inputs):
            raise CircleError(f"the model has {len(inputs)} inputs, not {len(samples[0])}")
        arrays = (map(_as_input, inputs, sample) for sample in samples)
        keep(inputs, map(stack, zip(*arrays, strict=True)))
        for instruction, spent in self.schedule.items():
            yield instruction
            keep(instruction.node.results, instruction.run(stacks, len(samples), session))
            if self.is_heavy:
                instruction.release_constants()
            for value in spent:
                del stacks[value]


def _as_input(value: Value, given: Array) -> Array:
    if value.dtype.is_opaque:
        return given
    if value.is_variable:
        return np.array(given, value.dtype.numpy)
    return read_only(np.asarray(given, value.dtype.numpy).view())
