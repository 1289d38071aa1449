"""Operators' options tables, derived from the operators' declarations."""

from __future__ import annotations

from typing import Any, NamedTuple

from .. import ops
from .._errors import ModelError
from .._ir.node import Attribute, Node
from .._ir.types import Choice, DType
from .flatbuffer import (
    BYTES,
    STRING,
    Field,
    Record,
    Sink,
    Source,
    Table,
    UnknownField,
    scalar,
    vector,
)
from .opaque import OpaqueTable
from .schema import CIRCLE, Dialect

_SECOND_UNION = 256
_SCALAR_CODES = {bool: "?", int: "i", float: "f"}


class Unparsed(NamedTuple):
    """An options table that we understand in part or not at all, and the part that we do."""

    tag: int
    table: OpaqueTable
    options: dict[str, Any]
    dialect: Dialect


class _Codec(NamedTuple):
    table: Table
    choices: dict[str, dict[int, Any]]
    """For each option that is an enumeration, its members by code."""


_codecs: dict[tuple[Dialect, type[Node]], _Codec] = {}


def _codec(dialect: Dialect, node: Node) -> _Codec:
    key = dialect, type(node)
    return _codecs.get(key) or _codecs.setdefault(key, _derive_codec(*key))


def _derive_codec(dialect: Dialect, operator: type[Node]) -> _Codec:
    options = {
        option.slot: option
        for option in operator.declared_options.values()
        if option.slot is not None and not (option.name == "quant_spec" and dialect is CIRCLE)
    }
    fields: dict[str, Field | None] = {}
    for slot in range(max(options, default=-1) + 1):
        option = options.get(slot)
        fields[option.name if option else f"retired_{slot}"] = _field(option) if option else None
    choices = {
        option.name: dialect.types if kind is DType else {member.value: member for member in kind}
        for option in options.values()
        if issubclass(kind := type(option.default), Choice)
    }
    return _Codec(Table(f"{operator.__name__}Options", **fields), choices)


def _field(option: Attribute[Any]) -> Field:
    default, absent = option.default, option.absent
    if isinstance(default, Choice):
        return scalar(option.wire or "b", absent.value if absent else 0)
    if isinstance(default, tuple):
        return vector(option.wire or "i")
    if isinstance(default, str | bytes):
        return STRING if isinstance(default, str) else BYTES
    return scalar(option.wire or _SCALAR_CODES[type(default)], absent or type(default)())


def read_options(node: Node, record: Record, source: Source, dialect: Dialect) -> Unparsed | None:
    """Sets the options of `node` from its operator record. Returns what it could not understand."""
    tag, position = record["builtin_options_type"], record["builtin_options"]
    if record["builtin_options_2_type"] and record["builtin_options_2"]:
        tag, position = (
            record["builtin_options_2_type"] + _SECOND_UNION,
            record["builtin_options_2"],
        )
    table, choices = _codec(dialect, node)
    understood = True
    if tag and position and tag == node._table:
        try:
            options = table.read(source, position)
        except UnknownField:
            options, understood = table.read(source, position, known_only=True), False
    else:
        options = table.defaults.copy()
        if tag and position:  # another operator's table says nothing if it is empty
            understood = not isinstance(node, ops.Unknown) and not any(source.vtable(position)[1:])
    for name, members in choices.items():
        understood &= options[name] in members
        options[name] = members.get(options[name], node.options[name])
    if options:
        node.options = node.options | options
    if understood:
        return None
    return Unparsed(tag, OpaqueTable.read(source, position), node.options, dialect)


def write_options(node: Node, sink: Sink, dialect: Dialect, unparsed: Unparsed | None) -> Record:
    """Writes the options table, and returns the fields of the operator that refer to it."""
    if unparsed is None:
        if not node._table or _is_unstated_cast(node):
            return {}
        tag, position = node._table, _write_table(node, sink, dialect)
    elif unparsed.options != node.options:
        raise ModelError("its options cannot be changed, as some are newer than our schema")
    elif unparsed.dialect is not dialect:
        raise ModelError(
            f"its options are newer than our schema, and may not exist in {dialect.title}"
        )
    else:
        tag, position = unparsed.tag, unparsed.table.write(sink)
    if tag >= _SECOND_UNION:
        return {"builtin_options_2_type": tag - _SECOND_UNION, "builtin_options_2": position}
    return {"builtin_options_type": tag, "builtin_options": position}


def _write_table(node: Node, sink: Sink, dialect: Dialect) -> int:
    table, choices = _codec(dialect, node)
    record = {name: held for name, held in node.options.items() if held or name in table.fields}
    for name in choices:
        member = record[name]
        code = dialect.type_codes.get(member) if isinstance(member, DType) else member.value
        if code is None or (
            member is ops.WeightsFormat.SHUFFLED16x1FLOAT32 and dialect is not CIRCLE
        ):
            raise ModelError(f"{dialect.title} has no {name} {member.name}")
        record[name] = code
    return table.write(sink, record)


def _is_unstated_cast(node: Node) -> bool:
    # An empty table would tell ONE that the Cast is from float32 to float32, and so removable.
    return isinstance(node, ops.Cast) and node.options == node._defaults
