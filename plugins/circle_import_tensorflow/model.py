"""From a frozen graph to a module."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from circle_core import Context, Module
from circle_importing.api import Converter, files, translate

from .branches import without_control_flow
from .interface import GraphPorts, tensor_names
from .reading import as_operations, read_graph
from .settings import Settings


def translate_model(path: Path, context: Context) -> Module:
    settings = context.settings(Settings)
    inputs = tensor_names(settings.input_arrays, "--input-arrays")
    outputs = tensor_names(settings.output_arrays, "--output-arrays")
    graph = read_graph(path)
    ports = GraphPorts(as_operations(graph.node, outputs), graph.versions.producer)
    if not outputs:
        outputs = ports.unread()
        context.note(f"outputs    {', '.join(outputs)}; --output-arrays chooses others")
    source = ports.with_placeholders(without_control_flow(ports.graph_between(inputs, outputs)))
    converters: dict[Any, Converter] = dict(context.table("circle_tensorflow_converters"))
    return translate(
        context,
        lambda operation: converters.get(operation.kind),
        source,
        files.graph_inputs(context, [ports.declared(name) for name in source.inputs]),
        [ports.narrow_type(name) for name in outputs],
    )
