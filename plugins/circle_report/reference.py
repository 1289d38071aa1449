"""The float model and its samples: what a quantized model is measured against."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np

from circle_calibrate.api import CalibrationSettings, Sample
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
from circle_interpreter.api import (
    Interpreter,
    Observer,
    State,
    batches,
    from_real,
    in_parallel,
    to_real,
)
from circle_quantization.api import Recipe

from .outputs import Comparison, Part, parts_of, real_outputs
from .settings import Settings
from .sources import unpaired
from .trial import Samples, float_model
from .work import work_of

_WORK_OF_A_RUN = 250_000_000
"""In the units of `work_of`. It bounds each trial of a search, and so the samples of a large model."""
_LEAST_SAMPLES = 8

Batch = Sequence[Sequence[Array]]
T = TypeVar("T")


class Reference:
    """A float model, with what it makes of some samples: by default as many as take a few seconds.

    Of several signatures it runs the first that has data. A stream's samples run in order.
    """

    def __init__(self, context: Context, module: Module, samples: Sequence[Sample] = ()) -> None:
        if context.settings(CalibrationSettings).data is None:
            raise UsageError("errors are measured on samples: give --data FILE")
        self.context, self.module = context, module
        self._interpreter = Interpreter(context, like_target=True)
        self._given = samples

    @staticmethod
    def for_result(context: Context, module: Module) -> Reference:
        """The float original of the run's finished model."""
        reference = context.state(_original)
        if len(module.graphs) <= reference._draw.graph:
            raise ModelError("the reference has signatures that the model lacks")
        ours, theirs = map(_interface, (reference.graph, reference._graph_of(module)))
        if ours != theirs:
            raise ModelError(f"the reference {ours}, but the model {theirs}")
        return reference

    @property
    def graph(self) -> Graph:
        """The float graph that takes the samples."""
        return self._graph_of(self.module)

    @property
    def by_signature(self) -> list[Reference]:
        """This one, and one for each further signature that has data."""
        others = [Reference(self.context, self.module) for _ in self._draw._others]
        for reference, draw in zip(others, self._draw._others, strict=True):
            reference._draw = draw
        return [self, *others]

    def _graph_of(self, module: Module) -> Graph:
        return module.graphs[self._draw.graph]

    def _aligned_with(self, module: Module) -> Reference:
        """This reference or its optimised form: whichever has more of its layers in the model."""
        context, closest, graph = self.context, self, self._graph_of(module)
        if context.settings(Settings).reference and unpaired(self.graph, graph):
            optimised = Reference(context, self.module.copy())
            Pipeline(target=context.target.name).run(optimised.module, registry=context.registry)
            closest = min(self, optimised, key=lambda each: unpaired(each.graph, graph))
        if missing := unpaired(closest.graph, graph):
            context.warn(
                f"the report leaves out {missing} of the float layers: the model lacks their names"
            )
        return closest

    @cached_property
    def _draw(self) -> Samples:
        return Samples.of(self.context, self.module)

    @cached_property
    def _work(self) -> int:
        """The effort of one sample."""
        return work_of(self.graph)

    @cached_property
    def samples(self) -> list[Sample]:
        """Those that it measures on."""
        count = max(_WORK_OF_A_RUN // self._work, _LEAST_SAMPLES)
        return list(self._given) or [*self._draw.held_out, *self._draw.fitting][:count]

    @cached_property
    def _batches(self) -> list[list[Sequence[Array]]]:
        return list(batches(self.graph, self.samples))

    @cached_property
    def _outputs(self) -> list[Value]:
        return real_outputs(self.graph)

    @cached_property
    def _expected(self) -> list[list[Array]]:
        """The outputs for each batch."""
        return list(self._outputs_of(self.module))

    @cached_property
    def _parts(self) -> list[Part]:
        parts = list(parts_of(self._interpreter, self._outputs, self._expected))
        if not parts:
            raise CircleError("there is no signal to measure: no output is real and not zero")
        return parts

    def _new_state(self) -> State | None:
        """What to run the samples with, from the first to the last."""
        return State() if self._draw.keeps_state else None

    def _map(self, function: Callable[[Batch], T], chosen: Iterable[Batch]) -> Iterator[T]:
        """On all cores, unless the samples are a stream."""
        return map(function, chosen) if self._draw.keeps_state else in_parallel(function, chosen)

    def _traces(self, graph: Graph, chosen: Iterable[Batch]) -> Iterator[dict[Value, Array]]:
        """For each batch the stack of each input and result, as it is stored."""
        state = self._new_state()
        for batch in chosen:
            stacks: dict[Value, Array] = {}
            self._run(graph, batch, stacks.__setitem__, state)
            yield stacks

    def _compute(self, graph: Graph, batch: Batch, state: State | None) -> list[Array]:
        """What a graph gives in the place of `outputs`, as real numbers."""
        outputs = real_outputs(graph)
        stacks: dict[Value, Array] = {}
        self._run(
            graph,
            batch,
            lambda value, stack: stacks.update({value: stack} if value in outputs else {}),
            state,
        )
        return [to_real(value, stacks[value]) for value in outputs]

    def _run(self, graph: Graph, batch: Batch, observe: Observer, state: State | None) -> None:
        real = (map(to_real, self.graph.inputs, sample) for sample in batch)
        samples = [list(map(from_real, graph.inputs, sample)) for sample in real]
        self._interpreter.run_stacked(graph, samples, observe, state=state)

    def _outputs_of(self, module: Module) -> Iterator[list[Array]]:
        graph, state = self._graph_of(module), self._new_state()
        return self._map(lambda batch: self._compute(graph, batch, state), self._batches)

    def compare(self, module: Module) -> Comparison:
        """The figures that searches optimise, that `--min-sqnr` checks, and that the report shows."""
        comparison = Comparison(self._parts)
        for expected, actual in zip(self._expected, self._outputs_of(module), strict=True):
            comparison.add(expected, actual)
        return comparison

    def mean_absolute_error(self, module: Module) -> float:
        """Over the elements of all outputs."""
        pairs = zip(self._expected, self._outputs_of(module), strict=True)
        errors = np.hstack(
            [
                np.abs(wanted - found)[np.isfinite(wanted)]
                for expected, actual in pairs
                for wanted, found in zip(expected, actual, strict=True)
            ]
        )
        return float(errors.sum(dtype=np.float64) / (errors.size or 1))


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
