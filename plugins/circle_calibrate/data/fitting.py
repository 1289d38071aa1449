"""Fits arrays to a model's inputs: which is whose, where samples begin, and of what type."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from circle_core import Array, CircleError, Module, Rounding, Shape, Value, shape_text

MAX_SAMPLE_BYTES = 2**30
"""The most that is read into memory at once, for one input."""
MAX_UNPACKED_BYTES = 2**38
"""The size of one array in a file, which is streamed."""

_LABELS = re.compile(r"(.*[/_])?(y|labels?|targets?)(_.*)?", re.IGNORECASE)

Sample = list[Array]
Dims = tuple[int, ...]


class DataError(CircleError):
    """The samples cannot be read, or don't fit the model."""


@contextlib.contextmanager
def located(place: object, *faults: type[Exception]) -> Iterator[None]:
    """Says where a `DataError` arose, and makes one of the `faults` that a library raises."""
    faults += DataError, OSError
    try:
        yield
    except faults as error:
        raise DataError(f"{place}: {getattr(error, 'strerror', None) or error}") from error


def check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise DataError(f"{what} of {size:,} bytes is over the limit of {limit:,}")


class Stack(NamedTuple):
    """An array with any number of samples for one input, of which only the shape is known yet.

    Attributes:
        cut: Given a number of samples, reads the array in that many equal pieces.
    """

    shape: Dims
    cut: Callable[[int], Iterable[Array]]

    @staticmethod
    def of(array: Array) -> Stack:
        return Stack(array.shape, lambda count: array.reshape(count, -1))


class Interface:
    """The inputs of a model's main graph, or of another signature's.

    Attributes:
        keys: Those of the graph's signatures.
    """

    def __init__(self, module: Module, graph: int = 0) -> None:
        self.inputs = [value.copy() for value in module.graphs[graph].inputs]
        own = [signature for signature in module.signatures if signature.graph == graph]
        self.keys = [signature.key for signature in own]
        self.all_keys = [signature.key for signature in module.signatures]
        self._names = [[value.name] for value in self.inputs]
        for signature in own:
            for alias, position in signature.inputs.items():
                self._names[position].append(alias)
        aliases = {alias for signature in module.signatures for alias in signature.inputs}
        self._others_names = aliases.difference(*self._names)

    def __str__(self) -> str:
        return ", ".join(f"{value.name!r} {value.type}" for value in self.inputs) or "no input"

    @property
    def title(self) -> str:
        return f"the signature {self.keys[0]}" if self.keys else "the main graph"

    def sole_input(self, content: str) -> Value:
        if len(self.inputs) != 1:
            raise DataError(f"{content} can give one input, and the model takes {self}; use .npz")
        return self.inputs[0]

    def find(self, names: Collection[str]) -> list[str] | None:
        """For each input, the one of `names` that stands for it; None if one is missing."""
        numbers = range(len(self.inputs))
        for prefix in (*(f"{key}/" for key in self.keys), ""):
            # Kinds of names aren't mixed: a model's second input may well be called input_0.
            own = [
                next((name for name in known if prefix + name in names), "")
                for known in self._names
            ]
            for choice in own, [f"input_{n}" for n in numbers], [f"arr_{n}" for n in numbers]:
                found = [prefix + name for name in choice]
                if len({*found} & {*names}) == len(self.inputs):
                    return found
        return None

    def choose(self, names: Collection[str]) -> list[str]:
        """`find`, but an array that is alone, labels aside, may have any name that is no other's."""
        if (found := self.find(names)) is not None:
            return found
        unlabelled = [name for name in names if not _LABELS.fullmatch(str(name))] or list(names)
        if len(unlabelled) == len(self.inputs) == 1 and not self._is_anothers(str(unlabelled[0])):
            return unlabelled
        expected = (" or ".join([f"input_{n}", *known]) for n, known in enumerate(self._names))
        raise DataError(
            f"the arrays are named {', '.join(map(str, names)) or 'nothing'}; "
            f"expected {'; and '.join(expected)}"
        )

    def _is_anothers(self, name: str) -> bool:
        """Whether the name of an array shows that it is meant for another signature."""
        prefix = name.rpartition("/")[0]
        return name in self._others_names or (prefix in self.all_keys and prefix not in self.keys)

    def fit(self, stacks: Sequence[Stack]) -> Iterator[Sample]:
        """The samples in one stack per input."""
        if len(stacks) != len(self.inputs):
            raise DataError(f"{len(stacks)} arrays in a sample, but the model takes {self}")
        if not stacks:
            yield []
            return
        readings = list(map(_readings, stacks, self.inputs))
        count = next((n for n in readings[0] if all(n in each for each in readings)), None)
        if count is None:
            counts = ", ".join(str(next(iter(each))) for each in readings)
            raise DataError(f"the inputs have different numbers of samples: {counts}")
        shapes = [each[count] for each in readings]
        if count and not any(map(math.prod, shapes)):
            raise DataError(f"the samples are empty; the model takes {self}")
        for pieces in zip(*(stack.cut(count) for stack in stacks if count), strict=True):
            yield list(map(_converted, pieces, shapes, self.inputs))


