"""The order in which a run of operators computes its images, a horizontal stripe at a time.

No row is computed twice: those that the next stripe needs too are sliced off, and kept for it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from circle_core import Declined, Node, Target, Value, ops

from .kernels import aligned
from .lifetimes import bytes_of
from .rows import Reach, height


@dataclass(eq=False)
class Piece:
    """Some rows of an image, and the operator that makes them.

    Attributes:
        rows: They reach beyond the image if they hold padding.
        maker: One of the run's nodes; Slice, Concatenation or Pad; or None for an image from outside.
        reader: For a Pad, the node whose windows need it.
    """

    image: Value
    rows: range
    maker: Node | type[Node] | None = None
    sources: Sequence[Piece] = ()
    reader: Node | None = None
    sides: tuple[int, int] = (0, 0)

    @property
    def size(self) -> int:
        _, rows, columns, _ = self.image.static_shape
        per_position = bytes_of(self.image) // (rows * columns)
        return aligned(per_position * len(self.rows) * (columns + sum(self.sides)))


class Schedule:
    """The pieces that stand for some neighbouring nodes, in the order in which they are made.

    Attributes:
        results: For each image that others read, the piece that holds all of it.
    """

    def __init__(self, reaches: Mapping[Node, Reach], count: int, target: Target) -> None:
        """Declines if some stripe would be nothing but padding."""
        self.reaches = reaches
        join = target.kernel_of(ops.Concatenation([]))
        self._most_joined = join.max_operands if join else None
        self._pieces: list[Piece] = []
        self._slices: defaultdict[Piece, list[Piece]] = defaultdict(list)
        self._made: dict[Value, list[Piece]] = {node.result: [] for node in reaches}
        self._gathered: dict[tuple[Value, range], Piece] = {}
        wanted = [image for image in self._made if not image.users <= reaches.keys()]
        for stripe in range(1, count + 1):
            self._advance({image: height(image) * stripe // count for image in wanted})
        self.results = {image: self._gather(image, range(height(image))) for image in wanted}

    @property
    def pieces(self) -> list[Piece]:
        """A slice is taken as soon as its source is made, so that the source may go."""
        return [each for piece in self._pieces for each in (piece, *self._slices.get(piece, ()))]

    def _advance(self, goals: dict[Value, int]) -> None:
        """Computes each image down to its goal, and the others as far as that takes."""
        for node, reach in reversed(list(self.reaches.items())):
            if goal := goals.get(node.result):
                for image in reach.images:
                    needed = min(reach.source(range(goal)).stop, height(image))
                    goals[image] = max(goals.get(image, 0), needed)
        for node in self.reaches:
            made = self._made[node.result]
            if rows := range(made[-1].rows.stop if made else 0, goals.get(node.result, 0)):
                sources = [self._read(node, image, rows) for image in self.reaches[node].images]
                made.append(self._add(Piece(node.result, rows, node, sources)))

    def _read(self, node: Node, image: Value, rows: range) -> Piece:
        """What `node` needs of `image` to give `rows`."""
        reach = self.reaches[node]
        source = reach.source(rows)
        inside = _overlap(source, range(height(image)))
        if not inside:
            raise Declined(f"a stripe of {node} would be nothing but padding")
        piece = self._gather(image, inside)
        if isinstance(node, ops.Pad | ops.PadV2) or (inside == source and not any(reach.sides)):
            return piece
        return self._add(Piece(image, source, ops.Pad, [piece], node, reach.sides))

    def _gather(self, image: Value, rows: range) -> Piece:
        if (image, rows) not in self._gathered:
            stripes = self._made.get(image) or [Piece(image, range(height(image)))]
            parts = [self._slice(each, rows) for each in stripes if _overlap(each.rows, rows)]
            while len(parts) > 1:
                most = self._most_joined or len(parts)
                parts = [self._join(parts[at : at + most]) for at in range(0, len(parts), most)]
            self._gathered[image, rows] = parts[0]
        return self._gathered[image, rows]

    def _slice(self, whole: Piece, rows: range) -> Piece:
        part = Piece(whole.image, _overlap(whole.rows, rows), ops.Slice, [whole])
        if part.rows == whole.rows:
            return whole
        if whole.maker is None:  # it stays until the last stripe anyway
            return self._add(part)
        self._slices[whole].append(part)
        return part

    def _join(self, parts: Sequence[Piece]) -> Piece:
        if len(parts) == 1:
            return parts[0]
        rows = range(parts[0].rows.start, parts[-1].rows.stop)
        return self._add(Piece(parts[0].image, rows, ops.Concatenation, parts))

    def _add(self, piece: Piece) -> Piece:
        self._pieces.append(piece)
        return piece


def _overlap(first: range, second: range) -> range:
    return range(max(first.start, second.start), min(first.stop, second.stop))
