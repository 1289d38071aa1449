"""From a frozen graph to a module."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from circle_core import Context, Module
from circle_importing.api import Converter, files, translate

from .branches import without_control_flow
from .interface import Interface, tensor_names
from .reading import as_operations, read_graph
from .settings import Settings


def translate_model(path: Path, context: Context) -> Module:
    settings = context.settings(Settings)
    inputs = tensor_names(settings.input_arrays, "--input-arrays")
    outputs = tensor_names(settings.output_arrays, "--output-arrays")
    graph = read_graph(path)
    interface = Interface(as_operations(graph.node, outputs), graph.versions.producer)
    if not outputs:
        outputs = interface.unread()
        context.note(f"outputs    {', '.join(outputs)}; --output-arrays chooses others")
    region = interface.with_placeholders(without_control_flow(interface.region(inputs, outputs)))
    converters: dict[Any, Converter] = dict(context.table("circle_tensorflow_converters"))
    return translate(
        context,
        lambda operation: converters.get(operation.kind),
        region,
        files.graph_inputs(context, [interface.declared(name) for name in region.inputs]),
        [interface.narrow_type(name) for name in outputs],
    )
