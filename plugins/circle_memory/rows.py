"""Which rows of its operands an operator needs for some rows of its result, an NHWC image."""

from __future__ import annotations

from typing import NamedTuple

from circle_core import DType, Node, NodeVisitor, Value, ops, visits
from circle_inference.api import windows

HEIGHT = 1
_SLICEABLE = DType.FLOAT32, DType.INT8, DType.INT16


def height(image: Value) -> int:
    return image.static_shape[HEIGHT]


class Reach(NamedTuple):
    """Row `r` of the result reads `extent` rows of each image, from `r * stride - above` on.

    Attributes:
        images: The operands that are read by rows. The others are needed whole.
        sides: The columns of padding that a window adds on the left and on the right.
    """

    images: tuple[Value, ...]
    extent: int = 1
    stride: int = 1
    above: int = 0
    sides: tuple[int, int] = (0, 0)

    def source(self, rows: range) -> range:
        """The rows that are read for `rows`. Those beyond the image are padding."""
        first, last = (row * self.stride - self.above for row in (rows[0], rows[-1]))
        return range(first, last + self.extent)


def reach_of(node: Node) -> Reach | None:
    """None if the node cannot be computed in stripes, with the very same results."""
    is_plain = not node.is_opaque and all(v.is_static and not v.is_variable for v in node.values)
    if not (is_plain and len(node.results) == 1 and _is_image(node.result)):
        return None
    reach = _Reaches().visit(node)
    return reach if reach and reach.images and all(map(_is_image, reach.images)) else None


def _is_image(value: Value) -> bool:
    is_uniform = not value.qparam or len(value.qparam.scale) <= 1
    has_rows = value.rank == 4 and value.size > 0 and height(value) > 1
    return has_rows and is_uniform and value.dtype in _SLICEABLE


class _Reaches(NodeVisitor[Reach | None]):
    @visits(ops.Elementwise)
    def in_step(self, node: Node) -> Reach | None:
        operands = filter(None, node.operands)
        return Reach(tuple(each for each in operands if each.rank > 2 and each.shape[-3] != 1))

    @visits(ops.Concatenation)
    def side_by_side(self, node: ops.Concatenation) -> Reach | None:
        return None if node.axis % 4 == HEIGHT else Reach(node.inputs)

    @visits(ops.Pad, ops.PadV2)
    def shifted(self, node: ops.Pad | ops.PadV2) -> Reach | None:
        if not node.paddings.is_constant:
            return None
        return Reach((node.input,), above=int(node.paddings.data[HEIGHT, 0]))

    @visits(ops.Conv2D, ops.DepthwiseConv2D, ops.Pool2D)
    def sliding(self, node: ops.Conv2D | ops.DepthwiseConv2D | ops.Pool2D) -> Reach | None:
        _, rows, columns, _ = node.input.static_shape
        down, across = windows(node)
        (above, below), sides = down.borders(rows), across.borders(columns)
        # An average leaves the border out of its divisor, which no padding can imitate.
        if isinstance(node, ops.AveragePool2D | ops.L2Pool2D) and any((above, below, *sides)):
            return None
        # With integer weights, a float input is rounded by its own range, which a stripe changes.
        if isinstance(node, ops.Linear) and node.filter.is_quantized and node.input.dtype.is_float:
            return None
        return Reach((node.input,), down.extent, down.stride, above, sides)

    def default(self, node: Node) -> None:
        return None
