"""Quantization steps that can go: without a trace, or with the rounding that they did."""

from __future__ import annotations

from circle_core import Builder, Node, Pass, Rewrite, Value, ops
from circle_core.patterns import Dequantize, FakeQuant, Pattern, Quantize, var

from .identities import Bypass

x = var("x")
# Wider integers don't survive the way through float32.
integers = x.where(
    lambda value: value.is_quantized and value.qparam.is_per_tensor and value.dtype.bits <= 16
)


def rounded(pattern: Pattern) -> Pattern:
    return Dequantize(Quantize(pattern).shared()).shared()


class RemoveUnnecessaryQuantize(Bypass):
    """quantize(x)  =  quantize(dequantize(x))  =  x, if x has that quantization already"""

    name = "remove_unnecessary_quantize"
    quantized = True
    pattern = Quantize(integers) | Quantize(Dequantize(integers).shared())


class RemoveRedundantDequantize(Bypass):
    """dequantize(x)  =  x, if x is float32 already"""

    name = "remove_redundant_dequantize"
    pattern = Dequantize(x)


class RemoveFakeQuant(Bypass):
    """fake_quant(x)  ≈  x"""

    name = "remove_fakequant"
    lossy = True
    pattern = FakeQuant(x)


class RemoveQuantDequant(Bypass):
    """dequantize(quantize(x))  ≈  x"""

    name = "remove_quantdequant"
    lossy = quantized = True
    pattern = rounded(x)


class QuantizeDirectly(Rewrite):
    lossy = quantized = True

    def replace(self, build: Builder, root: Node, x: Value) -> Value:
        return build.like(root, x)


class RemoveRedundantQuantize(QuantizeDirectly):
    """quantize(quantize(x))  ≈  quantize(x), with the outer parameters"""

    name = "remove_redundant_quantize"
    requires = ("remove_unnecessary_quantize",)
    pattern = Quantize(Quantize(x).shared())


def _is_product(value: Value) -> bool:
    return isinstance(value.producer, ops.FullyConnected | ops.BatchMatMul)


def _is_dequantized(node: Node) -> bool:
    return any(isinstance(user, ops.Dequantize) for user in node.result.users)


class RemoveQDQForMixedPrecisionOp(QuantizeDirectly):
    """qdq(qdq(y))  ≈  qdq(y), where qdq quantizes and dequantizes, and y is a matrix product"""

    name = "remove_qdq_for_mpo"
    pattern = Quantize(rounded(x.where(_is_product))).where(_is_dequantized)


PASSES: list[type[Pass]] = [
    RemoveUnnecessaryQuantize,
    RemoveRedundantDequantize,
    RemoveFakeQuant,
    RemoveQuantDequant,
    RemoveRedundantQuantize,
    RemoveQDQForMixedPrecisionOp,
]
