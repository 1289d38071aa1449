"""The findings on each layer: its errors, its numbers against its grid, and the likely cause."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import attrs
import numpy as np

from circle_calibrate.api import TensorStatistics
from circle_core import Array, Module, Value
from circle_interpreter.api import Fidelity, Interpreter, batches, in_parallel, to_real
from circle_quantization.api import Recipe, Tie

from .harm import harm_of
from .reference import Reference
from .runner import Runner
from .sources import Source, Stacks, coarsest, counterparts
from .work import work_of

_WORK, _LEAST_SAMPLES = 100_000_000, 8
"""Each sample runs three times here. The figures of a layer settle sooner than the outputs' do."""
_WIDE = 4
"""A grid that is so many times as wide as need be wastes two bits."""
_BULK = 0.999
"""If this share of the numbers would fit a grid that much narrower, the rest are outliers."""
_MASK = -5e3
"""Half of the least number by which exporters mask attention."""


class Cause(enum.Enum):
    """Why a layer adds noise, and what is likely to help."""

    WEIGHTS = "coarse weights", "--effort high rounds them better; in float32 they are exact"
    CLIPPING = "clipping", "calibrate on more samples, or with --ranges minmax"
    SHARED = "range shared with a wider tensor", "give the operator that joins them more bits"
    FIXED = "range fixed by the kernel", "no range can be chosen, so only more bits help"
    OUTLIERS = "outliers stretch the range", "--effort high clips them; more bits keep them"
    ROUNDING = "rounding", "its range fits, so only more bits help"

    def __init__(self, label: str, remedy: str) -> None:
        self.label, self.remedy = label, remedy


@attrs.define(eq=False, slots=False)
class Finding:
    """What became of one layer: of an activation of the float model.

    Attributes:
        twin: The value that has its place in the quantized model.
        own: Its error if its operands were exact: that of its `weights`, and of its rounding.
        accumulated: Its error in a run of the quantized model.
        shares: Its sources, each with the share of the outputs' noise that comes from it.
    """

    number: int
    value: Value
    twin: Value
    shares: dict[Source, float] = attrs.field(factory=dict)
    own: Fidelity = attrs.field(factory=Fidelity)
    weights: Fidelity = attrs.field(factory=Fidelity)
    accumulated: Fidelity = attrs.field(factory=Fidelity)
    seen: TensorStatistics = attrs.field(factory=TensorStatistics)
    cause: Cause | None = None

    @property
    def kind(self) -> str:
        return self.value.producer.kind if self.value.producer else "Input"

    @property
    def share(self) -> float:
        return sum(self.shares.values())

    @property
    def share_of_weights(self) -> float:
        return sum(share for source, share in self.shares.items() if source.is_weights)

    @property
    def extremes(self) -> tuple[float, float]:
        """Of the float model's numbers."""
        return min(self.seen.minima, default=0), max(self.seen.maxima, default=0)

    @cached_property
    def covered(self) -> tuple[float, float] | None:
        """The ends of its grid; None if it stays float."""
        like = coarsest(self.twin)
        if like is None:
            return None
        low, high = to_real(like, np.array(like.dtype.limits, like.dtype.numpy)).tolist()
        return low, high

    @property
    def distribution(self) -> tuple[Array, Array]:
        """Numbers in rising order, and how many elements have about each."""
        if self.seen.histogram is None or not self.seen.histogram.bins.size:
            return np.zeros(1), np.ones(1)
        centres = self.seen.histogram.centres.astype(np.float64).clip(*self.extremes)
        order = centres.argsort()
        return centres[order], self.seen.histogram.counts[order]

    def as_dict(self) -> dict[str, Any]:
        return {
            "name": self.value.name,
            "operator": self.kind,
            "type": str(self.twin.dtype),
            "share": self.share,
            "own_sqnr": finite_or_none(self.own.sqnr),
            "accumulated_sqnr": finite_or_none(self.accumulated.sqnr),
            "cause": self.cause and self.cause.label,
        }


