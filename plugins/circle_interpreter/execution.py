"""Runs graphs and single nodes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from circle_core import Array, CircleError, Context, Graph, Node, Value, ops

from .kernels.elementwise import FUNCTIONS

Observer = Callable[[Value, Array], None]


class NoKernel(CircleError):
    """No plugin of the run can compute an operator."""


class Interpreter:
    """Runs models with the kernels of a run's plugins."""

    def __init__(self, context: Context) -> None:
        self._kernels = context.table("circle_kernels")

    def run(
        self, graph: Graph, inputs: Sequence[Array], observe: Observer | None = None
    ) -> list[Array]:
        """The graph's outputs. `observe` sees each input and each result as it comes."""
        arrays: dict[Value, Array] = {}

        def keep(values: Sequence[Value], computed: Sequence[Array]) -> None:
            for value, array in zip(values, computed, strict=True):
                arrays[value] = array
                if observe:
                    observe(value, array)

        def read(value: Value) -> Array:
            return arrays[value] if value in arrays else value.data

        keep(graph.inputs, inputs)
        for node in graph:
            keep(
                node.results,
                self.evaluate(node, [read(value) if value else None for value in node.operands]),
            )
        return list(map(read, graph.outputs))

    def evaluate(self, node: Node, operands: Sequence[Array | None]) -> list[Array]:
        """The results of one node, each in the type of its value."""
        kernel = self._kernels.find(node)
        if kernel is None:
            raise NoKernel(f"there is no kernel for {node}")
        computed = kernel(node, *operands)
        if isinstance(node, ops.Activated) and node.activation in ops.ACTIVATION_OPERATORS:
            computed = FUNCTIONS[ops.ACTIVATION_OPERATORS[node.activation]](computed)
        arrays = computed if isinstance(computed, list | tuple) else [computed]
        return [
            np.asarray(array, value.dtype.numpy)
            for array, value in zip(arrays, node.results, strict=True)
        ]
