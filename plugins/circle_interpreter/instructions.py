"""The one rule by which every operator runs: dequantize, compute, activate, quantize."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from circle_core import MAX_COMPUTED_BYTES, Array, CircleError, ModelError, Node, Value, ops

from .control import Session
from .hookspecs import Kernel
from .kernels.activations import activate
from .limits import TOO_LARGE
from .reals import from_real, is_scaled, to_real
from .stacking import AtOnce, Operands, stack

_KERNEL_FAULTS = (
    ArithmeticError,
    AttributeError,
    LookupError,
    MemoryError,
    TypeError,
    ValueError,
    CircleError,
)
"""How numpy and the kernels fail on operands of a wrong number, shape or type."""


def read_only(array: Array) -> Array:
    array.setflags(write=False)
    return array


def _takes_integers(node: Node) -> bool:
    """Whether it casts quantized elements as they are, or only moves them to the same scales."""
    if isinstance(node, ops.Cast | ops.Bitcast):
        return True
    if not isinstance(node, ops.MovesData) or isinstance(node, ops.PadsWithZeros):
        return False
    source = node.input.qparam
    return source is not None and all(
        result.dtype is node.input.dtype
        and (result.qparam is None or result.qparam.grid[:2] == source.grid[:2])
        for result in node.results
    )


class Instruction:
    """A node, ready to run many times.

    Args:
        is_control: Whether the kernel takes the session first, and hands elements on as they are.
    """

    def __init__(self, node: Node, kernel: Kernel, *, is_control: bool = False) -> None:
        self.node, self.kernel, self.is_control = node, kernel, is_control
        self.converts = any(map(is_scaled, node.values)) and not (
            is_control or _takes_integers(node)
        )
        self.activation = node.activation if isinstance(node, ops.Activated) else None
        self.reads_variable = any(value.is_variable for value in node.values)
        self.constants: dict[Value, Array] = {}
        """The real numbers of the quantized constants that have been read."""
        for result in node.results:
            elements = result.default_size
            if 0 not in result.shape and result.dtype.bytes_for(elements) > MAX_COMPUTED_BYTES:
                raise ModelError(f"{node}: its result {result.type} is {TOO_LARGE}")

    def run(self, stacks: Mapping[Value, Array], count: int, session: Session) -> list[Array]:
        """The results for `count` samples. Operands that `stacks` lacks are the same for all."""
        values = self.node.operands
        varying = [value in stacks for value in values]
        given: Operands = [
            None if value is None else stacks[value] if value in stacks else session.read(value)
            for value in values
        ]

        def evaluate(operands: Operands) -> list[Array]:
            return self.compute(self.decode(operands, self.constants), session)

        if count > 1 and any(varying):
            at_once = AtOnce(lambda operands: evaluate(operands)[0], given, varying)
            if (result := at_once.visit(self.node)) is not None:
                return [result]

        def sample(number: int) -> Operands:
            pairs = zip(given, varying, strict=True)
            return [
                each[number, ...] if each is not None and varies else each for each, varies in pairs
            ]

        results = [evaluate(sample(number)) for number in range(count)]
        return list(map(stack, zip(*results, strict=True)))

    def release_constants(self) -> None:
        """Lets go of its constants' elements. The next run reads them again."""
        self.constants.clear()
        for value in filter(None, self.node.operands):
            value.release()

    def decode(
        self, operands: list[Array | None], constants: dict[Value, Array] | None = None
    ) -> list[Array | None]:
        """The operands as real numbers. `constants` remembers those that never change."""
        if not self.converts:
            return operands
        constants = {} if constants is None else constants

        def real(value: Value | None, elements: Array | None) -> Array | None:
            if value is None or elements is None or value.is_variable:
                return elements
            if not value.is_stored:
                return read_only(to_real(value, elements))
            if (numbers := constants.get(value)) is None:
                numbers = constants[value] = read_only(to_real(value, elements))
            return numbers

        try:
            return list(map(real, self.node.operands, operands))
        except _KERNEL_FAULTS as error:
            raise self._failure(error) from error

    def compute(self, operands: Sequence[Array | None], session: Session) -> list[Array]:
        node = self.node
        if self.is_control:
            return list(self.kernel(session, node, *operands))
        try:
            with np.errstate(all="ignore"):
                return self._results(self.kernel(node, *operands))
        except _KERNEL_FAULTS as error:
            raise self._failure(error) from error

    def _results(self, computed: Array | Sequence[Array]) -> list[Array]:
        node = self.node
        arrays: Sequence[Any] = computed if isinstance(computed, list | tuple) else [computed]
        if len(arrays) != len(node.results):
            raise ValueError(f"it has {len(arrays)} results, not {len(node.results)}")
        if self.reads_variable:  # a view of it would change with the next update
            arrays = list(map(np.array, arrays))
        if self.activation:
            result = np.asarray(arrays[0])
            arrays = [activate(result, self.activation, in_place=result.flags.writeable)]
        return list(map(self._encode, node.results, arrays))

    def _encode(self, value: Value, numbers: Array) -> Array:
        if self.converts:
            return read_only(from_real(value, numbers))
        return read_only(np.asarray(numbers, value.dtype.numpy))

    def _failure(self, error: Exception) -> ModelError:
        return ModelError(f"{self.node} cannot be computed: {error}")
