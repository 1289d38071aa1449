"""The zip archive that may follow a model. It is moved, never unpacked."""

from __future__ import annotations

import mmap
import struct
from collections.abc import Iterator

from .._errors import ModelError

_END = struct.Struct("<4s8xIIH")  # magic, the directory's size and offset, the comment's length
_ENTRY = struct.Struct("<4s24xHHH8xI")  # magic, three lengths, the member's offset
_OFFSET = struct.Struct("<I")
_LONGEST_TAIL = _END.size + 0xFFFF


def find_archive(data: mmap.mmap | bytes, after: int) -> bytes | None:
    """The archive that ends `data`, past position `after`, as a zip file of its own."""
    end = _find_end(data, after)
    if end is None:
        return None
    _, size, offset, _ = _END.unpack_from(data, end)
    first = min((member for _, member in _entries(data, end)), default=offset)
    start = end - size - offset + first
    if not after <= start <= end:
        raise ModelError("the appended zip archive is damaged")
    return moved(data[start:], -first)


def moved(archive: bytes, distance: int) -> bytes:
    """The archive with its offsets moved, so that they count from the start of a longer file."""
    end = _find_end(archive, 0)
    if end is None:
        raise ModelError("the module's archive is not a zip file")
    if len(archive) + distance >= 2**32:
        return archive  # readers then work the offsets out from its end
    patched = bytearray(archive)
    for field in [*(field for field, _ in _entries(archive, end)), end + 16]:
        _OFFSET.pack_into(patched, field, _OFFSET.unpack_from(archive, field)[0] + distance)
    return bytes(patched)


def _find_end(data: mmap.mmap | bytes, after: int) -> int | None:
    end = data.rfind(b"PK\5\6", max(after, len(data) - _LONGEST_TAIL))
    if end < 0 or end + _END.size > len(data):
        return None
    return end if end + _END.size + _END.unpack_from(data, end)[3] <= len(data) else None


def _entries(data: mmap.mmap | bytes, end: int) -> Iterator[tuple[int, int]]:
    """For each member, where its offset is stored, and that offset."""
    position = end - _END.unpack_from(data, end)[1]
    while position < end:
        if not 0 <= position <= end - _ENTRY.size or data[position : position + 4] != b"PK\1\2":
            raise ModelError(
                "the appended zip archive is damaged, or a Zip64, which we cannot move"
            )
        _, name, extra, comment, member = _ENTRY.unpack_from(data, position)
        yield position + _ENTRY.size - 4, member
        position += _ENTRY.size + name + extra + comment
