"""TFLite Micro's arena: a head that tensors share over time, and a tail that stays."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from circle_core import ModelError, Module, Node, Value, load, numbered_tensors, ops

from .kernels import ALIGNMENT, POINTER, aligned, persistent_bytes, scratch_buffers
from .lifetimes import Lifetimes, Span, bytes_of
from .packing import Block, Packing

PLAN = "OfflineMemoryAllocation"
"""The metadata that holds a version, a subgraph, a count, and then an offset for each tensor."""
_LEFT_TO_THE_RUNTIME = -1
_NEVER = Span(0, 0)

# The runtime's own structures, in a 64-bit build.
TENSOR_BYTES = 24
_INTERPRETER = 448
_SUBGRAPH = 32
_INTERFACE_TENSOR = 120
_RESOURCE = 48
_PLANNING_PER_TENSOR, _PLANNING_PER_BLOCK = 32, 40
_PREPARING_PER_TENSOR = 112
_SPARE_REQUESTS = 16
"""The room that it keeps free for the next kernel's requests for scratch buffers."""

Plan = Mapping[Value, int]
"""The offsets in the head that the file prescribes."""


class Arena:
    """What the runtime allocates for a module: `context.analysis(Arena, module)`."""

    def __init__(self, module: Module) -> None:
        self.lifetimes = Lifetimes(module)
        self.tensors = [value for values in numbered_tensors(module) for value in values]
        self._module = module
        self._nodes = [node for graph in module.graphs for node in graph]
        self._computed = [
            value
            for value in self.tensors
            if bytes_of(value) and not (value.is_stored or value.is_variable)
        ]
        self._scratch = [
            Block(self.lifetimes.nodes.get(node, _NEVER), aligned(size))
            for node in self._nodes
            for size in scratch_buffers(node)
        ]

    def size(self, plan: Plan) -> int:
        """The bytes that the runtime needs under that plan, which may be empty."""
        return max(self.head(plan), self._setup) + self.tail + ALIGNMENT

    @cached_property
    def least_size(self) -> int:
        return self.size(self.best_plan)

    def head(self, plan: Plan) -> int:
        """The runtime places what the plan leaves out: largest first, and the last of equals."""
        packing = Packing([*map(self._block, self._computed), *self._scratch])
        fixed = {index: plan[value] for index, value in enumerate(self._computed) if value in plan}
        others = [index for index in reversed(range(len(packing.blocks))) if index not in fixed]
        others.sort(key=lambda index: -packing.blocks[index].size)
        return packing.extent(packing.first_fit(others, fixed))

    @cached_property
    def tail(self) -> int:
        main = self._module.main
        variables = [bytes_of(value) for value in self.tensors if value.is_variable]
        return (
            _INTERPRETER
            + _SUBGRAPH * len(self._module.graphs)
            + _INTERFACE_TENSOR * (len(main.inputs) + len(main.outputs))
            + TENSOR_BYTES * len(self.tensors)
            + POINTER * len(self._scratch)
            + sum(map(persistent_bytes, self._nodes))
            + sum(map(aligned, variables))
            + sum(_RESOURCE + aligned(size) for size in self._resources().values())
        )

    @cached_property
    def best_plan(self) -> Plan:
        """Empty unless it beats the runtime's own greedy planner. It has only known sizes."""
        blocks = self.shared_blocks
        offsets = Packing([*blocks.values(), *self._scratch]).tightest()
        starts = {value: offsets[index] for index, value in enumerate(blocks)}
        plan = {value: starts[owner(value)] for value in self._computed if value.is_static}
        return plan if self.head(plan) < self.head({}) else {}

    @cached_property
    def shared_blocks(self) -> dict[Value, Block]:
        """The blocks of a plan, by the first tensor in each."""
        blocks: dict[Value, Block] = {}
        for value in self._computed:
            first, (span, size) = owner(value), self._block(value)
            blocks[first] = Block(
                span.joined(blocks[first].span) if first in blocks else span, size
            )
        return blocks

    @property
    def loads(self) -> list[Block]:
        """All that a plan must find room for."""
        return [*self.shared_blocks.values(), *self._scratch]

    def encoded(self, plan: Plan) -> bytes:
        offsets = [plan.get(value, _LEFT_TO_THE_RUNTIME) for value in self.tensors]
        return np.array([0, 0, len(offsets), *offsets], "<i4").tobytes()

    def decoded(self, raw: bytes) -> Plan:
        offsets = np.frombuffer(raw, "<i4", len(raw) // 4)[3:].tolist()
        if len(offsets) != len(self.tensors):
            raise ModelError(
                f"its {PLAN} places {len(offsets)} tensors, but it has {len(self.tensors)}, "
                "so TFLite Micro will not load it"
            )
        pairs = zip(self.tensors, offsets, strict=True)
        return {value: offset for value, offset in pairs if offset != _LEFT_TO_THE_RUNTIME}

    def _block(self, value: Value) -> Block:
        return Block(self.lifetimes.values.get(value, _NEVER), aligned(bytes_of(value)))

    def _resources(self) -> dict[object, int]:
        """The sizes of the resource variables, which handles of the same name share."""
        sizes: dict[object, int] = {}
        for node in self._nodes:
            if isinstance(node, ops.AssignVariable):
                handle = node.resource.producer
                sizes[tuple(handle.options.values()) if handle else node] = bytes_of(node.value)
        return sizes

    @cached_property
    def _setup(self) -> int:
        """The head also holds the runtime's notes while it prepares the kernels, and plans."""
        planning = _PLANNING_PER_TENSOR * (len(self.tensors) + len(self._scratch))
        planning += _PLANNING_PER_BLOCK * (len(self._computed) + len(self._scratch))
        preparing = max(map(_preparing, self._nodes), default=0)
        requests = ALIGNMENT * (len(self._scratch) + _SPARE_REQUESTS)
        return requests + max(planning, preparing)


def _preparing(node: Node) -> int:
    """A kernel unpacks its tensors, with a zero point for each scale. Some do that twice."""
    times = 1 if isinstance(node, ops.UnidirectionalSequenceLSTM) else 2
    scales = sum(len(value.qparam.scale) for value in node.values if value.qparam)
    return times * (_PREPARING_PER_TENSOR * len(node.values) + 4 * scales)


def owner(value: Value) -> Value:
    """A Reshape's result may lie on its input, and then the kernel copies nothing."""
    while isinstance(reshape := value.producer, ops.Reshape):
        source = reshape.input
        is_computed = source.is_static and not (source.is_stored or source.is_variable)
        if not is_computed or bytes_of(source) != bytes_of(value):
            break
        value = source
    return value


def offline_plan(module: Module) -> bytes | None:
    """The metadata `PLAN`, if a plan is of any use."""
    arena = Arena(module)
    return arena.encoded(arena.best_plan) if arena.best_plan else None


def arena_size(model_file: bytes) -> int:
    """The bytes that TFLite Micro needs for a model, with the plan that it may hold."""
    written = load(model_file)
    arena, metadata = Arena(written), dict(written.metadata)
    return arena.size(arena.decoded(metadata[PLAN]) if PLAN in metadata else {})
