"""Activations in simpler operators."""

from __future__ import annotations

from circle_core import Builder, Node, Pass, Rewrite, Value, require
from circle_core.patterns import HardSwish, var

x = var("x")


class DecomposeHardSwish(Rewrite):
    """hard_swish(x)  =  x * relu6(x + 3) / 6"""

    name = "decompose_hardswish"
    also_known_as = "DecomposeHardSwishPass"
    pattern = HardSwish(x)

    def replace(self, build: Builder, root: Node, x: Value) -> Value:
        require(self.requested or not self.context.target.supports(root), "the target has it")
        return build.mul(x, build.mul(build.relu6(build.add(x, 3)), 1 / 6))


PASSES: list[type[Pass]] = [DecomposeHardSwish]
