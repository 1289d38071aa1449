"""Quantizes filters, biases and embedding tables, with the activations or alone."""

from circle_core import Context, Pass, Phase, Plugin, UsageError, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(
        phase=Phase.QUANTIZE,
        requires=["quantization", "interpreter"],
        after=["quantize_activation", "propagate_qparam"],
        when=lambda pipeline: pipeline.options.get("quantize") or "block_size" in pipeline.options,
    )


@hookimpl
def circle_settings() -> type:
    from .settings import Settings

    return Settings


@hookimpl
def circle_before_run(context: Context) -> None:
    from circle_quantization.api import Recipe

    from .settings import Settings

    size = context.settings(Settings).block_size
    if size is None:
        return
    if size < 2:
        raise UsageError(f"--block-size must be 2 or more, not {size}")
    selection = Recipe.of(context).selection
    if selection.granularity != "block" and not selection.layers:
        raise UsageError("--block-size has no effect without --quantize w4 --granularity block")


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .biases import QuantizeBiases
    from .embeddings import QuantizeEmbeddings
    from .recurrent import QuantizeRecurrentWeights
    from .rounding import QuantizeDequantizeWeights
    from .weights import QuantizeWeights
    from .widths import ChooseWeightWidths

    return [
        QuantizeDequantizeWeights,
        ChooseWeightWidths,
        QuantizeEmbeddings,
        QuantizeRecurrentWeights,
        QuantizeWeights,
        QuantizeBiases,
    ]
