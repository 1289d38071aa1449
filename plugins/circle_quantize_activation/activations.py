"""Ranges become parameters, and operators of different types get conversions between them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from circle_core import (
    CircleError,
    DType,
    Graph,
    ModelError,
    Module,
    Node,
    QParam,
    Value,
    first_few,
    ops,
)
from circle_quantization.api import (
    Encoding,
    Scheme,
    Stage,
    Tie,
    insert_conversion,
    is_float_activation,
    range_of,
    span_of,
)

from .expected import expected_qparams


class QuantizeActivations(Stage):
    """Gives each activation its producer's type, and the parameters that cover its range.

    An operator that has no quantized form stays float, between a Dequantize and a Quantize.
    """

    name = "quantize_activations"
    also_known_as = "QuantizeActivation, InsertQuantizeOp"
    after = ("narrow_masks", "widen_vanishing_ranges")
    needs = ("ranges", "trained ranges", "shared ranges", "wider operators")
    provides = ("integer activations",)

    def run_module(self, module: Module) -> bool:
        self.require_ranges(module)
        self.left_float: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        self.quantized: set[Value] = set()
        for graph in module.graphs:
            if self.recipe.selection.leaves_float(graph):
                for value in filter(is_float_activation, graph.values()):
                    value.qparam = None
            self.quantize_graph(graph)
        self.recipe.settle()
        self.report_float_operators()
        return bool(self.quantized)

    def quantize_graph(self, graph: Graph) -> None:
        for value in graph.values():
            if value.qparam and value.is_quantized:  # from here on, a range marks what we quantized
                value.qparam = value.qparam.replace(min=(), max=())
        inputs = (value for value in graph.inputs if value not in self.recipe.exact_inputs)
        self.quantize(inputs, self.recipe.scheme.activations)
        shared: dict[tuple[Value, DType], Value] = {}
        for node in graph:
            scheme = self.choose_scheme(node)
            self.recipe.assign(node, scheme)
            encoding = scheme.activations if scheme else None
            # An operator of another type than the model's has its inputs to itself, so that
            # it may change their parameters.
            is_special = encoding and encoding != self.recipe.scheme.activations
            self.convert_operands(graph, node, encoding, {} if is_special else shared)
            self.quantize(node.results, encoding)
            if encoding and isinstance(node, ops.Cast):
                node.complete()
            elif isinstance(node, ops.Add | ops.Sub) and node.result.dtype is DType.INT16:
                node.pot_scale_int16 = False  # or the kernel may take the scales for shifts

    def quantize(self, values: Iterable[Value], encoding: Encoding | None) -> None:
        for value in filter(is_float_activation, values):
            if encoding and (qparam := self.recipe.own_qparam(value, encoding)):
                value.dtype, value.qparam = encoding.dtype, qparam
                self.quantized.add(value)

    def require_ranges(self, module: Module) -> None:
        name = self.recipe.scheme.name
        values = [value for graph in module.graphs for value in graph.values()]
        activations = list(filter(is_float_activation, values))
        if activations and not any(map(range_of, activations)):
            raise CircleError(
                f"--quantize {name} needs the range of each activation: give samples with --data FILE"
            )
        if not activations and any(value.is_quantized for value in values):
            raise ModelError("the model is quantized already")
        graphs = {signature.key: module.graphs[signature.graph] for signature in module.signatures}
        if keys := [key for key, graph in graphs.items() if self.lacks_samples(graph)]:
            raise CircleError(
                f"--quantize {name} has no samples for the signature {' and '.join(keys)}: "
                f"add them with --data {keys[0]}=FILE, "
                f"or leave that float with --float-signatures {','.join(keys)}"
            )

    def lacks_samples(self, graph: Graph) -> bool:
        if any(map(range_of, filter(is_float_activation, graph.values()))):
            return False
        chosen = (node for node in graph if any(map(is_float_activation, node.values)))
        return any(scheme and scheme.activations for scheme in map(self.recipe.scheme_of, chosen))

    def choose_scheme(self, node: Node) -> Scheme | None:
        is_conversion = isinstance(node, ops.Quantize | ops.Dequantize)
        is_settled = is_conversion or self.recipe.is_left_alone(node)
        if is_settled or not any(map(self.was_float, node.values)):
            return None
        scheme, asked = self.recipe.scheme_of(node), self.recipe.selection.for_node(node)
        reason = None
        if scheme is None and asked:
            reason = self.recipe.obstacle(node, asked)
        elif scheme and scheme.activations:
            self.borrow_ranges(node)
            if not all(map(range_of, filter(is_float_activation, node.values))):
                scheme, reason = None, "no range"
            elif not self.kernel_takes_scales(node, scheme):
                reason = f"a range beyond the {scheme.name} kernel"
                scheme = None
            elif reason := self.recipe.objection(
                node, scheme, expected_qparams(node, scheme, self.recipe)
            ):
                scheme = None
        if reason:
            named = node.result if node.results else node.values[-1]
            self.left_float[node.kind, reason].append(named.name)
        return scheme

    def kernel_takes_scales(self, node: Node, scheme: Scheme) -> bool:
        encoding = scheme.activations
        for operator, (least, greatest) in scheme.input_scales.items():
            if encoding and isinstance(node, operator):
                spans = (
                    span_of(value, self.recipe) for value in self.recipe.data_of(node).values()
                )
                return least <= max(encoding.fit(*span).scale[0] for span in spans) < greatest
        return True

    def was_float(self, value: Value) -> bool:
        return value.dtype is DType.FLOAT32 or value in self.quantized

    def borrow_ranges(self, node: Node) -> None:
        """A result that only holds its operands' elements can do without a range of its own."""
        if self.recipe.tie_of(node) is not Tie.NONE:
            lenders = [value for value in self.recipe.data_of(node).values() if range_of(value)]
            for result in filter(is_float_activation, node.results):
                if lenders and not range_of(result):
                    ends = [end for value in lenders for end in range_of(value) or ()]
                    result.qparam = QParam(min=min(ends), max=max(ends))

    def convert_operands(
        self,
        graph: Graph,
        node: Node,
        encoding: Encoding | None,
        converted: dict[tuple[Value, DType], Value],
    ) -> None:
        dtype = encoding.dtype if encoding else DType.FLOAT32
        for index, value in enumerate(node.operands):
            if not value or value.is_stored or value.is_variable:
                continue
            if value.dtype is dtype or not self.was_float(value):
                continue
            if (value, dtype) not in converted:
                qparam = self.recipe.own_qparam(value, encoding) if encoding else None
                converted[value, dtype] = insert_conversion(
                    graph, value, dtype, qparam, before=node
                )
            node.set_operand(index, converted[value, dtype])

    def report_float_operators(self) -> None:
        facts = []
        for (kind, reason), names in self.left_float.items():
            facts += [{"operator": kind, "name": name, "reason": reason} for name in names]
            listed = first_few(list(map(repr, names)))
            self.context.note(f"{kind} stays float ({reason}): {listed}")
        self.context.report.facts["float_operators"] = facts
