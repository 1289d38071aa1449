"""What groups of operators have in common."""

from .._errors import ModelError
from .._ir.node import Attribute, Node, operand, variadic_operand
from .._ir.node import Effectful as Effectful
from .._ir.node import Return as Return
from ._enums import Activation
from ._interfaces import CommutesWithScale


class Elementwise(Node):
    """Each element of the result depends only on the operands' elements at its position."""


class Unary(Elementwise):
    """It works on each element of its one operand."""

    input = operand()


class Binary(Elementwise):
    """The operands are broadcast against each other."""

    x = operand()
    y = operand()


class Comparison(Binary):
    """The result is boolean."""


class Commutative(Node):
    """The two operands may change places."""


class Activated(Node):
    """Ends with a fused activation."""

    activation: Attribute[Activation]


class AbsorbsActivation(Activated):
    """Every runtime honours its fused activation, so a following one may move into it."""


class MovesData(CommutesWithScale):
    """Each element of a result is one of `input`'s, or padding; so quantization carries over."""

    input = operand()
    commutes_with_negation = commutes_with_shift = True


class PadsWithZeros(MovesData):
    """Its padding is the real number zero, whatever integer stands for that."""

    commutes_with_shift = False


class Join(Node):
    """Each element of the result is one of its operands', and each of those occurs once."""

    inputs = variadic_operand()


class View(MovesData):
    """Keeps all elements and their order: only the shape changes."""


class Reduction(Node, table=27):
    """Combines the elements along the axes in `axis`, which stay with length 1 if `keep_dims`."""

    input = operand()
    axis = operand()
    keep_dims = Attribute(False, 0)

    @property
    def axes(self) -> tuple[int, ...]:
        """The reduced axes: not negative, distinct and sorted. Raises `NotStatic` if computed."""
        return tuple(sorted({normalized_axis(axis, self.input.rank) for axis in self.axis.ints}))


class _ScalableReduction(Reduction, CommutesWithScale):
    def kept_axes(self) -> dict[int, int]:
        kept = [axis for axis in range(self.input.rank) if axis not in self.axes]
        return {axis: axis if self.keep_dims else place for place, axis in enumerate(kept)}


def normalized_axis(axis: int, rank: int) -> int:
    """Counts a negative axis from the end."""
    if not -rank <= axis < rank:
        raise ModelError(f"axis {axis} is out of range for rank {rank}")
    return axis % rank
