"""What a check feeds the model: the user's data, or else made-up inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from circle_core import Array, CircleError, Graph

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
    earlier: list[Sequence[Array]] = []
    for seed, vary in enumerate([*_FLOATS, _FLOATS[0]] if masks else _FLOATS):
        if not earlier:
            original.reset()
        try:
            size = 1 + seed if vary_sizes and not as_stream else 1
            elements = generated_inputs(graph, seed, dynamic_size=size)
            elements = [vary(each) if each.dtype.kind == "f" else each for each in elements]
            sample = list(map(to_real, graph.inputs, elements))
            if seed == len(_FLOATS):
                sample = with_masks(graph, sample, masks)
            expected = original.run(sample)
        except CircleError as fault:
            faults.append(fault)
            earlier = []
            if isinstance(fault, EndlessLoop):
                break
        else:
            has_run = True
            yield Trial(sample, expected, earlier)
            earlier = [*earlier, sample] if as_stream else []
    if not has_run:
        raise Incomparable(f"the model doesn't run on generated inputs: {faults[0]}; try --data")
