"""What a module remembers of its file, so that what no pass touched is written as it was."""

from __future__ import annotations

from collections.abc import Callable

from .._errors import ModelError
from .._ir.module import Module
from .._ir.storage import Storage
from .._ir.types import DType, Shape
from .._ir.value import Value
from .metadata import CONTROL_DEPENDENCIES, control_dependencies
from .schema import Dialect

COMPRESSION = "COMPRESSION_METADATA"
_MEMORY_PLAN, _INTERFACE = "OfflineMemoryAllocation", "TFLITE_METADATA"
_STALE_AFTER_A_CHANGE = {"ONE_op_table", "ONE_execution_plan_table", _MEMORY_PLAN}
DESCRIBING_GRAPHS = {*_STALE_AFTER_A_CHANGE, CONTROL_DEPENDENCIES}


class Origin:
    """The numbering of a file's tensors and buffers, on which some metadata depend."""

    def __init__(
        self,
        module: Module,
        dialect: Dialect,
        tensors: list[list[Value]],
        buffers: list[Storage | None],
    ) -> None:
        self.dialect, self.tensors, self.buffers = dialect, tensors, buffers
        self._graphs = [(graph, list(graph.inputs)) for graph in module.graphs]
        self._types = self._current_types()
        self._interface = _interface(module)
        self._metadata = list(module.metadata)

    def is_untouched(self, module: Module) -> bool:
        return (
            self._graphs == [(graph, graph.inputs) for graph in module.graphs]
            and not any(graph._edited for graph in module.graphs)
            and self._types == self._current_types()
        )

    def still_true(self, module: Module, warn: Callable[[str], None]) -> list[tuple[str, bytes]]:
        """The metadata of a changed module, without or in place of what described the old one."""
        as_read = [
            entry for entry in module.metadata if any(entry is old for old in self._metadata)
        ]
        names = {name for name, _ in as_read}
        if COMPRESSION in names:
            raise ModelError(f"its weights are packed ({COMPRESSION}), so it cannot be rewritten")
        if _MEMORY_PLAN in names and _MEMORY_PLAN not in module.derived_metadata:
            warn(f"dropped the metadata {_MEMORY_PLAN}: the plan no longer fits the graph")
        if _INTERFACE in names and self._interface != _interface(module):
            warn(
                f"the inputs or outputs have changed, and {_INTERFACE} still describes the old ones"
            )
        stale = [entry for entry in as_read if entry[0] in _STALE_AFTER_A_CHANGE]
        return [
            (name, control_dependencies(module) if name == CONTROL_DEPENDENCIES else raw)
            for name, raw in module.metadata
            if (name, raw) not in stale
        ]

    def _current_types(self) -> list[tuple[DType, Shape]]:
        return [(value.dtype, value.shape) for values in self.tensors for value in values]


def _interface(module: Module) -> list[list[tuple[str, DType, Shape]]]:
    sides = module.main.inputs, module.main.outputs
    return [[(value.name, *value.type) for value in side] for side in sides]
