"""The float model and its samples: what a quantized model is measured against."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from circle_calibrate.api import CalibrationSettings, Sample
from circle_core import (
    Array,
    CircleError,
    Context,
    Graph,
    ModelError,
    Module,
    UsageError,
    load,
    shape_text,
)
from circle_interpreter.api import Fidelity, Interpreter, batches
from circle_quantization.api import Recipe

from .outputs import Comparison, Part, parts_of, real_outputs, require_same_shapes
from .runner import Runner
from .settings import Settings
from .trial import Samples, float_model
from .work import work_of

_WORK_OF_A_RUN = 250_000_000
"""In the units of `work_of`. It bounds each trial of a search, and so the samples of a large model."""
_LEAST_SAMPLES = 8
"""With fewer, their spread says too little about other samples."""


class Reference:
    """A float model, with what it makes of some samples: by default as many as take a few seconds.

    Attributes:
        draw: Where the samples come from. By default, the first signature that has data.
        graph: The float graph that takes them.
        samples: Those that it measures on. A stream's run in order.
    """

    def __init__(
        self,
        context: Context,
        module: Module,
        samples: Sequence[Sample] = (),
        *,
        draw: Samples | None = None,
    ) -> None:
        if context.settings(CalibrationSettings).data is None:
            raise UsageError("errors are measured on samples: give --data FILE")
        self.context, self.module = context, module
        self.draw = draw or Samples.of(context, module)
        self.graph = module.graphs[self.draw.graph]
        count = max(_WORK_OF_A_RUN // work_of(self.graph), _LEAST_SAMPLES)
        self.samples = list(samples) or [*self.draw.held_out, *self.draw.fitting][:count]

    @staticmethod
    def for_result(context: Context, module: Module) -> Reference:
        """The float original of the run's finished model."""
        reference = context.state(_original)
        if len(module.graphs) <= reference.draw.graph:
            raise ModelError("the reference has signatures that the model lacks")
        ours, theirs = map(_interface, (reference.graph, module.graphs[reference.draw.graph]))
        if ours != theirs:
            raise ModelError(f"the reference {ours}, but the model {theirs}")
        return reference

    @property
    def by_signature(self) -> list[Reference]:
        """This one, and one for each further signature that has data."""
        others = (draw for draw in self.draw.by_signature if draw is not self.draw)
        return [self, *(Reference(self.context, self.module, draw=draw) for draw in others)]

    @cached_property
    def parts(self) -> list[Part]:
        """What is judged: each output, and each narrow part that is joined into one."""
        outputs = real_outputs(self.graph)
        parts = list(parts_of(Interpreter(self.context), outputs, self._expected))
        if not parts:
            raise CircleError("there is no signal to measure: no output is real and not zero")
        return parts

    def compare(self, module: Module) -> Comparison:
        """The figures that searches optimise, that `--min-sqnr` checks, and that the report shows."""
        fidelities = [Fidelity.of(part.value) if part.value else Fidelity() for part in self.parts]
        for expected, actual in self._pairs(module):
            for part, fidelity in zip(self.parts, fidelities, strict=True):
                fidelity.add_stacked(part.select(expected), part.select(actual))
        return Comparison(list(zip((part.name for part in self.parts), fidelities, strict=True)))

    def mean_absolute_error(self, module: Module) -> float:
        """Over the elements of all outputs."""
        errors = np.hstack(
            [
                np.abs(wanted - found)[np.isfinite(wanted)]
                for expected, actual in self._pairs(module)
                for wanted, found in zip(expected, actual, strict=True)
            ]
        )
        return float(errors.sum(dtype=np.float64) / (errors.size or 1))

    @cached_property
    def _expected(self) -> list[list[Array]]:
        """The outputs for each batch."""
        return list(self._outputs_of(self.module))

    def _pairs(self, module: Module) -> Iterator[tuple[list[Array], list[Array]]]:
        for expected, actual in zip(self._expected, self._outputs_of(module), strict=True):
            require_same_shapes(expected, actual)
            yield expected, actual

    def _outputs_of(self, module: Module) -> Iterator[list[Array]]:
        runner = Runner(self.context, module, self.draw)
        return runner.all_outputs(batches(self.graph, self.samples))


def _original(context: Context) -> Reference:
    scheme, path = Recipe.of(context).requested, context.settings(Settings).reference
    if scheme and path:
        raise UsageError("with --quantize the input is the reference: leave out --reference")
    if path:
        return Reference(context, load(path, formats=context.registry.formats()))
    if scheme:
        return Reference(context, float_model(context))
    raise UsageError(
        "there is no error to measure: give --quantize SCHEME, "
        "or for a model that is quantized already --reference FLOAT_MODEL"
    )


def _interface(graph: Graph) -> str:
    takes, gives = (
        ", ".join(shape_text(value.shape) for value in values)
        for values in (graph.inputs, real_outputs(graph))
    )
    return f"takes {takes} and gives {gives}"
