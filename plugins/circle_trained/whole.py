"""Quantization that a model asks for by itself."""

from __future__ import annotations

from circle_core import Context, Module, Pass, Pipeline
from circle_quantization.api import Recipe

from .roundings import is_rounding, is_sound_fake


class QuantizeAsTrained(Pass):
    """Computes in int8 wherever the model rounds its activations itself. The interface stays.

    It is `--quantize int8 --trained-only` with float inputs and outputs, and does nothing to a
    model without such rounding. It runs if its plugin does without `--quantize`, as it does for
    the front ends whose formats write an integer model that way.
    """

    name = "quantize_as_trained"
    lossy = True

    @classmethod
    def wanted(cls, context: Context) -> bool:
        return Recipe.of(context).requested is None

    def run_module(self, module: Module) -> bool:
        nodes = (node for graph in module.graphs for node in graph)
        if not any(is_rounding(node) or is_sound_fake(node) for node in nodes):
            return False
        options = {"quantize": "int8", "trained_only": True}
        options |= dict.fromkeys(["input_type", "output_type"], "float32")
        context = self.context
        pipeline = Pipeline(plugins=[], target=context.target.name, options=options)
        report = pipeline.run(module, registry=context.registry)
        context.report.notes += report.notes
        context.report.facts |= report.facts
        for warning in report.warnings:
            context.warn(warning)
        return bool(report.changes)
