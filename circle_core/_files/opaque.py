"""Carries a table whose fields we don't know from one file to the next."""

from __future__ import annotations

import struct
from typing import NamedTuple

from .._errors import ModelError
from .flatbuffer import ALIGNMENT, Sink, Source, damaged

_REACH = 1 << 16
"""Options are small. An offset that leads further is taken for something else."""


class OpaqueTable(NamedTuple):
    """A table's bytes, and those after it as far as any of its fields might point.

    Offsets are relative and point forward, so they stay right in a copy. A field that only looks
    like an offset costs a few needless bytes.
    """

    vtable: tuple[int, ...]
    body: bytes
    misalignment: int

    @classmethod
    def read(cls, source: Source, position: int) -> OpaqueTable:
        vtable = size, *offsets = source.vtable(position)
        end = position + max(4, size)
        if end > source.size:
            raise damaged("a table runs past its end")
        for offset in filter(None, offsets):
            if offset + 4 <= size:
                end = max(end, _end_of_vector(source, position + offset))
        if end - position > _REACH:
            raise ModelError(
                "its options are newer than our schema, and too scattered to carry over"
            )
        source.spend(end - position)
        return cls(vtable, source.data[position:end], position % ALIGNMENT)

    def write(self, sink: Sink) -> int:
        vtable = struct.pack(f"<{len(self.vtable) + 1}H", 2 * len(self.vtable) + 2, *self.vtable)
        vtable_position = sink.prepend(vtable + bytes(-len(vtable) % 4))
        sink.align(ALIGNMENT, len(self.body) + self.misalignment // 4 * 4)
        to_vtable = vtable_position - sink.size - len(self.body)
        return sink.prepend(struct.pack("<i", to_vtable) + self.body[4:])


def _end_of_vector(source: Source, field: int) -> int:
    """Where the vector or string would end that `field` points at; 0 if it can't be an offset."""
    (distance,) = struct.unpack_from("<I", source.data, field)
    start = field + distance
    if field % 4 or distance % 4 or not distance or start + 4 > source.size:
        return 0
    (count,) = struct.unpack_from("<I", source.data, start)
    if not 0 <= count <= min(source.size - start - 4, _REACH // 16):
        return 0
    return int(min(start + 5 + 8 * count, source.size))
