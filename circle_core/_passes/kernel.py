"""One row of a target's table: the forms of an operator that a runtime has a kernel for."""

from __future__ import annotations

import enum
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

from .. import ops
from .._ir.node import Node
from .._ir.types import DType
from .._ir.value import Value

Limit = Callable[[Any], str | None]
"""Gives the reason why a kernel won't do for a node, or else None."""


class Tie(enum.Flag):
    """Which way quantization parameters travel across a kernel that needs them equal."""

    NONE = 0
    FORWARD = enum.auto()
    """The results have the input's."""
    BACKWARD = enum.auto()
    """The inputs have the result's."""
    BOTH = FORWARD | BACKWARD


class Precision(enum.Flag):
    """The kind of numbers that a node works on. A runtime has a kernel for each, or none."""

    FLOAT32 = enum.auto()
    FLOAT16 = enum.auto()
    INT8 = enum.auto()
    """Quantized, as are UINT8 and INT16."""
    UINT8 = enum.auto()
    INT16 = enum.auto()
    WEIGHTS8 = enum.auto()
    """Float activations, with quantized weights of 8 bits."""
    WEIGHTS4 = enum.auto()
    INT32 = enum.auto()
    INT64 = enum.auto()
    BOOL = enum.auto()
    OTHER = enum.auto()
    """Such as strings, or narrow integers that aren't quantized."""

    @staticmethod
    def of(node: Node) -> Precision:
        """That of the kernel which a runtime picks for the node."""
        data = data_operand(node)
        if data is None:
            return Precision.OTHER
        weights = node.filter if isinstance(node, ops.Linear) else None
        if isinstance(node, ops.EmbeddingLookup):
            data, weights = node.result, node.input
        if weights and weights.is_quantized and data.dtype is DType.FLOAT32:
            return _OF_WEIGHTS.get(weights.dtype, Precision.OTHER)
        if data.dtype.is_integer and data.dtype.bits <= 16 and not data.is_quantized:
            return Precision.OTHER
        return _OF_DATA[data.dtype]

    def only(self, limit: Limit) -> Limit:
        """A limit that concerns just the kernels of these precisions."""
        return lambda node: limit(node) if Precision.of(node) in self else None


_OF_DATA = {dtype: Precision.__members__.get(dtype.name, Precision.OTHER) for dtype in DType}
_OF_WEIGHTS = dict.fromkeys([DType.INT8, DType.UINT8], Precision.WEIGHTS8)
_OF_WEIGHTS |= dict.fromkeys([DType.INT4, DType.UINT4], Precision.WEIGHTS4)
_DATA_OPERANDS = "input", "x", "value", "on_value", "updates", "sparse_values"


def data_operand(node: Node) -> Value | None:
    """The tensor by whose type a runtime picks the kernel."""
    for name in _DATA_OPERANDS:
        if name in node.declared_operands:
            data: Value | None = getattr(node, name)
            return data
    return next(iter(node.values), None)


@dataclass(frozen=True)
class Kernel:
    """What a runtime has for one operator.

    Attributes:
        max_broadcast_rank: A limit on the rank that holds only where the operands' shapes differ.
        constant: The operands that must be constants, by name.
        options: By name, the values that an option may have, if not all.
        tie: The parameters that its integer forms need equal, beyond those that any runtime does.
        limits: The nodes that it refuses.
        faults: The nodes that it takes, and computes wrongly.
    """

    precisions: Precision = ~Precision(0)
    _: KW_ONLY
    max_rank: int | None = None
    max_operands: int | None = None
    max_broadcast_rank: int | None = None
    constant: Sequence[str] = ()
    options: Mapping[str, Collection[object]] = field(default_factory=dict, hash=False)
    tie: Tie = Tie.NONE
    limits: Sequence[Limit] = ()
    faults: Sequence[Limit] = ()

    @staticmethod
    def table(
        rows: Iterable[tuple[Kernel | None, Iterable[type[Node]]]],
    ) -> dict[type[Node], Kernel | None]:
        """A target's `kernels`, from rows that each give a kernel and the operators that have it."""
        return {operator: kernel for kernel, operators in rows for operator in operators}

    def __and__(self, other: Kernel) -> Kernel:
        """The kernel that takes only what both take, and has the ties and faults of both."""
        bounds: dict[str, Any] = {
            name: min(filter(None, (getattr(self, name), getattr(other, name))), default=None)
            for name in ("max_rank", "max_operands", "max_broadcast_rank")
        }
        options = {**self.options, **other.options}
        for name in self.options.keys() & other.options.keys():
            options[name] = set(self.options[name]) & set(other.options[name])
        return Kernel(
            self.precisions & other.precisions,
            constant=(*self.constant, *other.constant),
            options=options,
            tie=self.tie | other.tie,
            limits=(*self.limits, *other.limits),
            faults=(*self.faults, *other.faults),
            **bounds,
        )

    @staticmethod
    def narrowed(
        table: Mapping[type[Node], Kernel | None],
        rows: Iterable[tuple[Kernel, Iterable[type[Node]]]],
    ) -> dict[type[Node], Kernel | None]:
        """A table with further demands: each row's kernel is joined, by `&`, to its operators'."""
        kernels = dict(table)
        for demands, operators in rows:
            covered = tuple(operators)
            for operator in covered:
                inherited = (kernels[kind] for kind in operator.__mro__ if kind in kernels)
                kernels.setdefault(operator, next(inherited, None))
            for kind, kernel in kernels.items():
                if kernel and issubclass(kind, covered):
                    kernels[kind] = kernel & demands
        return kernels

    def obstacle(self, node: Node) -> str | None:
        """Why it refuses the node, or would miscompute it; None if neither."""
        if self._takes_all:
            return None
        if (precision := Precision.of(node)) not in self.precisions:
            return f"no {str(precision.name).lower()} kernel"
        if self.max_rank is not None and any(value.rank > self.max_rank for value in node.values):
            return f"a rank above {self.max_rank}"
        if self.max_operands is not None and len(node.operands) > self.max_operands:
            return f"more than {self.max_operands} operands"
        if self.max_broadcast_rank is not None and _broadcast_rank(node) > self.max_broadcast_rank:
            return f"a broadcast of a rank above {self.max_broadcast_rank}"
        for name in self.constant:
            if (operand := getattr(node, name)) and not operand.is_stored:
                return f"a computed {name}"
        for name, allowed in self.options.items():
            if (option := node.options[name]) not in allowed:
                return f"{name}={getattr(option, 'name', option)}"
        return _first_reason(self.limits, node) or _first_reason(self.faults, node)

    @cached_property
    def _takes_all(self) -> bool:
        return self == Kernel(tie=self.tie)

    def fault(self, node: Node) -> str | None:
        """Why its results for the node would be wrong; None if they are right, or it gives none."""
        is_at_risk = self.faults and Precision.of(node) in self.precisions
        return _first_reason(self.faults, node) if is_at_risk else None


def _broadcast_rank(node: Node) -> int:
    shapes = {value.shape for value in node.operands if value}
    return max(map(len, shapes)) if len(shapes) > 1 else 0


def _first_reason(limits: Sequence[Limit], node: Node) -> str | None:
    for limit in limits:
        if reason := limit(node):
            return reason
    return None
