"""Gives all sides of a piece of state one range, and later one encoding."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from circle_core import Context, DType, Graph, Module, QParam, Value, first_few, ops
from circle_quantization.api import (
    Encoding,
    Scheme,
    Stage,
    convert_after,
    convert_input,
    dequantized,
    insert_conversion,
    quantized_like,
    range_of,
    span_of,
)

from .pairs import external_slots
from .settings import Settings
from .slots import Reader, Slot, Writer, internal_slots

Range = tuple[float, float]

_LARGEST_STATE = 1e30
"""A running maximum starts from minus infinity or the like, which no grid can hold."""
_SLACK = 1.5 / 255
"""A step and a half of 8 bits: a zero point is rounded, and a Tanh's grid ends short of 1."""


def _shared_ranges(context: Context) -> dict[Slot, Range]:
    """What the first stage leaves for the second."""
    return {}


class ShareStateRanges(Stage):
    """Gives all tensors that hold one piece of state the range that covers them all.

    State is a resource variable, what a While carries or an If passes, or an output that the
    application feeds back to an input, as with a KV cache.
    """

    name = "share_state_ranges"
    needs = ("ranges", "trained ranges", "exact indices")
    provides = ("shared ranges",)

    def run_module(self, module: Module) -> bool:
        named = self.context.settings(Settings).state_pairs
        if self.recipe.scheme.integer_state:
            slots = [*internal_slots(module), *external_slots(module, named)]
        else:
            slots = external_slots(module, named or {})
        shared = self.context.state(_shared_ranges)
        shared.clear()
        for slot in slots:
            is_exact = any(port.value in self.recipe.exact_inputs for port in slot.readers)
            if is_exact or (covering := _covering_range(slot)) is None:
                for carrier in slot.carriers:
                    self.recipe.keep_float(carrier, "computes indices" if is_exact else "no range")
                continue
            shared[slot] = low, high = self.as_written(slot, covering)
            for value in (port.value for port in slot.ports if not port.value.is_stored):
                value.qparam = QParam(min=low, max=high)
            for carrier in slot.carriers:
                self.recipe.assign(carrier, None)
        return bool(shared)

    def as_written(self, slot: Slot, covering: Range) -> Range:
        """The grid that a writer has anyway, as a Tanh does, spares the readers a conversion."""
        computed = (writer.value for writer in slot.writers if not writer.value.is_stored)
        for value in computed:
            span = span_of(value, self.recipe)
            if span != range_of(value) and _covers(span, covering):
                return span
        return covering


def _covers(span: Range, needed: Range) -> bool:
    slack = _SLACK * (span[1] - span[0])
    return span[0] - slack <= needed[0] and needed[1] <= span[1] + slack


def _covering_range(slot: Slot) -> Range | None:
    """None unless all sides are float, and calibration has seen them."""
    ends: list[float] = []
    for value in (port.value for port in slot.ports):
        if value.dtype is not DType.FLOAT32:
            return None
        if value.is_constant:
            ends += value.scan(lambda data: [data.min(initial=0), data.max(initial=0)])
        elif recorded := range_of(value):
            ends += recorded
        else:
            return None
    is_finite = all(abs(end) < _LARGEST_STATE for end in ends)
    return (float(min(ends)), float(max(ends))) if ends and is_finite else None


class _Encoded(NamedTuple):
    """A scheme's type, with parameters."""

    scheme: Scheme
    qparam: QParam

    @property
    def encoding(self) -> Encoding:
        assert self.scheme.activations is not None
        return self.scheme.activations

    def describes(self, value: Value) -> bool:
        return value.dtype is self.scheme.dtype and value.grid == self.qparam.grid

    @property
    def span(self) -> Range:
        grid = self.encoding.grid_of(self.qparam)
        return float(grid.low), float(grid.high)


