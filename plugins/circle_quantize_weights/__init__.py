"""Quantizes filters, biases and embedding tables, with the activations or alone."""

from circle_core import Pass, Phase, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(
        phase=Phase.QUANTIZE,
        requires=["quantization"],
        after=["quantize_activation", "propagate_qparam"],
        when=lambda pipeline: pipeline.options.get("quantize"),
    )


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .biases import QuantizeBiases
    from .embeddings import QuantizeEmbeddings
    from .rounding import QuantizeDequantizeWeights
    from .weights import QuantizeWeights

    return [QuantizeDequantizeWeights, QuantizeEmbeddings, QuantizeWeights, QuantizeBiases]
