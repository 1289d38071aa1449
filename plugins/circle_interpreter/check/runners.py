"""An entry point of some version of a model, ready to run on the interpreter or on a runtime."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from circle_core import Array, Context, DType, Graph, ModelError, Module, Node, Signature, Value

from ..control import State
from ..execution import Interpreter
from ..reals import from_real, to_real
from ..runtimes import RuntimeFailure, RuntimeProcess


class Entry(NamedTuple):
    """An entry point: a graph, and its signature's key if the model has several."""

    key: str
    graph: int

    @property
    def qualifier(self) -> str:
        """What follows "the results" in a message."""
        return f" of {self.key}" if self.key else ""


def entry_points(module: Module) -> list[Entry]:
    others = {each.graph: Entry(each.key, each.graph) for each in module.signatures if each.graph}
    main_keys = (each.key for each in module.signatures if others and not each.graph)
    return [Entry(next(main_keys, ""), 0), *others.values()]


class Version:
    """The model at some point of the run.

    Attributes:
        changes: How many of the run's changes it has.
    """

    def __init__(self, module: Module, changes: int) -> None:
        self.module, self.changes = module, changes
        self._signatures = {each.key: each for each in module.signatures}

    @cached_property
    def has_state(self) -> bool:
        return any(value.is_variable or value.dtype is DType.RESOURCE for value in self._values())

    @cached_property
    def is_quantized(self) -> bool:
        return any(value.is_quantized for value in self._values())

    def signature(self, entry: Entry) -> Signature | None:
        """None for the main graph. Passes may renumber the others, so the key finds them."""
        if not entry.graph:
            return None
        if entry.key not in self._signatures:
            raise ModelError(f"it has lost the signature {entry.key!r}")
        return self._signatures[entry.key]

    def graph(self, entry: Entry) -> Graph:
        signature = self.signature(entry)
        return self.module.graphs[signature.graph if signature else 0]

    def _values(self) -> Iterator[Value]:
        return (value for graph in self.module.graphs for value in graph.values())


class Runner(Protocol):
    graph: Graph

    def run(self, sample: Sequence[Array]) -> list[Array]:
        """From real numbers to real numbers. Variables go on from the run before."""

    def reset(self) -> None:
        """Begins a new stream of samples."""


class OnInterpreter:
    """Operators without a kernel are cut out of a private copy of the graph.

    The results of such an operator are further inputs, and its computed operands further outputs.
    So all that surrounds it can still be compared.

    Attributes:
        cut: The operators without a kernel.
        own_inputs: How many of the graph's inputs are the model's.
    """

    def __init__(
        self, context: Context, version: Version, entry: Entry, *, like_target: bool = False
    ) -> None:
        self._module, self.graph = version.module, version.graph(entry).copy()
        self.graph.module = version.module
        self.own_inputs = len(self.graph.inputs)
        self.cut: list[Node] = []
        self._interpreter, self._state = Interpreter(context, like_target=like_target), State()
        for node in self.graph:
            if lacking := self._without_kernel(node):
                self.cut.append(lacking)
                self._cut_out(node)

    def run(self, sample: Sequence[Array]) -> list[Array]:
        return self._interpreter.run_real(self.graph, sample, state=self._state)

    def reset(self) -> None:
        self._state = State()

    def _without_kernel(self, node: Node) -> Node | None:
        """The node, or one in the subgraphs that it runs."""
        inner = (each for graph in self._module.called_by([node]) for each in graph)
        return next((each for each in (node, *inner) if not self._interpreter.can_run(each)), None)

    def _cut_out(self, node: Node) -> None:
        graph = self.graph
        for result in node.results:
            graph.inputs.append(result.copy())
            graph.replace_uses(result, graph.inputs[-1])
        graph.outputs += tuple(value for value in node.operands if value and value.producer)
        graph.erase(node)


class OnRuntime:
    """The file at `path`, whose inputs and outputs are those of `version`."""

    def __init__(self, process: RuntimeProcess, path: Path, version: Version, entry: Entry) -> None:
        self.graph, self._signature = version.graph(entry), version.signature(entry)
        self._process, self._path, self._has_state = process, path, version.has_state

    def run(self, sample: Sequence[Array]) -> list[Array]:
        outputs = self.run_elements(list(map(from_real, self.graph.inputs, sample)))
        return list(map(to_real, self.graph.outputs, outputs))

    def run_elements(self, inputs: Sequence[Array]) -> list[Array]:
        if (signature := self._signature) is None:
            found = dict(enumerate(self._process.run(self._path, inputs)))
        else:
            named = {name: inputs[position] for name, position in signature.inputs.items()}
            outputs = self._process.run_signature(self._path, signature.key, named)
            found = {signature.outputs[name]: array for name, array in outputs.items()}
        if len(found) != len(self.graph.outputs):
            raise RuntimeFailure(f"it gave {len(found)} outputs, not {len(self.graph.outputs)}")
        return [found[position] for position in range(len(found))]

    def reset(self) -> None:
        if self._has_state:
            self._process.reset(self._path)
