"""What a check feeds the model: the user's data, or else made-up inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from circle_core import Array, CircleError

from ..inputs import generated_inputs
from ..limits import EndlessLoop
from ..reals import to_real
from .comparison import Incomparable
from .runnable import Runnable

Trial = tuple[Sequence[Array], Sequence[Array]]
"""A sample, and the original's outputs for it. Both are real numbers."""

_FLOATS: Sequence[Callable[[Array], Array]] = (np.positive, np.abs, lambda x: 8 * x)
"""Normal numbers; some that a root or a logarithm accepts; and some that reach every clamp."""


def given_trials(original: Runnable, samples: Iterable[Sequence[Array]]) -> Iterator[Trial]:
    inputs = original.graph.inputs
    cut_results = generated_inputs(original.graph)[original.own_inputs :] if original.cut else []
    for elements in samples:
        sample = list(map(to_real, inputs, [*elements, *cut_results]))
        yield sample, original.run(sample)


def generated_trials(original: Runnable, *, vary_sizes: bool) -> Iterator[Trial]:
    """Leaves out samples that the model cannot take, unless that is all of them."""
    graph, faults, has_run = original.graph, [], False
    for seed, vary in enumerate(_FLOATS):
        try:
            elements = generated_inputs(graph, seed, dynamic_size=1 + seed * vary_sizes)
            elements = [vary(each) if each.dtype.kind == "f" else each for each in elements]
            sample = list(map(to_real, graph.inputs, elements))
            expected = original.run(sample)
        except CircleError as fault:
            faults.append(fault)
            if isinstance(fault, EndlessLoop):
                break
        else:
            has_run = True
            yield sample, expected
    if not has_run:
        raise Incomparable(f"the model doesn't run on generated inputs: {faults[0]}; try --data")
