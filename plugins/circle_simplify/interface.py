"""Changes to what a model takes and gives."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from circle_core import Graph, Module, Node, Pass, UsageError, Value, unknown
from circle_inference.api import resize_inputs, single_batches


class DynamicBatchToSingleBatch(Pass):
    """An input whose first dimension is unknown gets a batch of 1."""

    name = "dynamic_batch_to_single_batch"
    lossy = changes_interface = True

    def run_module(self, module: Module) -> bool:
        return resize_inputs(self.context, module, single_batches(module))


class Cut(Pass):
    """Cuts the main graph at the tensors that the option of the pass's own name lists."""

    lossy = changes_interface = True

    def run_module(self, module: Module) -> bool:
        graph = module.main
        inputs, outputs = tuple(graph.inputs), graph.outputs
        self.cut(graph, self.listed_values(graph))
        module.signatures = [
            signature._replace(
                inputs=_aliases(signature.inputs, inputs, graph.inputs),
                outputs=_aliases(signature.outputs, outputs, graph.outputs),
            )
            if signature.graph == 0
            else signature
            for signature in module.signatures
        ]
        return (inputs, outputs) != (tuple(graph.inputs), graph.outputs)

    def cut(self, graph: Graph, values: list[Value]) -> None:
        raise NotImplementedError

    def listed_values(self, graph: Graph) -> list[Value]:
        from .settings import Settings

        values = graph.values()
        bearers = Counter(value.name for value in values if value.name)
        names = getattr(self.context.settings(Settings), self.name.rpartition(":")[2]) or ()
        if isinstance(names, str):  # a name may have commas of its own
            names = [names] if names in bearers else [name.strip() for name in names.split(",")]
        if not names:
            raise UsageError(f"{self.name} needs the names of tensors, in the option of that name")
        for name, mentions in Counter(names).items():
            if name not in bearers:
                raise unknown("tensor", name, bearers)
            if bearers[name] > 1:
                raise UsageError(f"{self.name}: {bearers[name]} tensors are called {name!r}")
            if mentions > 1:
                raise UsageError(f"{self.name} lists {name!r} more than once")
        by_name = {value.name: value for value in values}
        return [by_name[name] for name in names]


class ChangeOutputs(Cut):
    """The tensors that `--change-outputs` names become the outputs. The inputs all stay."""

    name = "change_outputs"

    def cut(self, graph: Graph, values: list[Value]) -> None:
        formerly_read = set(filter(_is_read, graph))
        graph.outputs = values
        _remove_severed(graph, formerly_read)


class ChangeInputs(Cut):
    """The tensors that `--change-inputs` names become the inputs.

    Former inputs that the outputs still depend on follow them, with a warning.
    """

    name = "change_inputs"
    after = ("change_outputs",)

    def cut(self, graph: Graph, values: list[Value]) -> None:
        formerly_read = set(filter(_is_read, graph))
        fed = [value if value in graph.inputs else _detached(graph, value) for value in values]
        _remove_severed(graph, formerly_read)
        needed = [value for value in graph.inputs if value.users and value not in fed]
        for value in needed:
            self.context.warn(f"{value.name!r} stays an input, since the outputs depend on it")
        graph.inputs = fed + needed


def _detached(graph: Graph, value: Value) -> Value:
    """A value without a producer, which takes over the name and the users of `value`."""
    if value.is_variable:
        raise UsageError(f"{value.name!r} is a variable, and cannot become an input")
    fed = Value(
        value.dtype, value.shape if value.has_rank else None, value.name, qparam=value.qparam
    )
    value.name = graph.fresh_name(value.name)  # its producer may stay, for another result
    graph.replace_uses(value, fed)
    return fed


def _is_read(node: Node) -> bool:
    return any(result.users for result in node.results)


def _remove_severed(graph: Graph, formerly_read: set[Node]) -> None:
    """Removes what has lost its readers, even a custom operator, which might have side effects."""
    for node in reversed(graph):
        if not _is_read(node) and (node in formerly_read or not graph.has_effects(node)):
            graph.erase(node)


def _aliases(aliases: dict[str, int], old: Sequence[Value], new: Sequence[Value]) -> dict[str, int]:
    """A signature's names for `new`: a tensor keeps the one that it had, or else has its own."""
    positions = {value.name: position for position, value in enumerate(new)}
    if [value.name for value in old] == [value.name for value in new]:
        return aliases
    kept = {
        alias: positions[old[position].name]
        for alias, position in aliases.items()
        if old[position].name in positions
    }
    for alias, position in positions.items():
        if position not in kept.values():
            while alias in kept:
                alias += "_"
            kept[alias] = position
    return kept


PASSES: list[type[Pass]] = [DynamicBatchToSingleBatch, ChangeOutputs, ChangeInputs]
