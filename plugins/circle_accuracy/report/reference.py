"""The float model and its samples: what a quantized model is measured against."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from circle_calibrate.api import Sample
from circle_core import (
    Array,
    CircleError,
    Context,
    Graph,
    ModelError,
    Module,
    Pipeline,
    UsageError,
    Value,
    load,
    shape_text,
)
from circle_interpreter.api import Interpreter
from circle_quantization.api import Recipe

from ..trial import Trial, float_model
from .batches import Batch, batches_of, compute, work_of
from .outputs import Part, Score, energy, noise_of, parts_of, real_outputs
from .sources import unpaired

_WORK_OF_A_RUN = 250_000_000
_LEAST_SAMPLES = 8


class Reference:
    """A float model, with what it makes of the run's samples."""

    def __init__(self, context: Context, module: Module) -> None:
        if context.options["data"] is None:
            raise UsageError("errors are measured on samples: give --data FILE")
        self.context, self.module = context, module
        self.recipe = Recipe.of(context)
        self.interpreter = Interpreter(context, like_target=True)

    @staticmethod
    def for_result(context: Context, module: Module) -> Reference:
        """The float original of the run's finished model."""
        reference = context.state(_original)
        ours, theirs = map(_interface, (reference.module.main, module.main))
        if ours != theirs:
            raise ModelError(f"the reference {ours}, but the model {theirs}")
        return reference

    def aligned_with(self, module: Module) -> Reference:
        """This reference or its optimised form: whichever has more of its layers in the model."""
        context, closest = self.context, self
        if context.options["reference"] and unpaired(self.module.main, module.main):
            optimised = Reference(context, self.module.copy())
            Pipeline(target=context.target.name).run(optimised.module, registry=context.registry)
            closest = min(self, optimised, key=lambda each: unpaired(each.module.main, module.main))
        if missing := unpaired(closest.module.main, module.main):
            context.warn(
                f"the report leaves out {missing} of the float layers: the model lacks their names"
            )
        return closest

    @cached_property
    def work(self) -> int:
        """The effort of one sample."""
        return work_of(self.module.main, self.recipe)

    @cached_property
    def samples(self) -> list[Sample]:
        """As many of the run's samples as take a few seconds."""
        trial = Trial.of(self.context, self.module)
        return [*trial.held_out, *trial.fitting][: max(_WORK_OF_A_RUN // self.work, _LEAST_SAMPLES)]

    @cached_property
    def batches(self) -> list[Batch]:
        return batches_of(self.samples, self.module.main)

    @cached_property
    def outputs(self) -> list[Value]:
        return real_outputs(self.module.main)

    @cached_property
    def expected(self) -> list[list[Array]]:
        """The outputs for each batch."""
        return list(self.outputs_of(self.module))

    @cached_property
    def parts(self) -> list[Part]:
        parts = list(parts_of(self.interpreter, self.outputs, self.expected))
        if not parts:
            raise CircleError("there is no signal to measure: no output is real and not zero")
        return parts

    @cached_property
    def signal(self) -> Array:
        """The energy of each part in each sample."""
        rows = ([part.select(batch) for part in self.parts] for batch in self.expected)
        return np.hstack([[energy(part, part) for part in batch] for batch in rows])

    def outputs_of(self, module: Module) -> Iterator[list[Array]]:
        """For each batch, what a model gives in the place of `outputs`."""
        outputs = real_outputs(module.main)
        return (compute(self.interpreter, module.main, batch, outputs) for batch in self.batches)

    def score(self, module: Module) -> Score:
        pairs = zip(self.expected, self.outputs_of(module), strict=True)
        noise = [noise_of(self.parts, expected, actual) for expected, actual in pairs]
        return Score(self.parts, self.signal, np.hstack(noise))

    def mean_absolute_error(self, module: Module) -> float:
        """Over the elements of all outputs."""
        pairs = zip(self.expected, self.outputs_of(module), strict=True)
        errors = np.hstack(
            [
                np.abs(wanted - found)[np.isfinite(wanted)]
                for expected, actual in pairs
                for wanted, found in zip(expected, actual, strict=True)
            ]
        )
        return float(errors.sum(dtype=np.float64) / (errors.size or 1))


def _original(context: Context) -> Reference:
    scheme, path = context.options["quantize"], context.options["reference"]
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