def _readings(stack: Stack, value: Value) -> dict[int, Dims]:
    """The shape of a sample for each number of samples that the stack may hold, likeliest first."""
    readings: dict[int, Dims] = {}
    for count, shape in _ways_to_cut(stack.shape, value):
        readings.setdefault(count, shape)
    if not readings:
        raise DataError(
            f"the data for {value.name!r} has the shape {shape_text(stack.shape)}; expected "
            f"{shape_text(value.shape)} or a stack of those{_layout_hint(stack.shape, value)}"
        )
    return readings


def _ways_to_cut(given: Dims, value: Value) -> Iterator[tuple[int, Dims]]:
    wanted = value.shape if value.has_rank else (None,) * max(len(given) - 1, 0)
    whole_or_stacked = [(1, given), *([(given[0], given[1:])] if given else [])]
    batch = wanted[0] if len(wanted) > 1 else 0
    batch = 1 if batch is None else batch
    if batch and given and given[0] % batch == 0 and _matches(given[1:], wanted[1:]):
        yield given[0] // batch, (batch, *given[1:])
    yield from ((count, shape) for count, shape in whole_or_stacked if _matches(shape, wanted))
    if batch == 1 and _matches(given, wanted[1:]):
        yield 1, (1, *given)
    # Axes of length 1, such as the channel of a grey image, may be left out or added.
    if static := static_shape(value):
        for count, shape in whole_or_stacked:
            if [dim for dim in shape if dim != 1] == [dim for dim in static if dim != 1]:
                yield count, static


def static_shape(value: Value) -> Dims | None:
    """The shape of an input with an unknown batch taken as 1, if the rest is known."""
    if not value.has_rank or None in value.shape[1:] or value.shape == (None,):
        return None
    return tuple(1 if dim is None else dim for dim in value.shape)


def _matches(given: Dims, wanted: Shape) -> bool:
    return len(given) == len(wanted) and all(
        dim in (None, size) for size, dim in zip(given, wanted, strict=True)
    )


def _layout_hint(given: Dims, value: Value) -> str:
    if len(given) >= 3 and value.rank == 4:
        first, middle, last = given[-3:]
        if _matches((middle, last, first), value.shape[1:]):
            return ". It looks like NCHW, and the model takes NHWC"
        if _matches((last, first, middle), value.shape[1:]):
            return ". It looks like NHWC, and the model takes NCHW"
    return ""


def _converted(piece: Array, shape: Dims, value: Value) -> Array:
    if piece.dtype.kind not in "biuf" and piece.dtype != value.dtype.numpy:
        raise DataError(f"the data for {value.name!r} is {piece.dtype}; expected numbers")
    array = piece.reshape(shape)
    if value.qparam and value.is_quantized and array.dtype.kind == "f":
        if np.isnan(array).any():
            raise DataError(f"the data for {value.name!r} has NaN, which {value.dtype} cannot hold")
        array = value.qparam.quantize(array, value.dtype, rounding=Rounding.HALF_EVEN)
    with np.errstate(all="ignore"):
        converted = np.array(array, value.dtype.numpy)  # a copy: generators reuse their buffers
    if converted.dtype.kind in "biu" and not np.array_equal(converted, array):
        raise DataError(f"the data for {value.name!r} has numbers that {value.dtype} cannot hold")
    return converted
