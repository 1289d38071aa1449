"""Finds the first operator that a runtime computes otherwise than our interpreter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from circle_core import Array, Node, Value

from ..execution import Interpreter
from ..fidelity import sqnr
from ..reals import from_real, is_scaled, to_real
from ..runtimes import RuntimeProcess
from .comparison import laid_out
from .history import History
from .runners import Entry, OnRuntime, Version

HARMLESS_SQNR = 40
"""An error of 1%, which 8 bits leave at best."""
_FLOAT_SQNR = 70
"""An error of 0.03%. Sums in another order stay well below that."""


def first_divergence(
    history: History, entry: Entry, process: RuntimeProcess, sample: Sequence[Array]
) -> str | None:
    """Each node gets the runtime's own operands, so that none is blamed for an error before it."""
    exposed = _with_all_results_as_outputs(history.final, entry)
    graph = exposed.graph(entry)
    reals = map(laid_out, sample, history.original.graph(entry).inputs, graph.inputs)
    inputs = list(map(from_real, graph.inputs, reals))
    outputs = OnRuntime(process, process.save(exposed.module), exposed, entry).run_elements(inputs)
    seen = dict(zip([*graph.inputs, *graph.outputs], [*inputs, *outputs], strict=True))

    interpreter = Interpreter(history.context, like_target=True)
    agreement = {
        node: _agreement(interpreter, node, seen)
        for node in graph
        if interpreter.can_run(node) and _is_replayable(node, seen)
    }
    grave = (node for node, decibels in agreement.items() if decibels < HARMLESS_SQNR)
    node = next(grave, None) or min(agreement, key=agreement.__getitem__, default=None)
    return f"{node} ({agreement[node]:.1f} dB)" if node and agreement[node] < _FLOAT_SQNR else None


def _with_all_results_as_outputs(version: Version, entry: Entry) -> Version:
    module, signature = version.module.copy(), version.signature(entry)
    graph = module.graphs[signature.graph if signature else 0]
    graph.outputs = [value for node in graph for value in node.results if not value.dtype.is_opaque]
    names = {f"output_{position}": position for position in range(len(graph.outputs))}
    module.signatures = [signature._replace(outputs=names)] if signature else []
    return Version(module, version.changes)


def _is_replayable(node: Node, seen: Mapping[Value, Array]) -> bool:
    return all(
        value in seen or (value.is_stored and not value.is_variable) for value in node.values
    )


def _agreement(interpreter: Interpreter, node: Node, seen: Mapping[Value, Array]) -> float:
    """In decibels, of its worst result. To differ by one step of an integer is only to round."""
    operands = [
        (seen[each] if each in seen else each.data) if each else None for each in node.operands
    ]
    worst = np.inf
    for result, ours in zip(node.results, interpreter.evaluate(node, operands), strict=True):
        theirs = seen[result]
        if ours.shape != theirs.shape:
            return -np.inf
        is_rounding = is_scaled(result) and np.allclose(ours.astype(float), theirs, 0, 1)
        if ours.dtype.kind in "biuf" and not is_rounding:
            worst = min(worst, sqnr(to_real(result, ours), to_real(result, theirs)))
    return worst
