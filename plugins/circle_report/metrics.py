"""The measures of `--metrics`: those of ONE's `circle-eval-diff`, and those for transformers.

Each is a mean over the samples.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from circle_calibrate.api import samples_of
from circle_core import Array, Module, unknown
from circle_interpreter.api import Fidelity

from .outputs import require_same_shapes
from .reference import Reference
from .runner import Runner
from .settings import Settings


class Metric(NamedTuple):
    """`measure` takes one sample of the float and of the quantized output."""

    title: str
    measure: Callable[[Array, Array], float]
    unit: str = ""


def _mean_absolute_error(expected: Array, actual: Array) -> float:
    return float(np.abs(expected - actual).mean())


def _mean_squared_error(expected: Array, actual: Array) -> float:
    return float(np.square(expected - actual).mean())


def _mean_percentage_error(expected: Array, actual: Array) -> float:
    """Zeros have no percentage, and are left out."""
    counted = expected != 0
    return 100 * float(
        np.abs(1 - actual[counted] / expected[counted]).sum() / max(counted.sum(), 1)
    )


def _peak_error_to_interval(expected: Array, actual: Array) -> float:
    """A constant output has no interval; its error is given as it is."""
    return float(np.abs(expected - actual).max() / (np.ptp(expected) or 1))


def _top_match(count: int, expected: Array, actual: Array) -> float:
    wanted, found = (
        np.argsort(-each, axis=None, kind="stable")[:count] for each in (expected, actual)
    )
    return float(np.isin(wanted, found).mean())


def _by_row(figure: str, expected: Array, actual: Array) -> float:
    """A figure of `Fidelity`, which takes each row along the last axis alone."""
    fidelity = Fidelity(logits=figure == "kl_divergence")
    fidelity.add(expected, actual)
    found: float | None = getattr(fidelity, figure)
    return math.nan if found is None else found


ONES_METRICS = {
    "mae": Metric("MAE", _mean_absolute_error),
    "mape": Metric("MAPE", _mean_percentage_error, "%"),
    "mpeir": Metric("MPEIR", _peak_error_to_interval),
    "mse": Metric("MSE", _mean_squared_error),
    "top1_match": Metric("Mean Top-1 match ratio", partial(_top_match, 1)),
    "top5_match": Metric("Mean Top-5 match ratio", partial(_top_match, 5)),
}
METRICS = ONES_METRICS | {
    "cosine": Metric("Mean cosine", partial(_by_row, "cosine")),
    "kl": Metric("Mean KL divergence", partial(_by_row, "kl_divergence")),
    "top1_agreement": Metric("Top-1 agreement by row", partial(_by_row, "top1_agreement")),
}


def metric_names(given: str | Sequence[str]) -> list[str]:
    names = [
        str(name).strip().lower()
        for name in (given.split(",") if isinstance(given, str) else given)
    ]
    for name in names:
        if name not in METRICS:
            raise unknown("metric", name, METRICS)
    return names


def measure(reference: Reference, module: Module, names: Sequence[str]) -> Array:
    """A row for each of the reference's outputs, with each metric over all of the run's samples."""
    figures = [
        [[METRICS[name].measure(*pair) for name in names] for pair in pairs]
        for pairs in _output_pairs(reference, module)
    ]
    return np.asarray(np.mean(figures, axis=0))


def _output_pairs(reference: Reference, module: Module) -> Iterator[list[tuple[Array, Array]]]:
    context = reference.context
    prefix = context.settings(Settings).dump_outputs
    samples = samples_of(context, reference.module).entries[reference.draw.graph]
    runners = [Runner(context, each, reference.draw) for each in (reference.module, module)]
    for number, sample in enumerate(context.progress(samples, "comparing")):
        results = [runner.outputs([sample]) for runner in runners]
        require_same_shapes(*results)
        for model, stacks in zip(("first", "second"), results, strict=True):
            for place, stack in enumerate(stacks if prefix else ()):
                context.files.write(f"{prefix}.{number}.{model}.output{place}", stack.tobytes())
        expected, actual = (
            [
                np.atleast_1d(stack[0]).astype(np.float64) if stack.size else np.zeros(1)
                for stack in stacks
            ]
            for stacks in results
        )
        yield list(zip(expected, actual, strict=True))
