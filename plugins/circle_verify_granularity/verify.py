"""The verifiers for channel-wise and layer-wise quantization."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import attrs

from circle_core import DType, Node, NodeVisitor, Value, ops, visits
from circle_quantization.api import Fault, Recipe, Verifier

_NARROW = (DType.INT4, DType.UINT4, DType.INT8, DType.UINT8, DType.INT16)
"""Types that are next to never used for plain integers."""


@attrs.frozen
class VerifyQuantizedNodeGranularity(NodeVisitor[Iterable[Fault]]):
    """Finds the faults in a node's results and operands. `create` gives one for a granularity."""

    recipe: Recipe

    @staticmethod
    def create(granularity: str, recipe: Recipe) -> VerifyQuantizedNodeGranularity:
        return {"channel": ChannelWise, "layer": LayerWise}[granularity](recipe)

    def weights(self, value: Value, axis: int) -> Iterable[Fault]:
        raise NotImplementedError

    @visits(ops.Cast)
    def cast(self, node: Node) -> Iterator[Fault]:
        """Either side may hold plain integers."""
        for value in node.values:
            if value.is_quantized:
                yield from _per_tensor(value)

    @visits(ops.MovesData)
    def move(self, node: Node) -> Iterable[Fault]:
        """Both sides may hold plain integers."""
        return self.default(node) if any(value.is_quantized for value in node.values) else ()

    @visits(ops.Dequantize, ops.EmbeddingLookup)
    def read(self, node: ops.Dequantize | ops.EmbeddingLookup) -> Iterable[Fault]:
        """A constant may have any granularity here."""
        return () if node.input.is_stored else self.default(node)

    def default(self, node: Node) -> Iterator[Fault]:
        rule, scheme = self.recipe.rule_of(node), self.recipe.scheme_of(node)
        if rule is None and not isinstance(node, ops.Quantize | ops.Dequantize):
            return
        axes: dict[Value, int] = {}
        if (layer := self.recipe.layer_of(node)) and layer.filter.is_stored:
            axes[layer.filter] = layer.axis
            if layer.bias and layer.bias.is_stored:
                axes[layer.bias] = layer.bias.rank - 1
        for vector in (getattr(node, name) for name in (rule.vectors if rule else ())):
            if vector and vector.is_stored and scheme and scheme.has_unit_scales(vector):
                axes[vector] = vector.rank - 1
        for value in node.values:
            if value.qparam and value.qparam.details:
                continue  # it has scales by block
            if value in axes and value.dtype.is_integer:
                yield from self.weights(value, axes[value])
            elif value.is_quantized or value.dtype in _NARROW:
                yield from _per_tensor(value)


class LayerWise(VerifyQuantizedNodeGranularity):
    def weights(self, value: Value, axis: int) -> Iterable[Fault]:
        return _per_tensor(value)


class ChannelWise(VerifyQuantizedNodeGranularity):
    def weights(self, value: Value, axis: int) -> Iterator[Fault]:
        qparam, channels = value.qparam, value.shape[axis] if value.rank else 1
        if not (
            qparam
            and len(qparam.scale) == len(qparam.zero_point) == channels
            and (qparam.axis == axis or channels == 1)
        ):
            yield Fault(value, _described(value), f"{channels} of each, along axis {axis}")


def _per_tensor(value: Value) -> Iterator[Fault]:
    if not (value.qparam and value.qparam.is_per_tensor):
        yield Fault(value, _described(value), "one scale and one zero point")


def _described(value: Value) -> str:
    qparam = value.qparam
    if not qparam or not qparam.scale:
        return "no scale or zero point"
    if qparam.is_per_tensor:
        return "one scale and one zero point"
    return f"{len(qparam.scale)} scales and {len(qparam.zero_point)} zero points along axis {qparam.axis}"


class VerifyGranularity(Verifier):
    """Checks that activations have one scale, and weights one for the layer or for each channel.

    Without `--granularity` or `--quantize`, each layer may have either.
    """

    name = "verify_granularity"
    also_known_as = "VerifyQuantizedNodeGranularity"
    subject = "granularity"

    def faults(self, node: Node) -> Iterable[Fault]:
        granularity = self.granularity_of(node)
        return VerifyQuantizedNodeGranularity.create(granularity, self.recipe).visit(node)

    def granularity_of(self, node: Node) -> str:
        if self.recipe.requested:
            return (self.recipe.scheme_of(node) or self.recipe.requested).granularity
        given: str | None = self.context.options["granularity"]
        varies = any(value.qparam and len(value.qparam.scale) > 1 for value in node.values)
        return given or ("channel" if varies else "layer")
