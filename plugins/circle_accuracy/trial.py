"""Judges a change by simulation, on calibration samples that it was not fitted to."""

from __future__ import annotations

import math
import random
import statistics
from collections.abc import Sequence
from typing import Any

from circle_calibrate.api import RecordMinMax, Sample, samples_of
from circle_core import Array, Context, Graph, Module, Pass, UsageError, Value, ops
from circle_interpreter.api import Fidelity, Interpreter, from_real, to_real
from circle_quantization.api import Stage, is_real

_MAX_SAMPLES = 512
_MAX_ELEMENTS = 1 << 26
"""Of the largest activation, over all samples: some passes hold a layer's input for all at once."""
_MIN_SAMPLES = 8
_HELD_OUT_SHARE = 1 / 4
_AFTER_SCORES = ops.Softmax, ops.Logistic, ops.Quantize, ops.Dequantize
_EXACT = 200.0
"""What an output without any error counts as, in decibels."""


class Trial:
    """The samples of one run, and what the float model makes of them.

    Attributes:
        fitting: The samples from which passes derive their changes.
        held_out: Those by which the changes are judged. There are none if there is only one sample.
    """

    def __init__(self, context: Context, module: Module) -> None:
        self.context = context
        samples = _draw(context, module)
        count = min(math.ceil(len(samples) * _HELD_OUT_SHARE), len(samples) - 1)
        self.held_out, self.fitting = samples[:count], samples[count:]
        self._inputs = [value.copy() for value in module.main.inputs]
        self._expected = self._outputs(module)

    @staticmethod
    def of(context: Context, module: Module) -> Trial:
        """The run's trial. The first call must come while the model is float."""
        shared = context.state(_Shared)
        shared.trial = shared.trial or Trial(context, module)
        return shared.trial

    def sqnr(self, quantized: Module) -> float:
        """How close a model comes to the float one, in decibels: the mean over its outputs."""
        found = self._outputs(quantized)
        fidelities = [Fidelity() for _ in quantized.main.outputs]
        for expected, actual in zip(self._expected, found, strict=True):
            for fidelity, *pair in zip(fidelities, expected, actual, strict=True):
                fidelity.add(*pair)
        return statistics.fmean(min(max(each.sqnr, -_EXACT), _EXACT) for each in fidelities)

    def for_graph(self, sample: Sample, graph: Graph) -> Sample:
        """A sample in the types of a graph whose inputs may have been quantized since."""
        return list(map(from_real, graph.inputs, map(to_real, self._inputs, sample)))

    def _outputs(self, module: Module) -> list[Sequence[Array]]:
        graph, interpreter = module.copy().main, Interpreter(self.context)
        graph.outputs = map(_scores, graph.outputs)
        samples = self.context.progress(self.held_out, "judging")
        results = (interpreter.run(graph, self.for_graph(sample, graph)) for sample in samples)
        return [list(map(to_real, graph.outputs, arrays)) for arrays in results]


def rehearse(context: Context, module: Module, after: Pass, **options: Any) -> Module:
    """A copy, as the calibration and quantization that follow a pass will leave it.

    Args:
        options: Those that differ from the run's.
    """
    twin, aside = module.copy(), side_context(context, **options)
    plan = [planned.kind for step in context.steps for planned in step.passes]
    for kind in plan[plan.index(type(after)) + 1 :]:
        if issubclass(kind, Stage | RecordMinMax):
            kind(aside).run_module(twin)
    return twin


def side_context(context: Context, **options: Any) -> Context:
    """A context like the run's, for trying passes out. It reports and saves nothing."""
    alone = {"workers": 1, "scheduler": None, "save_statistics": None}
    pipeline = context.pipeline.replace(options=context.options | alone | options)
    return Context(pipeline, context.registry, context.plugins, context.target)


class _Shared:
    def __init__(self, context: Context) -> None:
        self.trial: Trial | None = None
        self.float_model: Module | None = None


class KeepFloatModel(Pass):
    """Remembers the model as it is just before quantization, for later passes to compare with."""

    name = "keep_float_model"
    default = False
    after = ("adapt_operators", "record_minmax")
    before = ("narrow_masks", "quantize_embeddings", "quantize_weights")

    def run_module(self, module: Module) -> bool:
        self.context.state(_Shared).float_model = module.copy()
        return False


def float_model(context: Context) -> Module:
    """What `keep_float_model` kept, for a pass that requires it."""
    module = context.state(_Shared).float_model
    if module is None:
        raise UsageError("keep_float_model cannot be skipped: later passes need it")
    return module


def _draw(context: Context, module: Module) -> list[Sample]:
    """As many samples as fit in memory, drawn evenly from all. The same ones in every run."""
    computed = (value for value in module.main.values() if not value.is_stored)
    largest = max((math.prod(filter(None, value.shape)) for value in computed), default=1)
    generator, drawn = random.Random(0), list[Sample]()
    for seen, sample in enumerate(samples_of(context, module)):
        largest = max([largest, *(array.size for array in sample)])
        drawn.insert(generator.randint(0, seen), sample)
        del drawn[min(max(_MAX_ELEMENTS // largest, _MIN_SAMPLES), _MAX_SAMPLES) :]
    return drawn


def _scores(output: Value) -> Value:
    """The output, or the scores from which it makes probabilities or picks a class.

    The error of probabilities comes from the few samples near a tie, and so is mostly chance.
    """
    while (node := output.producer) and any(node.operands):
        if is_real(output) and not isinstance(node, _AFTER_SCORES):
            break
        output = node.values[0]
    return output
