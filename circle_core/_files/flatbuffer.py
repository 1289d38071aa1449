"""FlatBuffer tables as dicts: one declaration of a table serves reading and writing.

The `flatbuffers` package reads and writes a field at a time, trusts its input and holds the whole
output in memory. Here a table is one `struct` call, every offset is checked, and weights stream.
"""

from __future__ import annotations

import mmap
import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from .._errors import ModelError
from .._ir.storage import Mapped, Storage
from .._limits import MAX_TABLES

Record = dict[str, Any]
ALIGNMENT = 16

_unsigned = struct.Struct("<I")
_signed = struct.Struct("<i")


def damaged(detail: str) -> ModelError:
    return ModelError(f"the file is truncated or damaged: {detail}")


class Source:
    """A file that is being read. Tables may share their parts, so decoding has a budget."""

    def __init__(self, data: mmap.mmap | bytes) -> None:
        self.data = data
        self.size = len(data)
        self.layouts: dict[tuple[Table, int], _Layout] = {}
        self.tables_left = min(MAX_TABLES, self.size // 2)
        self.bytes_left = 4 * self.size + (1 << 20)

    def root(self) -> int:
        return int(_unsigned.unpack_from(self.data)[0])

    def vector(self, position: int, width: int) -> int:
        """The length of the vector at `position`, which is about to be decoded."""
        count: int = _unsigned.unpack_from(self.data, position)[0]
        if position + 4 + count * width > self.size:
            raise damaged("a vector runs past its end")
        self.spend(count * width)
        return count

    def spend(self, size: int) -> None:
        self.bytes_left -= size
        if self.bytes_left < 0:
            raise damaged("its tables claim far more data than it holds")

    def copy(self, block: Mapped) -> bytes:
        self.spend(block.size)
        return self.data[block.offset : block.offset + block.size]

    def vtable(self, position: int) -> tuple[int, ...]:
        """The size of the table at `position`, then the offset of each slot's field or 0."""
        start = position - _signed.unpack_from(self.data, position)[0]
        size = struct.unpack_from("<H", self.data, start)[0] if start >= 0 else 0
        if size < 4:
            raise damaged("a table has no description")
        return struct.unpack_from(f"<{size // 2 - 1}H", self.data, start + 2)

    def block(self, offset: int, size: int, what: str) -> Mapped:
        if offset + size > self.size:
            raise damaged(f"{what} lies past its end")
        return Mapped(self.data, offset, size)


class Sink:
    """A file that is being built, back to front. A position is a distance from its end."""

    def __init__(self) -> None:
        self.pieces: list[bytes | Storage] = []
        self.size = 0
        self.vtables: dict[bytes, int] = {}

    def prepend(self, piece: bytes) -> int:
        self.pieces.append(piece)
        self.size += len(piece)
        return self.size

    def align(self, alignment: int, upcoming: int) -> None:
        """Pads, so that the next `upcoming` bytes begin on a multiple of `alignment`."""
        if padding := -(self.size + upcoming) % alignment:
            self.prepend(bytes(padding))

    def vector(self, count: int, elements: bytes, alignment: int = 4) -> int:
        padding = bytes(-(self.size + len(elements)) % alignment)
        return self.prepend(_unsigned.pack(count) + elements + padding)

    def copy(self) -> Sink:
        twin = Sink()
        twin.pieces, twin.size, twin.vtables = list(self.pieces), self.size, dict(self.vtables)
        return twin

    def finish(self, root: int, identifier: bytes) -> None:
        """Adds the header, and turns the pieces into the order of the file."""
        self.align(ALIGNMENT, 8)
        self.prepend(_unsigned.pack(self.size + 8 - root) + identifier)
        self.pieces.reverse()


class Field(NamedTuple):
    """How a slot is stored: in the table itself, or, with `read` and `write`, behind an offset."""

    code: str
    default: Any
    read: Callable[[Source, int], Any] | None = None
    write: Callable[[Sink, Any], int] | None = None
    always_written: bool = False

    def required(self) -> Field:
        """For fields whose absence crashes some runtime."""
        return self._replace(always_written=True)


def scalar(code: str, default: float = 0) -> Field:
    return Field(code, default)


def vector(code: str) -> Field:
    width = struct.calcsize(f"<{code}")

    @lru_cache
    def layout(count: int) -> struct.Struct:
        return struct.Struct(f"<{count}{code}")

    def read(source: Source, position: int) -> tuple[Any, ...]:
        return layout(source.vector(position, width)).unpack_from(source.data, position + 4)

    def write(sink: Sink, items: tuple[Any, ...]) -> int:
        return sink.vector(len(items), layout(len(items)).pack(*items), max(4, width))

    return Field("I", (), read, write)


def _read_bytes(source: Source, position: int) -> bytes:
    return source.data[position + 4 : position + 4 + source.vector(position, 1)]


def _read_string(source: Source, position: int) -> str:
    return _read_bytes(source, position).decode(errors="surrogateescape")


def _write_string(sink: Sink, text: str) -> int:
    encoded = text.encode(errors="surrogateescape")
    return sink.vector(len(encoded), encoded + b"\0")


def _read_block(source: Source, position: int) -> Mapped:
    block = source.block(position + 4, _unsigned.unpack_from(source.data, position)[0], "a buffer")
    block.release()  # reading its length may have mapped a huge page of it
    return block


def _write_block(sink: Sink, block: Storage) -> int:
    sink.align(ALIGNMENT, block.size)
    sink.pieces.append(block)
    sink.size += block.size
    return sink.prepend(_unsigned.pack(block.size))


STRING = Field("I", "", _read_string, _write_string)
BYTES = Field("I", b"", _read_bytes, lambda sink, raw: sink.vector(len(raw), raw, ALIGNMENT))
BLOCK = Field("I", None, _read_block, _write_block)
"""Bytes that stay in the file until they are needed."""
POSITION = Field("I", None, lambda source, position: position, lambda sink, position: position)
"""A union's member: the caller reads or writes it, since only the caller knows its table."""


def table(kind: Table) -> Field:
    return Field("I", None, kind.read, kind.write)


def tables(kind: Table) -> Field:
    def read(source: Source, position: int) -> list[Record]:
        offsets = struct.unpack_from(f"<{source.vector(position, 4)}I", source.data, position + 4)
        return [kind.read(source, position + 4 * n + offset) for n, offset in enumerate(offsets, 1)]

    def write(sink: Sink, records: list[Record]) -> int:
        positions = [kind.write(sink, record) for record in reversed(records)]
        offsets = [sink.size + 4 * n - position for n, position in enumerate(positions, 1)]
        return sink.vector(len(offsets), struct.pack(f"<{len(offsets)}I", *reversed(offsets)))

    return Field("I", [], read, write)


class UnknownField(ModelError):
    """A table has a field that is newer than our schema."""


class _Layout(NamedTuple):
    """One arrangement of a table's fields, which many tables share."""

    packer: struct.Struct
    names: tuple[str, ...]
    pointers: tuple[tuple[str, int, Any], ...]
    vtable: bytes = b""
    alignment: int = 4


class Table:
    """A table of the schema. Fields are given in slot order; None is a slot that is retired."""

    def __init__(self, title: str, /, **fields: Field | None) -> None:
        self.title = title
        self.slots = list(fields)
        self.fields = {name: field for name, field in fields.items() if field}
        self.defaults = {name: field.default for name, field in self.fields.items()}
        self._written: dict[tuple[str, ...], _Layout] = {}

    def read(self, source: Source, position: int, *, known_only: bool = False) -> Record:
        """All fields, absent ones with their defaults."""
        source.tables_left -= 1
        if source.tables_left < 0:
            raise damaged(f"it claims more tables than it has room for, or than {MAX_TABLES:,}")
        key = self, position - _signed.unpack_from(source.data, position)[0]
        layout = source.layouts.get(key)
        if layout is None:
            _, *offsets = source.vtable(position)
            if not any(offsets[len(self.slots) :]):
                layout = source.layouts[key] = self._layout_as_stored(offsets)
            elif known_only:
                layout = self._layout_as_stored(offsets)
            else:
                slot = max(slot for slot, offset in enumerate(offsets) if offset)
                raise UnknownField(
                    f"a {self.title} has field {slot}, which is newer than our schema"
                )
        record = self.defaults.copy()
        record.update(zip(layout.names, layout.packer.unpack_from(source.data, position)))  # noqa: B905
        for name, offset, read in layout.pointers:
            record[name] = read(source, position + offset + record[name])
        return record

    def write(self, sink: Sink, record: Record) -> int:
        """Writes the fields that don't hold their default, and returns the table's position."""
        stored = {}
        for name, held in record.items():
            field = self.fields.get(name)
            if field is None:
                raise ModelError(f"this format's {self.title} has no field `{name}`")
            if held != field.default or field.always_written:
                stored[name] = field.write(sink, held) if field.write else held
        present = tuple(stored)
        layout = self._written.get(present) or self._layout_for(present)
        vtable = sink.vtables.get(layout.vtable)
        if vtable is None:
            vtable = sink.vtables[layout.vtable] = sink.prepend(layout.vtable)
        if layout.alignment > 4:
            sink.align(layout.alignment, layout.packer.size)
        position = sink.size + layout.packer.size
        for name, offset, _ in layout.pointers:
            stored[name] = position - offset - stored[name]
        return sink.prepend(layout.packer.pack(vtable - position, *map(stored.get, layout.names)))

    def _layout_as_stored(self, offsets: list[int]) -> _Layout:
        placed = sorted(zip(offsets, self.slots, strict=False))
        present = {name: offset for offset, name in placed if offset and name in self.fields}
        return self._layout("<", present, 0)

    def _layout_for(self, present: tuple[str, ...]) -> _Layout:
        widths = {name: struct.calcsize(f"<{self.fields[name].code}") for name in present}
        alignment = max([4, *widths.values()])
        offsets, end = {}, alignment
        for name in sorted(present, key=lambda name: -widths[name]):  # widest first: no gaps
            offsets[name] = end
            end += widths[name]
        size = end + -end % 4
        slots = [offsets.get(name, 0) for name in self.slots]
        while slots and not slots[-1]:
            slots.pop()
        vtable = struct.pack(f"<{len(slots) + 2}H", 2 * len(slots) + 4, size, *slots)
        layout = self._layout("<i", offsets, size)
        self._written[present] = layout._replace(
            vtable=vtable + bytes(-len(vtable) % 4), alignment=alignment
        )
        return self._written[present]

    def _layout(self, codes: str, offsets: dict[str, int], size: int) -> _Layout:
        pointers = []
        for name, offset in offsets.items():
            gap, field = offset - struct.calcsize(codes), self.fields[name]
            if gap < 0:
                raise damaged(f"the fields of a {self.title} overlap")
            codes += f"{gap}x{field.code}"
            if field.read:
                pointers.append((name, offset, field.read))
        padding = max(0, size - struct.calcsize(codes))
        return _Layout(struct.Struct(f"{codes}{padding}x"), tuple(offsets), tuple(pointers))
