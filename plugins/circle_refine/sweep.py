"""Goes through a quantized model's layers in order, beside its float original."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from circle_core import CircleError, Context, Module, NotStatic, Phase, PluginError, ops
from circle_interpreter.api import Interpreter, in_parallel
from circle_quantization.api import Recipe
from circle_quantize_weights.api import SharedWeights
from circle_report.api import Comparison, Samples, float_model

from .examples import Examples, FloatLayer
from .layers import LayerWeights, QuantizedLayer, is_editable
from .refinement import Refinement
from .walk import batch_size, layer_inputs, layers_of

_HUGE = 1 << 24
"""An 8-bit filter of this size, such as an output head, gains little and would set the memory."""


class LayerRefinement(Refinement):
    """Gives each layer in turn the best of some proposed weights, by its held-out examples.

    A layer sees the error of those before it, with their new weights, and can make up for it.
    The run's passes of this kind share one sweep, which the first of them makes.
    """

    phase = Phase.REFINE
    requires = ("keep_float_model",)
    weights_only = True

    def _propose(
        self, layer: QuantizedLayer, current: LayerWeights, fitting: Examples
    ) -> Iterable[LayerWeights]:
        """Weights on their grid, to compete with the best so far."""
        raise NotImplementedError

    def _float_model(self, module: Module) -> Module:
        return float_model(self.context)

    def run_module(self, module: Module) -> bool:
        sweep = self.context.state(_Sweep)
        if self.name not in sweep.passes:
            planned = (kind for kind in self.context.passes if issubclass(kind, LayerRefinement))
            sweep.passes = {kind.name: kind(self.context) for kind in planned} | {self.name: self}
            sweep.is_kept = super().run_module(module)
        return sweep.is_kept and self.name in sweep.contributors

    def refine(self, module: Module, samples: Samples) -> bool:
        sweep = self.context.state(_Sweep)
        try:
            for each in samples.by_signature:
                sweep.refine(module, each)
        except NotStatic as obstacle:
            self.context.warn(f"weights are not refined any further: {obstacle}")
        else:
            if not sweep.contributors:
                self.context.note("no layer gains from other weights on the held-out samples")
        return bool(sweep.contributors)

    def _allowed_loss(self, before: Comparison) -> float:
        """Each layer has gained on the held-out samples, so a loss within chance is taken as that."""
        return before.worst.standard_error

    def _credited(self) -> list[str]:
        sweep = self.context.state(_Sweep)
        return [name for name in sweep.passes if name in sweep.contributors]


class _Sweep:
    """The run's one sweep.

    Attributes:
        contributors: The names of the passes that have improved some layer.
    """

    def __init__(self, context: Context) -> None:
        self.context = context
        self.passes: dict[str, LayerRefinement] = {}
        self.contributors: set[str] = set()
        self.is_kept = False
        self._done: set[ops.Linear] = set()

    def refine(self, module: Module, samples: Samples) -> None:
        """Refines the layers of one signature, but for those whose weights another has shared."""
        graphs = [each.graphs[samples.graph] for each in (float_model(self.context), module)]
        if samples.keeps_state:
            raise NotStatic("the model has state")
        shared = SharedWeights(module)
        layers = [self._layer(node, shared) for node in layers_of(graphs[1])]
        while layers and not layers[-1]:  # the walks can stop short of these
            layers.pop()
        interpreter, size = Interpreter(self.context), batch_size(graphs[0])
        fitting, held_out = (
            [part[start : start + size] for start in range(0, len(part), size)]
            for part in (samples.fitting, samples.held_out)
        )
        walks = [
            layer_inputs(interpreter, graph, [samples.for_graph(each, graph) for each in batch])
            for batch in fitting + held_out
            for graph in graphs
        ]
        progress = self.context.progress(layers, "refining weights", len(layers))
        for layer, plain in zip(progress, layers_of(graphs[0]), strict=False):
            stacks = in_parallel(next, walks)
            inputs = list(zip(stacks, stacks, strict=True))  # the two models take turns
            if layer and layer.node not in self._done and is_editable(plain):
                self._done.update(layer.readers)
                original = FloatLayer(plain)
                self._improve(
                    layer,
                    Examples(original, layer, inputs[: len(fitting)]),
                    Examples(original, layer, inputs[len(fitting) :]),
                )
            del inputs

    def _layer(self, node: ops.Linear, shared: SharedWeights) -> QuantizedLayer | None:
        scheme = Recipe.of(self.context).scheme_of(node)
        if not (scheme and node.filter.is_quantized and is_editable(node)) or node in self._done:
            return None
        if node.filter.size > _HUGE and node.filter.dtype.bits >= 8:
            return None
        return QuantizedLayer.of(node, scheme, shared.readers(node.filter))

    def _improve(self, layer: QuantizedLayer, fitting: Examples, held_out: Examples) -> None:
        best = current = layer.weights()
        least = held_out.error(best)
        for name, step in self.passes.items():
            for proposal in _proposals(step, layer, best, fitting):
                if (error := held_out.error(proposal)) < least:
                    best, least = proposal, error
                    self.contributors.add(name)
        if best is not current:
            layer.assign(best)


def _proposals(
    step: LayerRefinement, layer: QuantizedLayer, current: LayerWeights, fitting: Examples
) -> Iterator[LayerWeights]:
    """The run would blame a failure on the pass that makes the sweep."""
    try:
        yield from step._propose(layer, current, fitting)
    except (CircleError, MemoryError):
        raise
    except Exception as error:
        raise PluginError(f"the pass {step.name} failed at {layer.node}: {error!r}") from error
