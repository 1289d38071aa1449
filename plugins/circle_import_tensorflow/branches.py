"""Settles TensorFlow 1's conditions, as those on a constant `is_training` that freezing leaves.

A Switch hands its input to one of two outputs, and the other is dead. Whatever reads or waits for a
dead tensor is dead too, up to the Merge that passes on the branch which is alive.
"""

from __future__ import annotations

import contextlib

import numpy as np

from circle_core import ModelError
from circle_importing.api import Operation, Region

_PASSING_ON = "Identity", "PlaceholderWithDefault", "Squeeze", "Switch"


def without_control_flow(region: Region) -> Region:
    """The operations that are alive, with no control inputs. A settled Switch or Merge passes on."""
    flags: dict[str, bool] = {}
    dead: set[str] = set()
    alive = []
    for operation in region.schedule():
        *tensors, _ = operation.outputs
        live_inputs = [name for name in operation.inputs if name not in dead]
        if operation.kind == "Merge" and len(live_inputs) == 1:
            operation = operation._replace(kind="Identity", inputs=live_inputs)
        elif not dead.isdisjoint(operation.needs) and not (
            operation.kind == "Merge" and live_inputs
        ):
            dead.update(filter(None, operation.outputs))
            continue
        if (flag := _flag(operation, flags)) is not None:
            flags |= dict.fromkeys(filter(None, tensors), flag)
        if operation.kind == "Switch" and len(live_inputs) == 2 and live_inputs[1] in flags:
            taken = tensors[flags[live_inputs[1]] :][:1]
            dead.update(name for name in tensors if name and name not in taken)
            operation, tensors = operation._replace(kind="Identity", inputs=live_inputs[:1]), taken
        alive.append(operation._replace(outputs=tensors, dependencies=()))
    for name in dead.intersection(region.outputs):
        raise ModelError(f"the output {name!r} lies in a branch that is never taken")
    return region._replace(operations=alive)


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
