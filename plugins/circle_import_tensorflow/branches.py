"""Settles TensorFlow 1's conditions, as those on a constant `is_training` that freezing leaves.

A Switch hands its input to one of two outputs, and the other is dead. Whatever reads or waits for a
dead tensor is dead too, up to the Merge that passes on the branch which is alive.
"""

from __future__ import annotations

import contextlib

import numpy as np

from circle_core import ModelError
from circle_importing.api import Operation, SourceGraph

_PASSING_ON = "Identity", "PlaceholderWithDefault", "Squeeze"


def without_control_flow(source: SourceGraph) -> SourceGraph:
    """The operations that are alive, without control inputs. What is settled becomes an Identity."""
    flags: dict[str, bool] = {}
    dead: set[str] = set()
    alive = []
    for operation in source.schedule():
        if _is_dead(operation, dead):
            dead.update(filter(None, operation.outputs))
            continue
        *results, _has_run = operation.outputs
        operation = _settled(operation._replace(outputs=results, dependencies=()), flags, dead)
        dead.update(name for name in results if name and name not in operation.outputs)
        if (flag := _flag(operation, flags)) is not None:
            flags |= dict.fromkeys(operation.outputs, flag)
        alive.append(operation)
    for name in dead.intersection(source.outputs):
        raise ModelError(f"the output {name!r} lies in a branch that is never taken")
    return source._replace(operations=alive)


def _is_dead(operation: Operation, dead: set[str]) -> bool:
    if operation.kind == "Merge":
        return dead.issuperset(operation.inputs)
    return not dead.isdisjoint(operation.needs)


def _settled(operation: Operation, flags: dict[str, bool], dead: set[str]) -> Operation:
    """A Switch on a known flag keeps only the output that is taken, and a Merge its live input."""
    match operation.kind, [name for name in operation.inputs if name not in dead]:
        case "Merge", [alive]:
            return operation._replace(kind="Identity", inputs=[alive])
        case "Switch", [data, condition] if condition in flags:
            taken = operation.outputs[1:2] if flags[condition] else operation.outputs[:1]
            return operation._replace(kind="Identity", inputs=[data], outputs=taken)
    return operation


def _flag(operation: Operation, flags: dict[str, bool]) -> bool | None:
    """The operation's result, if that is a known truth value."""
    first = flags.get(operation.inputs[0]) if operation.inputs else None
    if operation.kind == "Const":
        with contextlib.suppress(ModelError):  # its converter reports that, if it is needed
            value = operation.attributes.get("value")
            if isinstance(value, np.ndarray) and value.dtype == bool and value.size == 1:
                return bool(value.item())
    if operation.kind == "LogicalNot" and first is not None:
        return not first
    return first if operation.kind in _PASSING_ON else None
