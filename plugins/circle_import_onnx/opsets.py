"""What ONNX's own operator sets say of an operation."""

from __future__ import annotations

from typing import Any

import onnx

from circle_core import require
from circle_importing.api import Operation

_OLDEST_OPSET = 7
"""Before it, operators broadcast by other rules than numpy's, and some train by default."""


def schema_of(kind: str, version: int) -> Any:
    """None if ONNX has no such operator in that version."""
    try:
        return onnx.defs.get_schema(kind, max(0, min(version, onnx.defs.onnx_opset_version())))
    except onnx.defs.SchemaError:
        return None


def require_known_meaning(operation: Operation) -> None:
    """Refuses an operator of an older set than the converters know, if it has changed since."""
    if operation.version < _OLDEST_OPSET and (oldest := schema_of(operation.kind, _OLDEST_OPSET)):
        require(
            oldest.since_version <= operation.version,
            f"its meaning before opset {_OLDEST_OPSET} is not translated; export it with a later one",
        )
