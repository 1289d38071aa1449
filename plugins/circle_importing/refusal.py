"""The last word on an imported model."""

from __future__ import annotations

from circle_core import ModelError, Module, Pass, Phase


class RefuseUnrunnable(Pass):
    """Fails if the target cannot run an imported model, once the other passes have had their turn."""

    name = "refuse_unrunnable"
    phase = Phase.VERIFY

    def run_module(self, module: Module) -> bool:
        target = self.context.target
        faults = [
            f"{node}: {reason}"
            for graph in module.graphs
            for node in graph
            if (reason := target.obstacle(node))
        ]
        if faults:
            raise ModelError(f"the target {target.name} cannot run these operators:", *faults)
        return False
