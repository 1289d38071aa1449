"""A `--reference` may be the file from before optimisation, whose layers the model has fused."""

from __future__ import annotations

from circle_core import DType, Graph, Module, Pipeline

from .reference import Reference
from .settings import Settings
from .sources import activations_of, counterparts


def aligned_with(reference: Reference, module: Module) -> Reference:
    """The reference or its optimised form: whichever has more of its layers in the model."""
    context, graph = reference.context, module.graphs[reference.draw.graph]
    if context.settings(Settings).reference and _unpaired(reference.graph, graph):
        optimised = reference.module.copy()
        Pipeline(target=context.target.name).run(optimised, registry=context.registry)
        rivals = reference, Reference(context, optimised)
        reference = min(rivals, key=lambda each: _unpaired(each.graph, graph))
    if missing := _unpaired(reference.graph, graph):
        context.warn(
            f"the report leaves out {missing} of the float layers: the model lacks their names"
        )
    return reference


def _unpaired(reference: Graph, quantized: Graph) -> int:
    """How many float activations have no counterpart."""
    floats = sum(value.dtype is DType.FLOAT32 for value in activations_of(reference))
    return floats - len(counterparts(reference, quantized))
