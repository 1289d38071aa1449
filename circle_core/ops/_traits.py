"""What groups of operators have in common."""

from .._errors import ModelError
from .._ir.node import Attribute, Node, operand
from .._ir.node import Effectful as Effectful
from .._ir.node import Return as Return
from ._enums import Activation


class Elementwise(Node):
    """Each element of the result depends only on the operands' elements at its position."""


class Unary(Elementwise):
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


class MovesData(Node):
    """Each element of a result is one of `input`'s, or padding; so quantization carries over."""

    input = operand()


class View(MovesData):
    """Keeps all elements and their order: only the shape changes."""


class Reduction(Node, table=27):
    input = operand()
    axis = operand()
    keep_dims = Attribute(False, 0)

    @property
    def axes(self) -> tuple[int, ...]:
        """The reduced axes: not negative, distinct and sorted. Raises `NotStatic` if computed."""
        return tuple(sorted({normalized_axis(axis, self.input.rank) for axis in self.axis.ints}))


def normalized_axis(axis: int, rank: int) -> int:
    """Counts a negative axis from the end."""
    if not -rank <= axis < rank:
        raise ModelError(f"axis {axis} is out of range for rank {rank}")
    return axis % rank
