"""What all lowerings share: when they act, and what they ask of the target."""

from __future__ import annotations

from collections.abc import Sequence

from circle_core import Builder, DType, Node, Rewrite, Value, ops, require
from circle_core.patterns import var

floats = var().where(lambda value: value.dtype is DType.FLOAT32)


class Lowering(Rewrite):
    """Spells out an operator if the target doesn't support it, or if it was asked for by name."""

    lowers = True

    def supported(self, value: Value) -> Value:
        """Declines unless the target runs the value's producer.

        Of two lowerings that undo each other, each needs this.
        """
        assert value.producer
        target = self.context.target
        require(target.supports(value.producer), f"{target.name} lacks {value.producer.kind} too")
        return value

    def joined(self, build: Builder, parts: Sequence[Value], axis: int) -> Value:
        """A Concatenation, or a tree of them if the target limits their operands."""
        kernel = self.context.target.kernel_of(ops.Concatenation([]))
        most = max(2, (kernel and kernel.max_operands) or len(parts))
        while len(parts) > 1:
            groups = [parts[start : start + most] for start in range(0, len(parts), most)]
            parts = [
                build.concatenation(*group, axis=axis, qparam=group[0].qparam)
                if group[1:]
                else group[0]
                for group in groups
            ]
        return parts[0]


def require_one_grid(node: Node) -> None:
    """Declines unless the node only moves its data: some backends also requantize them."""
    data = node.inputs if isinstance(node, ops.Join) else [getattr(node, "input")]  # noqa: B009
    grid = node.result.grid
    require(all(value.grid == grid for value in (*data, *node.results)), "it requantizes")
    require(grid is None or all(map(is_per_tensor, data)), "it has a scale for each channel")


def is_per_tensor(value: Value) -> bool:
    return not (value.qparam and value.is_quantized) or value.qparam.is_per_tensor