def share_of_weights(layers: Sequence[Finding]) -> float:
    """The part of the outputs' noise that wider activations would leave."""
    return sum(layer.share_of_weights for layer in layers)


def finite_or_none(number: float | None) -> float | None:
    """JSON has no infinity."""
    return number if number is not None and np.isfinite(number) else None


def analyse(reference: Reference, module: Module) -> list[Finding]:
    """The layers of the reference's graph, in its order."""
    context = reference.context
    runners = [Runner(context, each, reference.draw) for each in (reference.module, module)]
    twins = counterparts(*(runner.graph for runner in runners))
    layers = {value: Finding(number, value, twins[value]) for number, value in enumerate(twins)}
    harm = harm_of(reference, module)
    all_noise = sum(harm.values()) or 1
    for source, noise in harm.items():
        layers[source.value].shares[source] = noise / all_noise

    count = max(_WORK // work_of(reference.graph), _LEAST_SAMPLES)
    chosen = list(batches(reference.graph, reference.samples[:count]))
    traces = [map(runner.trace, chosen) for runner in runners]
    for _ in context.progress(chosen, "comparing the layers"):
        exact, actual = in_parallel(next, traces)
        observe = partial(_observe, runners[0].interpreter, exact, actual)
        for _ in in_parallel(observe, layers.values()):
            pass
    for layer in layers.values():
        layer.cause = _cause(layer, Recipe.of(context))
    return list(layers.values())


def _observe(interpreter: Interpreter, exact: Stacks, actual: Stacks, layer: Finding) -> None:
    disturbed = exact[layer.value]
    expected = _without_mask(disturbed, layer)
    layer.seen.observe(expected, histogram=True)
    if actual[layer.twin].shape == expected.shape:  # after a Where, the numbers decide the shape
        layer.accumulated.add_energies(expected, to_real(layer.twin, actual[layer.twin]))
    for source in layer.shares:
        disturbed = source.disturb(interpreter, disturbed, exact)
        if source.is_weights:
            layer.weights.add_energies(expected, disturbed)
    if layer.shares:
        layer.own.add_energies(expected, disturbed)


def _without_mask(stack: Array, layer: Finding) -> Array:
    """An attention mask is cut short on purpose. As NaN, its elements are not counted."""
    low, _ = layer.covered or (0, 0)
    limit = min(_MASK, _WIDE * low)
    return np.where(stack < limit, np.nan, stack) if low and stack.min(initial=0) < limit else stack


def _cause(layer: Finding, recipe: Recipe) -> Cause | None:
    if not layer.share:
        return None
    like, covered = coarsest(layer.twin), layer.covered
    if not (like and like.qparam and covered) or layer.share_of_weights > layer.share / 2:
        return Cause.WEIGHTS
    numbers, counts = layer.distribution
    step, reach = like.qparam.scale[0], max(map(abs, covered))
    clipping_noise = np.square(numbers - numbers.clip(*covered)) @ counts
    rounding_noise = np.minimum(np.square(numbers), step**2 / 12) @ counts
    if clipping_noise > rounding_noise:
        return Cause.CLIPPING
    if _is_fixed(like, recipe):
        return Cause.FIXED
    neighbours = filter(None, [layer.value.producer, *layer.value.users])
    is_tied = any(recipe.tie_of(node) is not Tie.NONE for node in neighbours)
    if is_tied and reach > _WIDE * max(map(abs, layer.extremes)):
        return Cause.SHARED
    in_bulk = counts[np.abs(numbers) < reach / _WIDE].sum() / counts.sum()
    return Cause.OUTLIERS if in_bulk > _BULK else Cause.ROUNDING


def _is_fixed(value: Value, recipe: Recipe) -> bool:
    node = value.producer
    return bool(node and (scheme := recipe.recognise(node)) and scheme.fixed_for(node))
