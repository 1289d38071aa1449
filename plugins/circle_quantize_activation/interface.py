"""The types of a graph's inputs and outputs."""

from __future__ import annotations

from collections.abc import Sequence

from circle_core import DType, Graph, Module, UsageError, Value, unknown
from circle_quantization.api import Encoding, Stage, encoded, insert_conversion, is_real, range_of

from .special import QuantizeSpecialActivation


class SetInterfaceTypes(Stage):
    """Converts inputs and outputs to `--input-type` and `--output-type`. Their names stay.

    A subgraph that an operator calls keeps a float interface, like the operator itself.
    """

    name = "set_interface_types"
    also_known_as = "QuantizeWithMinMaxPass::set_input_type, set_output_type"
    after = ("quantize_special_activations", "propagate_qparam", "quantize_biases")
    needs_quantized = True

    def run_module(self, module: Module) -> bool:
        called = {index for graph in module.graphs for node in graph for index in node.callees()}
        changed = False
        for index, graph in enumerate(module.graphs):
            for option, values, convert in (
                ("input_type", graph.inputs, self.convert_input),
                ("output_type", graph.outputs, self.convert_output),
            ):
                names = ["float32"] if index in called else self.type_names(option, index == 0)
                for value, encoding in self.encodings(option, names, values).items():
                    if value.dtype is not (encoding.dtype if encoding else DType.FLOAT32):
                        changed |= convert(graph, value, encoding)
        return changed

    def type_names(self, option: str, is_main: bool) -> list[str]:
        given = self.context.options[option] or []
        names = given.split(",") if isinstance(given, str) else given
        names = [str(name).strip().lower() for name in names]
        return names if len(names) == 1 or (names and is_main) else [str(self.recipe.scheme.dtype)]

    def encodings(
        self, option: str, names: list[str], values: Sequence[Value]
    ) -> dict[Value, Encoding | None]:
        """For each of `values` that is ours to convert, what it is to be; None for float32."""
        flag = "--" + option.replace("_", "-")
        if len(names) not in (1, len(values)):
            raise UsageError(f"{flag} lists {len(names)} types for {len(values)} tensors")
        encodings = {}
        for value, name in zip(values, names * len(values), strict=False):
            if is_real(value) and (value.dtype is DType.FLOAT32 or range_of(value)):
                encodings[value] = self.encoding_named(name, flag)
            elif len(names) > 1 and name != str(value.dtype):
                raise UsageError(f"{flag} cannot make the {value.dtype} {value.name!r} {name}")
        return encodings

    def encoding_named(self, name: str, flag: str) -> Encoding | None:
        dtypes = {str(each.dtype): each.dtype for each in self.recipe.schemes if each.activations}
        if name == "float32":
            return None
        if name not in dtypes:
            raise unknown(f"value of {flag}", name, [*dtypes, "float32"])
        scheme = self.recipe.scheme_for_type(dtypes[name])
        return scheme.activations if scheme else None

    def convert_input(self, graph: Graph, inner: Value, encoding: Encoding | None) -> bool:
        if not (recorded := range_of(inner)):
            return False
        outer = inner.copy()
        outer.dtype = encoding.dtype if encoding else DType.FLOAT32
        outer.qparam = encoding.fit(*recorded) if encoding else None
        graph.inputs[graph.inputs.index(inner)] = outer
        if inner.users:
            first = next(iter(graph), None)
            graph.replace_uses(
                inner, insert_conversion(graph, outer, inner.dtype, inner.qparam, before=first)
            )
        return True

    def convert_output(self, graph: Graph, inner: Value, encoding: Encoding | None) -> bool:
        if encoding and inner.is_constant:
            outer = encoded(inner, encoding, self.recipe.own_grid(inner, encoding))
        elif not encoding:
            outer = insert_conversion(graph, inner, DType.FLOAT32, None, before=None)
        elif recorded := range_of(inner):
            outer = insert_conversion(
                graph, inner, encoding.dtype, encoding.fit(*recorded), before=None
            )
        else:
            return False
        if outer.producer:
            QuantizeSpecialActivation(self.recipe).visit(outer.producer)
            if inner not in graph.inputs:
                outer.name, inner.name = inner.name, f"{inner.name}_{inner.dtype}"
        graph.outputs = [outer if value is inner else value for value in graph.outputs]
        return True
