"""The verifiers for quantization by layer, by channel and by block."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import attrs
import numpy as np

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
        return {"layer": LayerWise, "channel": ChannelWise, "block": BlockWise}[granularity](recipe)

    def weights(self, value: Value, axis: int) -> Iterable[Fault]:
        raise NotImplementedError

    def blocks(self, value: Value) -> Iterable[Fault]:
        """Quantization leaves blocks as they are, so only a check by itself objects to them."""
        given = self.recipe.selection.granularity
        if given not in (None, "block") and not self.recipe.requested:
            return [Fault(value, "scales by block", f"scales by {given}")]
        return _whole_blocks(value)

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
        return _whole_blocks(node.input) if node.input.is_stored else self.default(node)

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
                yield from self.blocks(value)
            elif value in axes and value.dtype.is_integer:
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


class BlockWise(ChannelWise):
    """Blocks are for 4-bit matrices. Other weights have a scale for each channel."""

    def weights(self, value: Value, axis: int) -> Iterator[Fault]:
        if value.dtype is DType.INT4 and value.rank == 2:
            yield Fault(value, _described(value), "a scale for each block")
        else:
            yield from super().weights(value, axis)


def _whole_blocks(value: Value) -> Iterator[Fault]:
    """Blocks must divide the rows, and each must have a scale that kernels can use."""
    qparam = value.qparam
    if not qparam or (size := qparam.block_size) is None or not value.rank:
        return
    scales, width = qparam.block_scales, value.static_shape[-1]
    if size < 1 or width % size:
        yield Fault(value, f"blocks of {size}", f"a size that divides its rows of {width}")
    elif not (scales and scales.is_constant and scales.size == value.size // size):
        count = scales.size if scales and scales.is_constant else "no"
        yield Fault(value, f"{count} scales", f"{value.size // size}, one for each block of {size}")
    elif not np.isfinite(scales.data).all():
        yield Fault(value, "a block whose scale is not finite", "finite scales")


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
    """Checks that activations have one scale, and weights one for the layer, each channel or block.

    Without `--granularity` or `--quantize`, each layer may have any of these.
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
        varies = any(value.qparam and len(value.qparam.scale) > 1 for value in node.values)
        return self.recipe.selection.granularity or ("channel" if varies else "layer")
