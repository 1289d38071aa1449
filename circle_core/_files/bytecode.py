"""The programs for an NPU that follow the FlatBuffer of a model compiled ahead of time.

A dispatch operator finds its program by an offset from the start of the file, in its options.
"""

from __future__ import annotations

from .. import ops
from .._errors import ModelError
from .._ir.node import Node
from .flatbuffer import Record

_OPERATOR, _OFFSET, _SIZE = "DISPATCH_OP", "bytecode_offset", "bytecode_size"
_ALIGNMENT = 1 << 14
"""A driver may map a program straight from the file, and Android's pages have up to 16 KiB."""


def place_of_bytecode(node: Node) -> tuple[int, int] | None:
    """The offset and the size of the node's program, if it has one."""
    if not (isinstance(node, ops.Custom) and node.custom_code == _OPERATOR):
        return None
    options = node.parsed_options()
    offset, size = options.get(_OFFSET, 0), options.get(_SIZE, 0)
    if not all(isinstance(number, int) and number >= 0 for number in (offset, size)):
        raise ModelError(f"{node} gives no offset and size for its bytecode")
    return (offset, size) if size else None


def append_bytecode(operators: list[tuple[Record, bytes]], end: int) -> list[bytes]:
    """The pieces that follow a file's first `end` bytes. Points each operator at its program.

    The options have one size whatever the offset, so a first call can serve to find `end`.
    """
    from ..ops._flexbuffer import encode_map, parse_map

    offsets: dict[bytes, int] = {}
    pieces: list[bytes] = []
    for record, program in operators:
        if program not in offsets:
            pieces += [bytes(-end % _ALIGNMENT), program]
            offsets[program] = end + -end % _ALIGNMENT
            end = offsets[program] + len(program)
        place = {_OFFSET: offsets[program], _SIZE: len(program)}
        options = parse_map(record["custom_options"]) | place
        record["custom_options"] = encode_map(options, fixed_width=True)
    return pieces
