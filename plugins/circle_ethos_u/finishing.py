"""The passes that finish a model for Vela."""

from __future__ import annotations

from collections import Counter

from circle_core import Module, Pass, Precision
from circle_memory.api import PlanArena, drop_plan

from .npu import NPU


class DropArenaPlan(Pass):
    """Removes an offline plan of the arena, which Vela would keep although its tensors are others."""

    name = "drop_arena_plan"
    default = False
    replaces = PlanArena.name  # Vela plans the arena itself

    def run_module(self, module: Module) -> bool:
        return drop_plan(module)


class ListCpuOperators(Pass):
    """Lists, in the summary, the operators that Vela cannot place on the NPU."""

    name = "list_cpu_operators"
    default = False

    def run_module(self, module: Module) -> bool:
        nodes = [node for graph in module.graphs for node in graph]
        left = [(node, reason) for node in nodes if (reason := NPU.obstacle(node))]
        self.context.report.facts["cpu_operators"] = [
            {
                "operator": node.kind,
                "name": node.results[0].name if node.results else "",
                "reason": reason,
            }
            for node, reason in left
        ]
        if len(left) == len(nodes) and any(Precision.of(n) is Precision.FLOAT32 for n in nodes):
            self.context.note("the NPU takes no float operator: add --quantize int8")
            return False
        for (kind, reason), count in Counter((node.kind, why) for node, why in left).items():
            self.context.note(f"Vela will leave {count} {kind} to the CPU: {reason}")
        return False