class QuantizeState(Stage):
    """Makes state integer where the operators around it are, with equal parameters on all sides."""

    name = "quantize_state"
    needs = ("interface types",)
    provides = ("integer state",)

    def run_module(self, module: Module) -> bool:
        waiting = {
            slot: covering
            for slot, covering in self.context.state(_shared_ranges).items()
            if not slot.is_external or self.has_integer_ends(slot)
        }
        converted: list[Slot] = []
        # A variable that only a loop reads has an integer neighbour once the loop's state is integer.
        while ready := [slot for slot in waiting if any(_integer_neighbours(slot))]:
            converted += [slot for slot in ready if self.convert(slot, waiting.pop(slot))]
        if converted:
            for graph in module.graphs:
                graph.remove_dead_nodes(node for node in graph if isinstance(node, ops.Dequantize))
        if pairs := [slot.title for slot in converted if slot.is_external]:
            self.context.note(f"state that is fed back has equal parameters: {first_few(pairs)}")
        return bool(converted)

    def convert(self, slot: Slot, covering: Range) -> bool:
        if (chosen := self.choose(slot, covering)) is None:
            return False
        for reader in slot.readers:
            _read_as(reader, chosen)
        for writer in slot.writers:
            _write_as(writer, chosen, keeps_name=slot.is_external)
        return True

    def has_integer_ends(self, slot: Slot) -> bool:
        """The user has chosen the types of inputs and outputs, so those stay."""
        dtypes = {port.value.dtype for port in slot.ports}
        if len(dtypes) > 1:
            self.context.warn(
                f"the state {slot.title} cannot be fed back as it is, since it is "
                f"{' and '.join(sorted(map(str, dtypes)))}: make --input-type and --output-type agree"
            )
        return len(dtypes) == 1 and DType.FLOAT32 not in dtypes

    def choose(self, slot: Slot, covering: Range) -> _Encoded | None:
        """A neighbour's encoding if one will do, as that spares a conversion."""
        offers = [
            _Encoded(scheme, value.qparam.replace(min=covering[0], max=covering[1]))
            for value in _integer_neighbours(slot)
            if value.qparam and (scheme := self.recipe.scheme_for_type(value.dtype))
        ]
        if not offers:
            return None
        widest = max(offers, key=lambda offer: offer.scheme.dtype.bits)
        fitted = widest._replace(qparam=widest.encoding.fit(*covering))
        chosen = next((offer for offer in offers if _covers(offer.span, covering)), fitted)
        for carrier in slot.carriers:
            if self.recipe.lacks_kernel(carrier, chosen.scheme):
                reason = f"no {chosen.scheme.name} kernel for {carrier.kind}"
                self.context.note(f"{slot.title} stays float ({reason})")
                return None
        return chosen


def _integer_neighbours(slot: Slot) -> Iterator[Value]:
    """The integers that are written, which can be kept exactly, and then those that are read."""
    for value in (port.value for port in reversed(slot.ports)):
        if value.is_quantized:
            yield value
        elif isinstance(value.producer, ops.Dequantize) and value.producer.input.is_quantized:
            yield value.producer.input
        else:
            yield from (user.result for user in value.users if isinstance(user, ops.Quantize))


def _read_as(reader: Reader, chosen: _Encoded) -> None:
    if chosen.describes(reader.value):
        return
    if isinstance(reader.owner, Graph):
        convert_input(reader.owner, reader.value, chosen.scheme.dtype, chosen.qparam)
    else:
        reals = reader.value
        integers = convert_after(reader.owner, reals, chosen.scheme.dtype, chosen.qparam)
        if not reals.is_output:  # reports find a layer by its name
            integers.name, reals.name = reals.name, f"{reals.name}_{reals.dtype}"


def _write_as(writer: Writer, chosen: _Encoded, *, keeps_name: bool) -> None:
    owner, given = writer.owner, writer.value
    graph, node = (owner, None) if isinstance(owner, Graph) else (owner.graph, owner)
    assert graph is not None
    if chosen.describes(given):
        return
    if given.is_constant:
        stored = quantized_like(dequantized(given), chosen.encoding, chosen.qparam)
    elif isinstance(given.producer, ops.Dequantize) and chosen.describes(given.producer.input):
        stored = given.producer.input
    else:
        stored = insert_conversion(graph, given, chosen.scheme.dtype, chosen.qparam, before=node)
        if keeps_name and given not in graph.inputs:
            stored.name, given.name = given.name, stored.name
    if node:
        node.set_operand(writer.position, stored)
    else:
        outputs = list(graph.outputs)
        outputs[writer.position] = stored
        graph.outputs = outputs
