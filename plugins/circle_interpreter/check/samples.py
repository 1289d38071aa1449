"""What a check feeds the model: the user's data, or else made-up inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from circle_core import Array, CircleError, Graph, Value

from ..inputs import generated_inputs, masks_of, with_masks
from ..limits import EndlessLoop
from ..reals import to_real
from .comparison import Incomparable
from .runners import OnInterpreter, Runner

_FLOATS: Sequence[Callable[[Array], Array]] = (np.positive, np.abs, lambda x: 8 * x)
"""Normal numbers; some that a root or a logarithm accepts; and some that reach every clamp."""


class Trial(NamedTuple):
    """A sample, and the original's outputs for it on the interpreter. Both are real numbers.

    Attributes:
        earlier: The samples that have gone before it in its stream, and so have set the variables.
    """

    sample: Sequence[Array]
    expected: Sequence[Array]
    earlier: Sequence[Sequence[Array]] = ()

    def begin(self, *runners: Runner | None) -> None:
        """Prepares runners that see every trial, in order."""
        for runner in filter(None, runners) if not self.earlier else ():
            runner.reset()

    def limited_to(self, graph: Graph) -> Trial:
        """Without the inputs that stand for operators which the interpreter has cut out."""
        count = len(graph.inputs)
        earlier = (
            [sample[:count] for sample in self.earlier] if self.sample[count:] else self.earlier
        )
        return Trial(self.sample[:count], self.expected, earlier)


def given_trials(
    original: OnInterpreter, streams: Iterable[Iterable[Sequence[Array]]]
) -> Iterator[Trial]:
    inputs = original.graph.inputs
    cut_results = generated_inputs(original.graph)[original.own_inputs :] if original.cut else []
    for stream in streams:
        original.reset()
        earlier: list[Sequence[Array]] = []
        for elements in stream:
            sample = list(map(to_real, inputs, [*elements, *cut_results]))
            yield Trial(sample, original.run(sample), earlier)
            earlier.append(sample)


def generated_trials(
    original: OnInterpreter, *, vary_sizes: bool, as_stream: bool
) -> Iterator[Trial]:
    """Leaves out samples that the model cannot take, unless that is all of them."""
    graph, faults, has_run = original.graph, [], False
    masks = masks_of(graph)
    vary_sizes = vary_sizes and not as_stream and not all(each.is_static for each in graph.inputs)
    earlier: list[Sequence[Array]] = []
    for seed in range(len(_FLOATS) + bool(masks)):
        # Many a model leaves an axis open, and yet works only with a length of 1.
        for size in [1 + seed, 1] if vary_sizes and seed else [1]:
            if not earlier:
                original.reset()
            try:
                sample = _generated_sample(graph, seed, size, masks)
                expected = original.run(sample)
            except CircleError as fault:
                faults.append(fault)
                earlier = []
            else:
                has_run = True
                yield Trial(sample, expected, earlier)
                earlier = [*earlier, sample] if as_stream else []
                break
        if faults and isinstance(faults[-1], EndlessLoop):
            break
    if not has_run:
        raise Incomparable(f"the model doesn't run on generated inputs: {faults[0]}; try --data")


def _generated_sample(graph: Graph, seed: int, size: int, masks: set[Value]) -> list[Array]:
    """The one after a sample for each of `_FLOATS` has the masks."""
    vary = _FLOATS[seed % len(_FLOATS)]
    elements = generated_inputs(graph, seed, dynamic_size=size)
    elements = [vary(each) if each.dtype.kind == "f" else each for each in elements]
    sample = list(map(to_real, graph.inputs, elements))
    return with_masks(graph, sample, masks) if seed == len(_FLOATS) else sample
