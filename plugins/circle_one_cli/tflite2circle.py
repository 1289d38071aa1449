"""The command `tflite2circle`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence

from circle_core import ModelError, Module, load

from .arguments import Parser
from .models import require_valid, write_circle
from .program import always_255, run_program


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser("tflite2circle", "Converts a TFLite model to Circle.")
    parser.add_argument("tflite", help="the model to read")
    parser.add_argument("circle", help="the model to write")
    return run_program(parser, _convert, argv, exit_status=always_255)


def _convert(arguments: Namespace) -> None:
    module = load(arguments.tflite)
    if module.format != ".tflite":
        raise ModelError(f"{arguments.tflite}: not a TFLite model but Circle already")
    require_valid(module, arguments.tflite)
    _sort_by_alias(module)
    write_circle(arguments, module, arguments.circle)


def _sort_by_alias(module: Module) -> None:
    """Orders inputs and outputs as ONE does, since its users feed and read them by position."""
    # Operands bind to a callee by position, so its order must stay.
    entries = set(module.entry_graphs)
    leading = {signature.graph: signature for signature in reversed(module.signatures)}
    for index, graph in enumerate(module.graphs):
        if index not in leading or graph not in entries:
            continue
        inputs = _alias_order(leading[index].inputs, len(graph.inputs))
        outputs = _alias_order(leading[index].outputs, len(graph.outputs))
        if inputs != sorted(inputs) or outputs != sorted(outputs):
            graph.inputs = [graph.inputs[position] for position in inputs]
            graph.outputs = [graph.outputs[position] for position in outputs]
            module.signatures = [
                each._replace(
                    inputs=_moved(each.inputs, inputs), outputs=_moved(each.outputs, outputs)
                )
                if each.graph == index
                else each
                for each in module.signatures
            ]


def _alias_order(aliases: dict[str, int], count: int) -> list[int]:
    """The positions, bytewise by alias; those without an alias go last."""
    names = sorted(aliases, key=lambda alias: alias.encode(errors="surrogateescape"))
    return list(dict.fromkeys([*(aliases[name] for name in names), *range(count)]))


def _moved(aliases: dict[str, int], order: list[int]) -> dict[str, int]:
    return {alias: order.index(position) for alias, position in aliases.items()}
