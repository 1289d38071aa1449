"""ONE's JSON file of pairs, which names an operator by its result."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from circle_core import Array, CircleError, Declined, Module, NotStatic, require

from .pairs import Pair, pair_from


def as_patterns(pairs: Iterable[Pair], peaks: Mapping[Pair, Array]) -> list[dict[str, Any]]:
    return [
        {"front": pair.front.result.name, "back": pair.back.result.name, "type": "ScaleOnly"}
        | ({"act_scale": peaks[pair].tolist()} if pair in peaks else {})
        for pair in pairs
    ]


def from_patterns(entries: Any, module: Module, path: str) -> dict[Pair, Array]:
    """Each pair with its peaks. Of two entries for one pair, the last counts."""
    try:
        require(isinstance(entries, list), "expected a list of patterns")
        return dict(_parsed(entry, module) for entry in entries)
    except (Declined, NotStatic, ValueError, TypeError, OverflowError) as error:
        raise CircleError(f"{path}: {error}") from error


def _parsed(entry: Any, module: Module) -> tuple[Pair, Array]:
    for key in ("front", "back", "type", "act_scale"):
        require(isinstance(entry, dict) and key in entry, f"a pattern has no {key}")
    require(entry["type"] == "ScaleOnly", f"the type must be ScaleOnly, not {entry['type']!r}")
    nodes = [node for graph in module.graphs for node in graph if node.results]
    fronts, backs = (
        [node for node in nodes if node.result.name == entry[key]] for key in ("front", "back")
    )
    require(fronts, f"no operator's result is named {entry['front']!r}")
    require(backs, f"no operator's result is named {entry['back']!r}")
    pair = pair_from(fronts[0])
    require(pair.back in backs, f"{pair.front} leads to {pair.back}, not to {entry['back']!r}")
    given = entry["act_scale"]
    for number in given if isinstance(given, list) else [given]:
        is_number = isinstance(number, int | float) and not isinstance(number, bool)
        require(is_number, f"the act_scale of {pair.front} must hold numbers, not {number!r}")
    peaks = np.array(given, np.float64)
    require(
        peaks.shape == (pair.channels,) and ((peaks >= 0) & (peaks <= np.finfo("f").max)).all(),
        f"the act_scale of {pair.front} must be {pair.channels} numbers, finite and not negative",
    )
    return pair, peaks
