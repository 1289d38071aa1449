"""What an operator tells passes about its arithmetic. A vendor's operator may declare these too."""

from typing import ClassVar

from .._ir.node import Node, Operand
from .._ir.types import Array
from .._ir.value import Value


class Weighted(Node):
    """Each channel of its result is proportional to one slice of its weights, plus a bias."""

    input: Operand[Value]
    weights_name: ClassVar[str] = "filter"
    bias_name: ClassVar[str | None] = "bias"
    output_axis: ClassVar[int] = 0
    """The axis of the weights that has the result's channels."""

    @property
    def channel_axis(self) -> int:
        """The axis of the result that has its channels."""
        return self.result.rank - 1


class Linear(Weighted):
    """A convolution or a product with a matrix: linear in `input`, whose channels are last.

    Its operands `filter` and `bias` are quantized as a layer's.
    """

    filter: Operand[Value]
    bias: Operand[Value | None]

    @property
    def sees_borders(self) -> bool:
        """Whether some results miss some of the weights, so that no bias equals a shifted input."""
        return self.filter.rank > 2

    def along_inputs(self, numbers: Array) -> Array:
        """One number for each channel of the input, or for all, shaped to combine with the filter."""
        first, *window, last = self.filter.static_shape
        if numbers.size in (1, last):
            return numbers
        groups = numbers.reshape(-1, *[1] * len(window), last)
        return groups.repeat(first // len(groups), axis=0)


class Normalization(Weighted):
    """Normalises `input`, and multiplies each channel by an element of `gamma`."""

    weights_name = "gamma"
    bias_name: ClassVar[str | None] = None


class CommutesWithScale(Node):
    """`op(input * s) = op(input) * s` for any positive `s`, its fused activation aside."""

    input: Operand[Value]
    commutes_with_negation: ClassVar[bool] = False
    commutes_with_shift: ClassVar[bool] = False

    def kept_axes(self) -> dict[int, int]:
        """The input's axes along which `s` may vary, each with its place in the result."""
        return {}


class _KeepsEqualAxes(CommutesWithScale):
    """It neither moves nor mixes elements along an axis whose length it keeps."""

    def kept_axes(self) -> dict[int, int]:
        pairs = enumerate(zip(self.input.shape, self.result.shape, strict=False))
        return {axis: axis for axis, (before, after) in pairs if before and before == after}


class _KeepsChannels(CommutesWithScale):
    """It works on each channel of each image alone."""

    def kept_axes(self) -> dict[int, int]:
        return {0: 0, 3: 3}
