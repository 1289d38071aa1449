"""ONE's search: 16 bits for all operators on one side of a depth, which bisection finds."""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from os import PathLike

from circle_core import CircleError, Graph, Node, read_json
from circle_report.api import Reference, harm_of

from .choices import Choice, Chooser, sixteen_bits
from .settings import Settings


def depths(graph: Graph) -> dict[Node, int]:
    """The length of the longest path from an input to each node."""
    found: dict[Node, int] = {}
    for node in graph:
        earlier = (found[value.producer] for value in node.operands if value and value.producer)
        found[node] = 1 + max(earlier, default=0)
    return found


def bisected(chooser: Chooser, side: str, ratio: float) -> Choice:
    """The fewest operators whose mean absolute error is within `ratio` of the way from 16 to 8 bits."""
    wide = sixteen_bits(chooser.recipe)
    reference = Reference(chooser.context, chooser.module)
    depth = {node: at for node, at in depths(chooser.module.main).items() if chooser.is_free(node)}
    if side == "auto":
        side = _worse_side(depth, _errors(chooser, reference))
    levels = sorted(set(depth.values()), reverse=side == "back")

    def choice(count: int) -> Choice:
        widened = set(levels[:count])
        return {node: wide for node in depth if depth[node] in widened}

    @cache
    def error(count: int) -> float:
        return reference.mean_absolute_error(chooser.quantized(choice(count)))

    least, most = error(len(levels)), error(0)
    allowed = (1 - ratio) * least + ratio * most
    if most <= max(allowed, least):
        count = 0
    else:
        count = bisect.bisect(range(len(levels)), False, 1, key=lambda n: error(n) <= allowed)
    chooser.context.note(
        f"mean absolute error {error(count):.4g}: {most:.4g} with no operator in {wide.dtype}, "
        f"{least:.4g} with all"
    )
    return choice(count)


def _worse_side(depth: Mapping[Node, int], errors: Mapping[str, float]) -> str:
    middle = (min(depth.values(), default=0) + max(depth.values(), default=0)) / 2
    lean = sum(
        errors.get(node.result.name, 0) * ((at < middle) - (at > middle))
        for node, at in depth.items()
    )
    return "front" if lean > 0 else "back"


def _errors(chooser: Chooser, reference: Reference) -> Mapping[str, float]:
    """By the operators' names."""
    if path := chooser.context.settings(Settings).visq_file:
        return _read_visq(path)
    errors: defaultdict[str, float] = defaultdict(float)
    for source, noise in harm_of(reference, chooser.quantized({})).items():
        errors[source.value.name] += noise
    return errors


def _read_visq(path: str | PathLike[str]) -> dict[str, float]:
    try:
        return {name: float(error) for name, error in read_json(path)["error"][0].items()}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise CircleError(
            f'{path} is no file of visq, which holds {{"error": [{{NAME: NUMBER, ...}}]}}'
        ) from error
