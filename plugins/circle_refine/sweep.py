"""Goes through a quantized model's layers in order, beside its float original."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from circle_calibrate.api import Sample
from circle_core import Array, Graph, Module, NotStatic, Phase, Value, ops
from circle_interpreter.api import Interpreter, can_stack, stack_size, to_real
from circle_quantization.api import Recipe
from circle_report.api import KeepFloatModel, Samples, float_model

from .layers import MatrixView, QuantizedLayer, Weights, is_editable, is_product
from .refinement import Refinement

_ROWS_PER_INPUT, _MIN_ROWS, _MAX_ROWS = 32, 1 << 11, 1 << 14
"""How many of a layer's rows are drawn. More hardly change the result."""

Stacks = list[Mapping[Value, Array]]


class Examples(NamedTuple):
    """What a layer gets from the quantized layers before it, and what the float model gives there."""

    rows: Array
    targets: Array
    clamp: tuple[float, float]
    """The bounds of the fused activation, beyond which an error does no harm."""

    def residual(self, matrix: Array, bias: Array | float = 0) -> Array:
        return np.asarray(self.targets - self.rows @ matrix - bias)

    def error(self, weights: Weights) -> float:
        results = self.rows @ weights.matrix + weights.bias
        return float(np.square(results.clip(*self.clamp) - self.targets.clip(*self.clamp)).mean())


class LayerRefinement(Refinement):
    """Gives each layer in turn the best of some proposed weights, by its held-out examples.

    A layer sees the error of those before it, with their new weights, and can make up for it.
    """

    phase = Phase.REFINE
    requires = (KeepFloatModel.name,)
    weights_only = True

    def propose(self, layer: QuantizedLayer, exact: Array, fitting: Examples) -> Iterable[Weights]:
        """Weights on their grid, for a layer whose float matrix is `exact`."""
        raise NotImplementedError

    def float_model(self, module: Module) -> Module:
        return float_model(self.context)

    def refine(self, module: Module, samples: Samples) -> bool:
        changed = False
        try:
            for layer, original, fitting, held_out in self._sweep(module, samples):
                current = layer.weights()
                proposals = self.propose(layer, original.matrix(), fitting)
                best = min([current, *proposals], key=held_out.error)
                if best is not current:
                    layer.assign(best)
                    changed = True
        except NotStatic as obstacle:
            self.context.warn(f"weights are not refined any further: {obstacle}")
        return changed

    def _sweep(
        self, module: Module, samples: Samples
    ) -> Iterator[tuple[QuantizedLayer, MatrixView, Examples, Examples]]:
        recipe, graphs = Recipe.of(self.context), (self.float_model(module).main, module.main)
        if not can_stack(module.main):
            raise NotStatic("the model has state or control flow")
        size = stack_size(graphs[0])
        walks = (
            self._layers(graph, [samples.for_graph(each, graph) for each in part], size)
            for part in (samples.fitting, samples.held_out)
            for graph in graphs
        )
        total = sum(map(is_product, module.main))
        for pauses in self.context.progress(zip(*walks, strict=True), self.name, total):
            (plain, node, *_), stacks = zip(*pauses, strict=True)
            scheme, qparam = recipe.scheme_of(node), node.filter.qparam
            if scheme and qparam and node.filter.is_quantized and is_editable(plain):
                layer, original = QuantizedLayer(node, scheme, qparam), MatrixView(plain)
                fitting = _examples(original, layer, *stacks[:2])
                held_out = _examples(original, layer, *stacks[2:])
                yield layer, original, fitting, held_out

    def _layers(
        self, graph: Graph, samples: Sequence[Sample], size: int
    ) -> Iterator[tuple[ops.Linear, Stacks]]:
        """Runs the samples, and pauses before each layer."""
        interpreter = Interpreter(self.context)
        walks = [
            interpreter.walk(graph, samples[start : start + size])
            for start in range(0, len(samples), size)
        ]
        for pauses in zip(*walks, strict=True):
            if is_product(node := pauses[0][0]):
                yield node, [stacks for _, stacks in pauses]


def _examples(original: MatrixView, layer: MatrixView, exact: Stacks, noisy: Stacks) -> Examples:
    matrix = original.matrix()
    wanted = min(max(_ROWS_PER_INPUT * matrix.shape[1], _MIN_ROWS), _MAX_ROWS)

    def rows(view: MatrixView, batches: Stacks) -> Array:
        source, count = view.node.input, math.ceil(wanted / len(batches))
        real = (to_real(source, stacks[source]) for stacks in batches)
        return np.concatenate([view.rows(each, count, n) for n, each in enumerate(real)], axis=1)

    targets = rows(original, exact) @ matrix + original.bias()
    clamp = ops.CLAMPS.get(
        original.node.options.get("activation", ops.Activation.NONE), (-math.inf, math.inf)
    )
    return Examples(rows(layer, noisy), targets, clamp)
