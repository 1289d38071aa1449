"""The types of a graph's inputs and outputs."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence

from circle_core import DType, Graph, Module, QParam, UsageError, Value, ops, unknown
from circle_quantization.api import (
    Encoding,
    Stage,
    convert_input,
    encoded,
    insert_conversion,
    range_of,
)

from .special import QuantizeSpecialActivation


class SetInterfaceTypes(Stage):
    """Converts inputs and outputs to `--input-type` and `--output-type`. Their names stay.

    Unless a type is given, what a custom operator gives stays as it is, as a detector's boxes do.
    A subgraph that an operator calls gets a float interface, like the operator itself, until
    `quantize_state` makes both integer.
    """

    name = "set_interface_types"
    also_known_as = "QuantizeWithMinMaxPass::set_input_type, set_output_type"
    needs = ("fixed parameters", "tied parameters", "integer weights")
    provides = ("interface types",)
    needs_quantized = True

    def run_module(self, module: Module) -> bool:
        entries = set(module.entry_graphs)
        selection, changed = self.recipe.selection, False
        for index, graph in enumerate(module.graphs):
            inputs = self.type_names(selection.input_types, index)
            outputs = self.type_names(selection.output_types, index)
            if graph not in entries:
                inputs = outputs = ["float32"]
            for value, encoding in self.conversions("--input-type", inputs, graph.inputs):
                changed |= self.convert_input(graph, value, encoding)
            for value, encoding in self.conversions("--output-type", outputs, graph.outputs):
                if selection.output_types or not isinstance(value.producer, ops.Custom):
                    changed |= self.convert_output(graph, value, encoding)
        return changed

    def type_names(self, given: list[str], graph_index: int) -> list[str]:
        """One name for all tensors, or one for each. A list is meant for the main graph."""
        applies = len(given) == 1 or (given and graph_index == 0)
        return given if applies else [str(self.recipe.scheme.dtype)]

    def conversions(
        self, flag: str, names: list[str], values: Sequence[Value]
    ) -> Iterable[tuple[Value, Encoding | None]]:
        """For each of `values` that is to have another type, its encoding; None for float32."""
        if len(names) not in (1, len(values)):
            raise UsageError(f"{flag} lists {len(names)} types for {len(values)} tensors")
        encodings = {}
        for value, name in zip(values, itertools.cycle(names)):
            if name == str(value.dtype):
                continue
            if value.dtype is DType.FLOAT32 or (value.is_quantized and range_of(value)):
                encodings[value] = self.encoding_named(name, flag)
            elif len(names) > 1:
                raise UsageError(f"{flag} cannot make the {value.dtype} {value.name!r} {name}")
        return encodings.items()

    def encoding_named(self, name: str, flag: str) -> Encoding | None:
        own = self.recipe.scheme
        dtypes = {
            str(each.dtype): each.dtype
            for each in self.recipe.selection.schemes
            if each.activations and (each.family == own.family or each.dtype.bits == own.dtype.bits)
        }
        if name == "float32":
            return None
        if name not in dtypes:
            raise unknown(f"value of {flag}", name, [*dtypes, "float32"])
        scheme = self.recipe.scheme_for_type(dtypes[name])
        return scheme.activations if scheme else None

    def convert_input(self, graph: Graph, inner: Value, encoding: Encoding | None) -> bool:
        is_exact = inner in self.recipe.exact_inputs
        if is_exact and self.recipe.selection.input_types:
            self.context.warn(f"the input {inner.name!r} stays float32, as it holds indices")
        if is_exact or not range_of(inner):
            return False
        convert_input(graph, inner, *self.type_for(inner, encoding))
        return True

    def convert_output(self, graph: Graph, inner: Value, encoding: Encoding | None) -> bool:
        dtype, qparam = self.type_for(inner, encoding)
        node = inner.producer
        if encoding and inner.is_constant:
            outer = encoded(inner, encoding, self.recipe.own_grid(inner, encoding))
        elif encoding and not qparam:
            return False
        elif (
            isinstance(node, ops.Quantize)
            and node.input in graph.inputs
            and node.input.dtype is dtype
        ):
            outer = node.input  # an input that is passed through
        else:
            outer = insert_conversion(graph, inner, dtype, qparam, before=None)
            assert outer.producer is not None
            QuantizeSpecialActivation(self.recipe).visit(outer.producer)
            if inner not in graph.inputs:
                outer.name, inner.name = inner.name, f"{inner.name}_{inner.dtype}"
        graph.outputs = [outer if value is inner else value for value in graph.outputs]
        graph.remove_dead_nodes(filter(None, [node]))
        return True

    def type_for(self, value: Value, encoding: Encoding | None) -> tuple[DType, QParam | None]:
        if encoding is None:
            return DType.FLOAT32, None
        return encoding.dtype, self.recipe.own_qparam(value, encoding)
