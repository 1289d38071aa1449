"""What the passes of `--effort high` share: a change stays only if it helps."""

from __future__ import annotations

import gc
from collections.abc import Callable
from typing import ClassVar

from circle_calibrate.api import CalibrationSettings
from circle_core import Context, Module, Pass, UsageError
from circle_interpreter.api import Interpreter
from circle_quantization.api import Recipe
from circle_report.api import Comparison, Reference, Samples

from .settings import Settings

_EXACT = 200.0
"""What a model without any error counts as, in decibels."""


class _Judge:
    """The float model on the held-out samples, from before any refinement."""

    def __init__(self, context: Context) -> None:
        self.reference: Reference | None = None


class Refinement(Pass):
    """Changes constants or ranges, and takes that back unless the held-out samples gain by it."""

    lossy = True
    weights_only: ClassVar[bool] = False
    """Whether it also serves a scheme that leaves the activations float."""
    tolerance: ClassVar[float] = 0
    """The decibels that it may cost."""

    @classmethod
    def wanted(cls, context: Context) -> bool:
        if context.settings(Settings).effort != "high":
            return False
        scheme = Recipe.of(context).requested
        return scheme is None or scheme.activations is not None or cls.weights_only

    def refine(self, module: Module, samples: Samples) -> bool:
        """Makes the change, from `samples.fitting`. False if there is none to make."""
        raise NotImplementedError

    def rivals(self, original: Module, refined: Module, samples: Samples) -> tuple[Module, Module]:
        """The quantized models to judge, without and with the change."""
        return original, refined

    def _float_model(self, module: Module) -> Module:
        """The model that the samples and the reference are taken from."""
        return module

    def _allowed_loss(self, before: Comparison) -> float:
        return self.tolerance

    def _credited(self) -> list[str]:
        """The names of the passes whose work the change is."""
        return [self.name]

    def run_module(self, module: Module) -> bool:
        context = self.context
        if not Recipe.of(context).requested or context.settings(CalibrationSettings).data is None:
            asked = self.name if self.requested else "--effort high"
            raise UsageError(f"{asked} needs --quantize SCHEME and --data FILE")
        samples = Samples.of(context, self._float_model(module))
        if not samples.held_out:
            context.warn("with a single sample nothing can be held out, so nothing is refined")
            return False

        interpreter = Interpreter(context)
        nodes = (node for graph in module.graphs for node in graph)
        if unknown := next((node for node in nodes if not interpreter.can_run(node)), None):
            context.warn(f"there is no kernel for {unknown.kind}, so nothing is refined")
            return False

        original, undo = module.copy(), _snapshot(module)
        judge = context.state(_Judge)
        judge.reference = judge.reference or Reference(
            context, self._float_model(module).copy(), samples.held_out
        )
        if not self.refine(module, samples):
            return False
        scores = list(map(judge.reference.compare, self.rivals(original, module, samples)))
        gc.collect(0)  # the rivals are cycles that hold weights, and the command seldom collects
        before, after = (min(max(score.sqnr, -_EXACT), _EXACT) for score in scores)
        helps = after > before - self._allowed_loss(scores[0])
        if not helps:
            undo()
        self.context.note(
            f"{', '.join(self._credited())}: {before:.1f} -> {after:.1f} dB "
            f"on {len(samples.held_out)} held-out samples"
            + ("" if helps else ", so it is left out")
        )
        facts = self.context.report.facts.setdefault("refinements", {})
        for name in self._credited():
            facts[name] = {"sqnr_before": before, "sqnr_after": after, "kept": helps}
        return helps


def _snapshot(module: Module) -> Callable[[], None]:
    """A function that restores all operands and quantization parameters, and drops new nodes."""
    operands = {node: node.operands for graph in module.graphs for node in graph}
    qparams = {value: value.qparam for graph in module.graphs for value in graph.values()}

    def restore() -> None:
        for node, held in operands.items():
            node.set_operands(held)
        for graph in module.graphs:
            graph.remove_dead_nodes([node for node in graph if node not in operands])
        for value, qparam in qparams.items():
            value.qparam = qparam

    return restore
