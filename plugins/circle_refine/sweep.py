"""Goes through a quantized model's layers in order, beside its float original."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import attrs
import numpy as np

from circle_calibrate.api import Sample
from circle_core import (
    Array,
    CircleError,
    Context,
    Graph,
    Module,
    Node,
    NotStatic,
    Phase,
    PluginError,
    Value,
    ops,
)
from circle_interpreter.api import Interpreter, stack_size
from circle_quantization.api import Recipe
from circle_quantize_weights.api import SharedWeights
from circle_report.api import KeepFloatModel, Samples, float_model

from .layers import MatrixView, QuantizedLayer, Weights, is_editable, is_product
from .refinement import Refinement

_ROWS_PER_INPUT, _MIN_ROWS, _MAX_ROWS = 32, 1 << 11, 1 << 14
"""How many of a layer's rows are drawn. More hardly change the result."""
_CUT_OFF = np.float32(0.01)
"""What a result counts for that the activation cuts off. It settles a channel that has no others."""

Stacks = list[Mapping[Value, Array]]


@attrs.frozen(slots=False)
class Examples:
    """What a layer gets from the quantized layers before it, and what the float model gives there.

    Attributes:
        exact: The float model's matrix.
        clamp: The bounds of the fused activation, beyond which an error does no harm.
    """

    exact: Array
    rows: Array
    targets: Array
    clamp: tuple[float, float] | None

    @cached_property
    def importance(self) -> Array | None:
        """What each of the targets counts for; None if all count alike."""
        return self.clamp and np.where(self._clamped_targets == self.targets, 1, _CUT_OFF)

    @cached_property
    def _clamped_targets(self) -> Array:
        return self.targets.clip(*self.clamp) if self.clamp else self.targets

    def residual(self, matrix: Array, bias: Array | float = 0) -> Array:
        return np.asarray(self.targets - self.rows @ matrix - bias)

    def error(self, weights: Weights) -> float:
        results = self.rows @ weights.matrix
        results += weights.bias
        if self.clamp:
            results.clip(*self.clamp, out=results)
        results -= self._clamped_targets
        return float(np.square(results, out=results).mean())


class LayerRefinement(Refinement):
    """Gives each layer in turn the best of some proposed weights, by its held-out examples.

    A layer sees the error of those before it, with their new weights, and can make up for it.
    The run's passes of this kind share one sweep, which the first of them makes.
    """

    phase = Phase.REFINE
    requires = (KeepFloatModel.name,)
    weights_only = True

    def propose(
        self, layer: QuantizedLayer, current: Weights, fitting: Examples
    ) -> Iterable[Weights]:
        """Weights on their grid, to compete with the best so far."""
        raise NotImplementedError

    def float_model(self, module: Module) -> Module:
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
        return bool(sweep.contributors)

    def credited(self) -> list[str]:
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
        if any(map(graphs[1].has_effects, graphs[1])):
            raise NotStatic("the model has state")
        shared = SharedWeights(module)
        layers = [self._layer(node, shared) for node in _products(graphs[1])]
        while layers and not layers[-1]:  # a tied head is dear to run, and of no use here
            layers.pop()
        size = stack_size(graphs[0])
        walks = [
            self._walk(graph, [samples.for_graph(each, graph) for each in part], size)
            for part in (samples.fitting, samples.held_out)
            for graph in graphs
        ]
        progress = self.context.progress(layers, "refining weights", len(layers))
        for layer, *pauses in zip(progress, *walks, strict=False):
            (plain, *_), stacks = zip(*pauses, strict=True)
            if layer and layer.node not in self._done and is_editable(plain):
                self._done.update(layer.readers)
                original = MatrixView(plain)
                exact = original.matrix()
                fitting = _examples(original, exact, layer, *stacks[:2])
                self._improve(layer, fitting, _examples(original, exact, layer, *stacks[2:]))

    def _layer(self, node: ops.Linear, shared: SharedWeights) -> QuantizedLayer | None:
        scheme = Recipe.of(self.context).scheme_of(node)
        if not (scheme and node.filter.is_quantized and is_editable(node)) or node in self._done:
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

    def _walk(
        self, graph: Graph, samples: Sequence[Sample], size: int
    ) -> Iterator[tuple[ops.Linear, Stacks]]:
        """Runs the samples, and pauses before each of the `_products`."""
        interpreter = Interpreter(self.context)
        starts = range(0, len(samples), size)
        walks = [interpreter.walk(graph, samples[start : start + size]) for start in starts]
        for pauses in zip(*walks, strict=True):
            node, batches = pauses[0][0], [stacks for _, stacks in pauses]
            if is_product(node):
                yield node, batches
            elif (body := _decomposition(node)) and any(_products(body)):
                arguments = [
                    [
                        stacks[each][n] if each in stacks else each.data
                        for each in node.operands
                        if each
                    ]
                    for stacks, start in zip(batches, starts, strict=True)
                    for n in range(min(size, len(samples) - start))
                ]
                yield from self._walk(body, arguments, size)


def _proposals(
    step: LayerRefinement, layer: QuantizedLayer, current: Weights, fitting: Examples
) -> Iterator[Weights]:
    """The run would blame a failure on the pass that makes the sweep."""
    try:
        yield from step.propose(layer, current, fitting)
    except (CircleError, MemoryError):
        raise
    except Exception as error:
        raise PluginError(f"the pass {step.name} failed at {layer.node}: {error!r}") from error


def _products(graph: Graph) -> Iterator[ops.Linear]:
    """The layers in the order in which they run, with those inside composites."""
    for node in graph:
        if is_product(node):
            yield node
        elif body := _decomposition(node):
            yield from _products(body)


def _decomposition(node: Node) -> Graph | None:
    if isinstance(node, ops.StablehloComposite) and node.graph and node.graph.module:
        return node.graph.module.graphs[node.decomposition_subgraph_index]
    return None


def _examples(
    original: MatrixView, matrix: Array, layer: MatrixView, exact: Stacks, noisy: Stacks
) -> Examples:
    wanted = min(max(_ROWS_PER_INPUT * matrix.shape[1], _MIN_ROWS), _MAX_ROWS)

    def rows(view: MatrixView, batches: Stacks) -> Array:
        source, count = view.node.input, math.ceil(wanted / len(batches))
        drawn = (view.rows(stacks[source], count, n) for n, stacks in enumerate(batches))
        return np.concatenate(list(drawn), axis=1)

    targets = rows(original, exact) @ matrix + original.bias()
    clamp = ops.CLAMPS.get(original.node.options.get("activation", ops.Activation.NONE))
    return Examples(matrix, rows(layer, noisy), targets, clamp)
