"""What the passes share that move scales about in the float model, ahead of calibration."""

from __future__ import annotations

from functools import partial

from circle_calibrate.api import CalibrationSettings
from circle_core import Module, Phase
from circle_refine.api import Refinement
from circle_report.api import Samples, rehearse


class Rescaling(Refinement):
    """Keeps the float model's results, so it is judged by quantizing the model with and without."""

    phase = Phase.LOWER

    def rescale(self, module: Module, samples: Samples) -> bool:
        raise NotImplementedError

    def applies_to(self, module: Module) -> bool:
        return True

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
