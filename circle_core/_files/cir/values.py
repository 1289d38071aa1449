"""Reads the values of one graph: their labels, types and data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._ir.qparam import QParam, QuantizationDetails
from ..._ir.sparsity import SparseLevel, Sparsity
from ..._ir.storage import InMemory
from ..._ir.types import Dim, DType, Shape
from ..._ir.value import Value
from ..._limits import MAX_RANK
from ..schema import INDEX_VECTORS, Dialect
from ..tensors import attach_data
from .elements import as_array, packed, read_elements
from .literals import LiteralParser
from .scanner import Token

TYPES = {dtype.label: dtype for dtype in DType}
_INDEX_TYPES = {dtype.name: dtype for dtype, _ in INDEX_VECTORS.values()}


class ValueParser:
    """Attributes may mention a value before its definition; operands may not.

    Attributes:
        defined: In the order of the text.
        awaiting_data: The values whose data is a block at the end of the text, with its label.
    """

    def __init__(self, text: LiteralParser, dialect: Dialect) -> None:
        self._text, self._dialect = text, dialect
        self._labelled: dict[str, Value] = {}
        self._undefined: dict[Value, Token] = {}
        self.defined: list[Value] = []
        self.awaiting_data: list[tuple[Value, Token]] = []

    def mention(self) -> Value:
        token = self._text.take("label", "a value such as %x")
        if token.text not in self._labelled:
            spelling = (
                token.text[1:] if token.text.endswith('"') else token.text[1:].rsplit("#", 1)[0]
            )
            name = self._text.unquoted(token, spelling) if spelling.startswith('"') else spelling
            self._labelled[token.text] = value = Value(DType.FLOAT32, None, name)
            self._undefined[value] = token
        return self._labelled[token.text]

    def finish(self) -> None:
        for token in self._undefined.values():
            raise self._text.fault(token, f"{token} is never defined")

    def use(self) -> Value:
        """A value that is defined already, or a small constant in place."""
        token = self._text.next
        if token.kind != "label":
            return self._evident_constant()
        if (value := self.mention()) in self._undefined:
            raise self._text.fault(token, f"{token} is not defined above")
        return value

    def definition(self, *, may_repeat: Sequence[Value] = ()) -> Value:
        """`%name: type`, or just the label of one of `may_repeat`."""
        text, token = self._text, self._text.next
        value = self.mention()
        if value in may_repeat and text.next.text != ":":
            return value
        if self._undefined.pop(value, None) is None:
            raise text.fault(token, f"{token} is defined twice")
        if not text.accept(":"):
            raise text.unexpected(f"`:` and the type of {token}")
        self._describe(value, text.choice("element type", TYPES))
        return value

    def typed_constant(self, dtype: DType) -> Value:
        """What follows the `i8` of `i8[2]<s=0.5 z=0> [1,2]`."""
        value = Value(dtype, None)
        self._describe(value, dtype)
        return self.fill(value)

    def fill(self, value: Value) -> Value:
        """Reads a constant's data: its elements, its bytes, or the label of a block."""
        text, token = self._text, self._text.next
        if token.kind == "block":
            self.awaiting_data.append((value, text.take("block", "")))
            return value
        given = text.binary() if token.kind == "bytes" else read_elements(text)
        with text.blaming(token):
            raw = given if isinstance(given, bytes) else packed(given, value.type)
            attach_data(value, InMemory(raw), is_free=True)
        return value

    def _evident_constant(self) -> Value:
        """Bare numbers are int32, or float32 if any has a point."""
        text, token = self._text, self._text.next
        if token.kind != "number" and token.text != "[":
            raise text.unexpected("a value such as %x, or a constant")
        elements = read_elements(text)
        with text.blaming(token):
            array = as_array(elements)
            is_real = any(isinstance(element, float) for element in array.flat)
            value = Value(DType.FLOAT32 if is_real else DType.INT32, array.shape)
            attach_data(value, InMemory(packed(elements, value.type)), is_free=True)
        self.defined.append(value)
        return value

    def _describe(self, value: Value, dtype: DType) -> None:
        text, shape = self._text, self._shape()
        value.dtype, value.shape, value.has_rank = dtype, shape or (), shape is not None
        self.defined.append(value)
        if text.next.text == "<":
            value.qparam = self._qparam()
        level = {"dense_size": 0, "segments": [0], "indices": [0]} | dict.fromkeys(
            ["segment_type", "index_type"], lambda: text.choice("index type", _INDEX_TYPES)
        )
        extras = text.attributes(
            {
                "variable": False,
                "allocated": [0],
                "sparsity": {"traversal_order": [0], "block_map": [0], "levels": [level]},
                "unused_data": lambda: text.take("block", "a block such as @0"),
                "variant_tensors": [{"shape": [0], "type": 0, "has_rank": False}],
                "compression_type": 0,
                "external_buffer": 0,
            }
        )
        value.is_variable = extras.pop("variable", False)
        if "allocated" in extras:
            extras["stand_in"] = value.shape, extras.pop("allocated")
        if "unused_data" in extras:
            self.awaiting_data.append((value, extras["unused_data"]))
            extras["unused_data"] = None
        if sparsity := extras.pop("sparsity", None):
            order, block_map = (sparsity.get(key, ()) for key in ("traversal_order", "block_map"))
            levels = tuple(SparseLevel(**level) for level in sparsity.get("levels", ()))
            value.sparsity = Sparsity(order, block_map, levels)
        value._extras = extras or None

    def _shape(self) -> Shape | None:
        text, token = self._text, self._text.next

        def dimension() -> Dim | str:
            if text.accept("?"):
                return None
            at = text.next
            if text.accept("*"):
                return "*"
            if not 0 <= (size := text.integer()) < 2**31:
                raise text.fault(at, f"a dimension cannot be {size}; an unknown one is `?`")
            return size

        dims: Any = tuple(text.listed("[]", dimension))
        if len(dims) > MAX_RANK or ("*" in dims and len(dims) > 1):
            raise text.fault(token, f"a shape is `[*]`, or has up to {MAX_RANK} dimensions")
        return None if "*" in dims else dims

    def _qparam(self) -> QParam:
        text, token = self._text, self._text.next

        def one_or_many(like: float) -> Any:
            return lambda: text.literal([like] if text.next.text == "[" else like)

        tables = {table.title: table for table in self._dialect.details.values()}
        like = {key: one_or_many(0.0) for key in ("s", "min", "max")}
        like |= {"z": one_or_many(0), "axis": 0}
        like |= {kind: self._details_like(table.defaults) for kind, table in tables.items()}
        parts: dict[str, Any] = {}
        text.expect("<")
        while not text.accept(">"):
            text.assignment(like, parts)
            text.accept(",")
        details = None
        for kind in parts.keys() & tables:
            absent = dict.fromkeys(tables[kind].defaults.keys() & {"scales", "zero_points"})
            fields = tables[kind].defaults | absent | parts[kind]
            details = QuantizationDetails(kind, tuple(fields.items()))
        scale, zero_point, low, high = (parts.get(key, ()) for key in ("s", "z", "min", "max"))
        with text.blaming(token):
            axis = parts.get("axis", 0)
            return QParam(scale, zero_point, axis, min=low, max=high, details=details)

    def _details_like(self, defaults: dict[str, Any]) -> dict[str, Any]:
        like = {key: [0] if held == () else held for key, held in defaults.items()}
        for key in like.keys() & {"scales", "zero_points"}:
            like[key] = lambda: None if self._text.accept("none") else self.mention()
        return like
