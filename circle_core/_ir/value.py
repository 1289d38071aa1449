"""Values: the tensors that nodes read and produce."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Hashable, KeysView
from typing import TYPE_CHECKING, Any

import numpy as np

from .._errors import NotStatic
from .packing import pack, unpack
from .storage import LARGE, Deferred, InMemory, Mapped, Storage
from .types import Array, DType, Shape, TensorType, shape_signature, with_ones

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from .node import Node
    from .qparam import QParam
    from .sparsity import Sparsity

_MAX_DEFERRED_DEPTH = 4
"""Each look at a deferred constant repeats its whole chain of computations, so chains stay short."""
_SMALL_BYTES = 1 << 14
"""A constant up to this size is worth a copy, if that saves an operator."""


class Value:
    """A tensor: a graph input, a node's result, a constant or a variable.

    Attributes:
        name: Need not be unique; a value's identity is the object.
        shape: Empty, and meaningless, unless `has_rank`.
        is_constant: Whether it is a plain array that a pass may compute with. Sparse constants
            and those of opaque types are only `is_stored`.
        is_variable: Whether it is state that an operator updates in place.
    """

    __slots__ = (
        "_array", "_extras", "_storage", "_users", "dtype", "has_rank", "is_constant",
        "is_variable", "name", "producer", "qparam", "shape", "sparsity",
    )  # fmt: skip

    def __init__(
        self,
        dtype: DType,
        shape: Shape | None,
        name: str = "",
        *,
        qparam: QParam | None = None,
        is_variable: bool = False,
    ) -> None:
        self.name = name
        self.dtype = dtype
        self.shape: Shape = shape or ()
        self.has_rank = shape is not None
        self.qparam = qparam
        self.sparsity: Sparsity | None = None
        self.is_variable = is_variable
        self.is_constant = False
        self.producer: Node | None = None
        self._users: dict[Node, None] = {}
        self._storage: Storage | None = None
        self._array: Array | None = None
        self._extras: dict[str, Any] | None = None  # what only reader and writer care for

    @classmethod
    def constant(
        cls,
        data: ArrayLike,
        dtype: DType | None = None,
        name: str = "",
        *,
        qparam: QParam | None = None,
    ) -> Value:
        """A constant. Unless `dtype` is given, float64 becomes float32 and int64 int32."""
        array = np.asarray(data)
        if dtype is None:
            dtype = _narrowed(array)
        value = cls(dtype, array.shape, name, qparam=qparam)
        # The caller may go on changing a writable array, so that one is copied.
        value._store(InMemory(pack(array.astype(dtype.numpy, copy=array.flags.writeable), dtype)))
        return value

    @classmethod
    def sparse(cls, stored: Array, sparsity: Sparsity, like: Value) -> Value:
        """The constant `like` in a sparse encoding, of which `stored` are the elements."""
        value = cls(like.dtype, like.shape, like.name, qparam=like.qparam)
        value.sparsity = sparsity
        value._store(InMemory(pack(stored, like.dtype)))
        return value

    def __repr__(self) -> str:
        return f"<Value {self.name!r}: {self.type}>"

    @property
    def type(self) -> TensorType:
        """Its element type and shape."""
        return TensorType(self.dtype, self.shape)

    @property
    def rank(self) -> int:
        """The number of axes; 0 too if that is unknown, which `has_rank` tells."""
        return len(self.shape)

    @property
    def is_static(self) -> bool:
        """Whether its rank and all of its dimensions are known."""
        return self.has_rank and None not in self.shape

    @property
    def static_shape(self) -> tuple[int, ...]:
        """The shape. Raises `NotStatic` if any of it is unknown."""
        if not self.has_rank or None in self.shape:
            raise NotStatic(f"the shape of {self.name!r} is not static")
        return self.shape  # type: ignore[return-value]

    @property
    def default_shape(self) -> tuple[int, ...]:
        """The shape that a runtime allocates until it is resized."""
        stated_for, allocated = (self._extras or {}).get("stand_in", (None, ()))
        if stated_for == self.shape and len(allocated) == self.rank and min(allocated) >= 0:
            return tuple(allocated)
        return with_ones(self.shape)

    @property
    def default_size(self) -> int:
        """The number of elements in `default_shape`."""
        return math.prod(self.default_shape)

    @property
    def shape_signature(self) -> tuple[int, ...]:
        """The shape with -1 for each unknown dimension, as files and a Reshape write it."""
        return shape_signature(self.shape)

    @property
    def size(self) -> int:
        """The number of elements. Raises `NotStatic` if it is unknown."""
        return math.prod(self.static_shape)

    @property
    def is_quantized(self) -> bool:
        """Whether its elements stand for other numbers than they are."""
        qparam = self.qparam
        return (
            qparam is not None and not self.dtype.is_float and bool(qparam.scale or qparam.details)
        )

    @property
    def grid(self) -> object:
        """Equal for two values if equal elements stand for equal numbers in both."""
        return self.qparam.grid if self.qparam and self.is_quantized else None

    @property
    def users(self) -> KeysView[Node]:
        """The nodes that read it, as a live view. A graph's `Return` reads its outputs."""
        return self._users.keys()

    @property
    def sole_user(self) -> Node | None:
        """The one node that reads it, if there is just one. Being an output is a use."""
        return next(iter(self._users)) if len(self._users) == 1 else None

    @property
    def is_output(self) -> bool:
        """Whether its graph returns it."""
        for user in reversed(self._users):
            if user.graph is not None and user.graph._exit in self._users:
                return True
            if self._storage is None:  # only a constant can have users in several graphs
                break
        return False

    @property
    def is_stored(self) -> bool:
        """Whether the model holds its elements, in whatever encoding."""
        return self._storage is not None

    @property
    def is_shared(self) -> bool:
        """Whether a changed copy would add to the file: other nodes or tensors need its bytes."""
        storage = self._storage
        return len(self._users) > 1 or (isinstance(storage, Mapped) and storage.tensors > 1)

    def would_duplicate(self, readers: Collection[Node] = ()) -> bool:
        """Whether a changed copy, for one user or for all `readers`, would notably grow the file."""
        if self.stored_bytes <= _SMALL_BYTES or not self.is_shared:
            return False
        return bool(self.sole_user) or not all(user in readers for user in self._users)

    @property
    def storage_key(self) -> Hashable:
        """Equal for constants that are one array in the file, as several signatures' weights are."""
        return self._storage, self.dtype, self.shape

    @property
    def is_deferred(self) -> bool:
        """Whether it is a large result of `derive`, which costs a computation to read."""
        return isinstance(self._storage, Deferred) and self._array is None

    @property
    def stored_bytes(self) -> int:
        """The room that its elements take in a file."""
        return self._storage.size if self._storage else 0

    @property
    def data(self) -> Array:
        """The elements, dense and read-only. Raises `NotStatic` if they are computed."""
        if (array := self._array) is None:  # another thread may `release` it at any time
            array = self._array = self._read()
        return array

    @property
    def ints(self) -> tuple[int, ...]:
        """The elements of a constant such as a permutation or a list of axes."""
        return tuple(self.data.ravel().tolist())

    def derive(
        self,
        function: Callable[[Array], Array],
        *,
        dtype: DType | None = None,
        shape: tuple[int, ...] | None = None,
        qparam: QParam | None = None,
    ) -> Value:
        """The constant `function(self.data)`, by default of the same type and shape.

        A large one is computed only when it is read or written, so `function` must be pure.
        """
        dtype = dtype or self.dtype
        result = Value(dtype, self.shape if shape is None else shape, self.name, qparam=qparam)
        source, expected = self.copy(), result.static_shape  # `self` may yet be changed

        def compute() -> Array:
            array = np.asarray(source.scan(function), dtype.numpy)
            return pack(array.reshape(expected), dtype)

        size = dtype.bytes_for(result.size)
        deferred = Deferred(size, compute, self._storage) if self._storage else None
        if deferred and size >= LARGE and deferred.depth <= _MAX_DEFERRED_DEPTH:
            result._store(deferred)
        else:
            result._store(InMemory(compute()))
        return result

    def scan(self, function: Callable[[Array], Any]) -> Any:
        """`function(self.data)`, without keeping the elements in memory afterwards."""
        array = self._array
        outcome = function(self._read() if array is None else array)
        if self._storage:
            self._storage.release()
        return outcome

    def release(self) -> None:
        """Lets go of a large constant's elements. The next read maps or computes them again."""
        if self._storage and self._storage.size >= LARGE:
            self._array = None
            self._storage.release()

    def copy(self) -> Value:
        """An unused value like this one. A constant shares its elements with the copy."""
        twin = Value(self.dtype, self.shape, self.name, qparam=self.qparam)
        twin.has_rank, twin.sparsity = self.has_rank, self.sparsity
        twin.is_constant, twin.is_variable = self.is_constant, self.is_variable
        twin._storage, twin._array, twin._extras = self._storage, self._array, self._extras
        return twin

    def _store(self, storage: Storage, *, encoded: bool = False) -> None:
        self._storage = storage
        self.is_constant = not (encoded or self.sparsity or self.dtype.is_opaque)

    def _read(self) -> Array:
        if self._storage is None:
            raise NotStatic(f"{self.name!r} is not a constant")
        raw = self._storage.read()
        if self.is_constant:
            array = unpack(raw, self.dtype, self.static_shape)
        elif self.sparsity and self.dtype.bits and not self.dtype.is_opaque:
            stored = unpack(raw, self.dtype, (raw.size * 8 // self.dtype.bits,))
            array = self.sparsity.densify(stored, self.static_shape)
        else:
            raise NotStatic(f"the elements of {self.name!r} are in an opaque encoding")
        array.setflags(write=False)
        return array


def _narrowed(array: Array) -> DType:
    dtype = DType.of(array.dtype)
    if dtype is DType.INT64 and (array == array.astype(np.int32)).all():
        return DType.INT32
    return DType.FLOAT32 if dtype is DType.FLOAT64 else dtype
