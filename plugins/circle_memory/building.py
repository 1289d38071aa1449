"""Turns a schedule of stripes into operators."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from circle_core import Node, Transaction, Value, ops

from .rows import HEIGHT
from .stripes import Piece, Schedule


def build_stripes(schedule: Schedule, edit: Transaction) -> None:
    builder = _PieceBuilder(schedule, edit)
    for piece in schedule.pieces:
        builder.add(piece)
    for image, piece in schedule.results.items():
        edit.replace(image, builder.value_of(piece))


class _PieceBuilder:
    def __init__(self, schedule: Schedule, edit: Transaction) -> None:
        self._reaches, self._build = schedule.reaches, edit.build
        self._values: dict[Piece, Value] = {}
        self._constant = cache(Value.constant)  # each tensor costs RAM, so equal ones are shared

    def value_of(self, piece: Piece) -> Value:
        return self._values[piece] if piece.maker else piece.image

    def add(self, piece: Piece) -> None:
        sources = list(map(self.value_of, piece.sources))
        if isinstance(piece.maker, Node):
            value = self._computed(piece, piece.maker, sources)
        elif piece.maker is ops.Slice:
            value = self._sliced(piece, sources[0])
        elif piece.maker is ops.Pad:
            value = self._padded(piece, sources[0])
        else:
            value = self._build.concatenation(*sources, axis=HEIGHT, qparam=piece.image.qparam)
        self._values[piece] = value

    def _computed(self, piece: Piece, node: Node, sources: list[Value]) -> Value:
        reach = self._reaches[node]
        stripes = dict(zip(reach.images, sources, strict=True))
        changes: dict[str, Any] = {}
        if "padding" in node.options:
            changes["padding"] = ops.Padding.VALID
        elif isinstance(node, ops.Pad | ops.PadV2):
            paddings = list(map(tuple, node.paddings.data.tolist()))
            paddings[HEIGHT] = _margins(reach.source(piece.rows), piece.sources[0].rows)
            changes["paddings"] = self._constant(tuple(paddings))
        operands = [value and stripes.get(value, value) for value in node.operands]
        return self._build.like(node, *operands, **changes)

    def _sliced(self, piece: Piece, source: Value) -> Value:
        batch, _, columns, channels = source.static_shape
        begin = 0, piece.rows.start - piece.sources[0].rows.start, 0, 0
        size = batch, len(piece.rows), columns, channels
        return self._build.slice(source, self._constant(begin), self._constant(size))

    def _padded(self, piece: Piece, source: Value) -> Value:
        margins = _margins(piece.rows, piece.sources[0].rows)
        paddings = self._constant(((0, 0), margins, piece.sides, (0, 0)))
        if not isinstance(piece.reader, ops.MaxPool2D):
            return self._build.pad(source, paddings)
        dtype, qparam = source.dtype, source.qparam
        lowest = np.finfo(dtype.numpy).min if dtype.is_float else dtype.limits[0]
        filling = Value.constant(lowest, dtype, qparam=qparam)
        return self._build.pad_v2(source, paddings, filling, qparam=qparam)


def _margins(outer: range, inner: range) -> tuple[int, int]:
    return inner.start - outer.start, outer.stop - inner.stop
