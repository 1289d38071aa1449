"""What the passes share that move scales about in the float model, ahead of calibration."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial

from circle_calibrate.api import CalibrationSettings
from circle_core import Array, Module, Node, Phase, Value
from circle_refine.api import Refinement
from circle_report.api import Samples, rehearse


class Rescaling(Refinement):
    """Keeps the float model's results, so it is judged by quantizing the model with and without."""

    phase = Phase.LOWER

    def rescale(self, module: Module, samples: Samples) -> bool:
        raise NotImplementedError

    def applies_to(self, module: Module) -> bool:
        return True

    def multiply(
        self, value: Value, factor: Value | Array, name: str, readers: Collection[Node] = ()
    ) -> None:
        """Gives `value * factor` to some of the value's readers, or by default to all."""
        readers = list(readers or value.users)
        graph = readers[0].graph
        assert graph is not None
        first = next((node for node in graph if node in readers), None)
        product = self.context.builder(graph, first).mul(value, factor, name=name)
        for node in readers:
            node.replace_operand(value, product)

    def refine(self, module: Module, samples: Samples) -> bool:
        if not self.applies_to(module):
            return False
        calibration = self.context.settings(CalibrationSettings)
        if calibration.statistics or calibration.save_statistics:
            self.context.note(f"{self.name} is left out: saved statistics would not fit its result")
            return False
        return self.rescale(module, samples)

    def rivals(self, original: Module, refined: Module, samples: Samples) -> tuple[Module, Module]:
        quantized = partial(rehearse, self.context, after=self, data=samples.fitting_data)
        return quantized(original), quantized(refined)
