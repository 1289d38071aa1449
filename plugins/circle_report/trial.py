"""What trying a change takes: samples to fit and to judge it, the float model, and a rehearsal."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from typing import Any

from circle_calibrate.api import DataSet, Sample, samples_of
from circle_core import Array, Context, Graph, Module, Pass, Phase, UsageError, ops
from circle_interpreter.api import from_real, to_real
from circle_quantization.api import Stage

_MAX_SAMPLES = 512
"""Four times as many as GPTQ is usually given. More only take longer."""
_MAX_ELEMENTS = 1 << 26
"""Of a layer's input over all samples, which some passes hold at once."""
_MIN_SAMPLES = 8
"""The fewest of which two are held out, however large the model."""
_HELD_OUT_SHARE = 1 / 4


class Samples:
    """A draw from the run's data.

    Attributes:
        fitting: The samples from which passes derive their changes.
        held_out: Those by which the changes are judged. There are none if there is only one sample.
        graph: The index of the graph that takes them: by default, the first that has data.
        keeps_state: Whether they are a stream, to be run in order with one `State`.
    """

    def __init__(self, context: Context, module: Module, graph: int | None = None) -> None:
        entries = samples_of(context, module).entries
        fed = [index for index in entries if module.graphs[index].inputs] or list(entries)
        self.graph = fed[0] if graph is None else graph
        self.keeps_state = entries[self.graph].keeps_state
        samples = _draw(entries[self.graph], module.graphs[self.graph])
        count = min(math.ceil(len(samples) * _HELD_OUT_SHARE), len(samples) - 1)
        self.held_out, self.fitting = samples[:count], samples[count:]
        self._inputs = [value.copy() for value in module.graphs[self.graph].inputs]
        self._coverage = len(samples) * sum(_layer_inputs(module.graphs[self.graph]))
        self._keys = {signature.graph: signature.key for signature in module.signatures}
        others = fed[1:] if graph is None else []
        self._others = [Samples(context, module, index) for index in others]

    @property
    def by_signature(self) -> list[Samples]:
        """The samples of each signature that has data. Those that show the layers most come first."""
        return sorted([self, *self._others], key=lambda each: -each._coverage)

    @property
    def fitting_data(self) -> Any:
        """The fitting samples of all signatures, as the option `data` takes them."""
        if not self._others or self.graph not in self._keys:
            return self.fitting
        return {self._keys[each.graph]: each.fitting for each in self.by_signature}

    @staticmethod
    def of(context: Context, module: Module) -> Samples:
        """The run's samples. The first call must come while the model is float."""
        shared = context.state(_Shared)
        shared.samples = shared.samples or Samples(context, module)
        return shared.samples

    def for_graph(self, sample: Sequence[Array], graph: Graph) -> Sample:
        """A sample in the types of a graph whose inputs may have been quantized since."""
        return list(map(from_real, graph.inputs, map(to_real, self._inputs, sample)))


def rehearse(context: Context, module: Module, after: Pass, **options: Any) -> Module:
    """A copy, as the calibration and quantization that follow a pass will leave it.

    Args:
        options: Those that differ from the run's.
    """
    twin = module.copy()
    aside = context.aside(**{"workers": 1, "scheduler": None, "save_statistics": None} | options)
    for kind in context.passes[context.passes.index(type(after)) + 1 :]:
        if issubclass(kind, Stage) or "ranges" in kind.provides:
            kind(aside).run_module(twin)
    return twin


class _Shared:
    def __init__(self, context: Context) -> None:
        self.samples: Samples | None = None
        self.float_model: Module | None = None


class KeepFloatModel(Pass):
    """Remembers the model as it is just before quantization, for later passes to compare with."""

    name = "keep_float_model"
    default = False
    phase = Phase.CALIBRATE
    needs = ("layer types",)

    def run_module(self, module: Module) -> bool:
        self.context.state(_Shared).float_model = module.copy()
        return False


def float_model(context: Context) -> Module:
    """What `keep_float_model` kept, for a pass that requires it."""
    module = context.state(_Shared).float_model
    if module is None:
        raise UsageError("keep_float_model cannot be skipped: later passes need it")
    return module


def _layer_inputs(graph: Graph) -> list[int]:
    """Their sizes."""
    return [node.input.default_size for node in graph if isinstance(node, ops.Linear)]


def _draw(data: DataSet, graph: Graph) -> list[Sample]:
    """As many samples as fit in memory: a stream's first, or else the same even draw in every run."""
    held_outputs = math.ceil(sum(each.default_size for each in graph.outputs) * _HELD_OUT_SHARE)
    largest = max([1, held_outputs, *_layer_inputs(graph)])
    generator, drawn = random.Random(0), list[Sample]()
    for seen, sample in enumerate(data):
        largest = max([largest, *(array.size for array in sample)])
        drawn.insert(seen if data.keeps_state else generator.randint(0, seen), sample)
        del drawn[min(max(_MAX_ELEMENTS // largest, _MIN_SAMPLES), _MAX_SAMPLES) :]
    return drawn
