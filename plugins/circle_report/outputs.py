"""What a model is judged by: each output, and each narrow part that is joined into one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from circle_core import Array, CircleError, Graph, Node, Value, ops, shape_text
from circle_interpreter.api import Fidelity, Interpreter
from circle_quantization.api import is_real

_NARROW = 1 / 8
"""A part that stays below this share of its output's peak has lost three bits, and is judged alone."""
_MAX_DEPTH = 16
"""Of joins and views behind an output. Detectors have three or four; this bounds the recursion."""


class Part(NamedTuple):
    """Some elements of an output. Among a detector's boxes, its scores could be lost unnoticed."""

    name: str
    output: int
    where: Array | None = None
    value: Value | None = None
    """The output, if the part is all of it."""

    def select(self, stacks: Sequence[Array]) -> Array:
        """Its elements for each sample. Only a whole output keeps its rows."""
        stack = stacks[self.output]
        if self.where is None and stack.ndim > 1:
            return stack
        rows = stack.reshape(len(stack), -1)
        return rows if self.where is None else rows[:, self.where]


class Comparison(NamedTuple):
    """A model's outputs against the reference's.

    Attributes:
        by_part: The name and the figures of each part.
    """

    by_part: list[tuple[str, Fidelity]]

    @property
    def worst(self) -> Fidelity:
        """The figures of the part with the lowest SQNR."""
        return min((each for _, each in self.by_part), key=lambda each: each.sqnr)

    @property
    def sqnr(self) -> float:
        """That of the worst part."""
        return self.worst.sqnr

    @property
    def assured_sqnr(self) -> float:
        """What other samples of the same kind can be expected to reach."""
        return min(each.assured_sqnr for _, each in self.by_part)


def real_outputs(graph: Graph) -> list[Value]:
    """The computed outputs. For one such as an ArgMax, the real numbers that it comes from."""
    found: list[Value] = []
    entered: set[Node] = set()
    pending = list(graph.outputs)
    for value in pending:
        if is_real(value):
            found += [] if value.is_stored else [value]
        elif (node := value.producer) and node not in entered:
            entered.add(node)
            pending += filter(None, node.operands)
    return found


def require_same_shapes(expected: Sequence[Array], actual: Sequence[Array]) -> None:
    """Takes the stacks of both models' outputs."""
    for wanted, found in zip(expected, actual, strict=True):
        if wanted.shape != found.shape:
            raise CircleError(
                f"an output's shape depends on the numbers, so its error cannot be measured: it is "
                f"{shape_text(wanted.shape[1:])} in float and {shape_text(found.shape[1:])} quantized",
                "--change-outputs can cut the model ahead of the operator that selects",
            )


def parts_of(
    interpreter: Interpreter, outputs: Sequence[Value], batches: Sequence[Sequence[Array]]
) -> Iterator[Part]:
    """`batches` hold the float model's `outputs`. What is zero throughout has no SQNR."""
    for index, output in enumerate(outputs):
        whole = Part(output.name, index, value=output)
        peak = _peak(whole, batches)
        sources: list[Value] = []
        labels = _labels(interpreter, output, sources, _MAX_DEPTH).ravel()
        if len(sources) > 1 and all(batch[index][0].size == labels.size for batch in batches):
            rest = np.ones(labels.size, bool)
            for label, source in enumerate(sources):
                part = Part(f"{source.name} in {output.name}", index, labels == label)
                if not source.is_stored and 0 < _peak(part, batches) < _NARROW * peak:
                    rest &= labels != label
                    yield part
            whole = whole if rest.all() else Part(output.name, index, rest)
        if peak:
            yield whole


def _peak(part: Part, batches: Sequence[Sequence[Array]]) -> float:
    sizes = (np.abs(part.select(batch)) for batch in batches)
    return max(float(size.max(initial=0, where=np.isfinite(size))) for size in sizes)


def _labels(interpreter: Interpreter, value: Value, sources: list[Value], depth: int) -> Array:
    """For each element, the number among `sources` of the tensor that it was copied from."""
    node = value.producer
    if depth and isinstance(node, (ops.Join, ops.View, ops.Transpose)):
        operands = list(filter(None, node.operands))
        if all(each.is_static and (is_real(each) or each.is_constant) for each in operands):
            labelled = [
                _labels(interpreter, each, sources, depth - 1) if is_real(each) else each.data
                for each in operands
            ]
            is_plain = node.options.get("activation") in (None, ops.Activation.NONE)
            if is_plain and len(labelled) == len(node.operands):
                return interpreter.evaluate(node, labelled)[0]
    sources.append(value)
    return np.full(value.default_shape, len(sources) - 1, np.float32)
