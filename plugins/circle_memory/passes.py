"""The passes that plan the arena, and make a model fit it."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from circle_core import Graph, Module, Pass, UsageError

from .arena import PLAN, Arena, offline_plan

if TYPE_CHECKING:
    from .search import Tiling

_NPU_COMMANDS = "ethos-u"
"""The custom operator into which Vela compiles a model, with the addresses of its plan built in."""


class PlanArena(Pass):
    """Gives each tensor its place in TFLite Micro's arena, where that beats the runtime's planner."""

    name = "plan_arena"
    default = False

    def run_module(self, module: Module) -> bool:
        if PLAN in module.derived_metadata or self._keeps_own_plan(module):
            return False
        module.derived_metadata[PLAN] = offline_plan
        return bool(self.context.analysis(Arena, module).best_plan)

    def _keeps_own_plan(self, module: Module) -> bool:
        is_valid = _is_compiled(module) or not self.context.report.changes
        return PLAN in dict(module.metadata) and is_valid


def drop_plan(module: Module) -> bool:
    """Removes the offline plan, unless an NPU's commands rely on it. True if there was one."""
    if _is_compiled(module) or PLAN not in {*dict(module.metadata), *module.derived_metadata}:
        return False
    module.metadata = [entry for entry in module.metadata if entry[0] != PLAN]
    module.derived_metadata.pop(PLAN, None)
    return True


def _is_compiled(module: Module) -> bool:
    return any(node.kind == _NPU_COMMANDS for graph in module.graphs for node in graph)


class ComputeInStripes(Pass):
    """Computes the largest images in horizontal stripes, until the model fits `--max-ram`.

    The results are the same bit for bit, and no multiply-add is repeated.
    """

    name = "compute_in_stripes"
    default = False
    after = ("report",)  # which compares whole layers

    def run_module(self, module: Module) -> bool:
        from .settings import Settings
        from .summary import needed_bytes

        context, budget = self.context, self.context.settings(Settings).max_ram
        if budget is None:
            raise UsageError(f"{self.name} needs --max-ram")
        if PlanArena not in context.passes:
            raise UsageError(
                f"--max-ram needs --target micro, whose pass {PlanArena.name} plans the arena"
            )
        is_planned = PlanArena(context).run_module(module)
        if needed_bytes(module, context) <= budget:
            return is_planned
        tiling, operators = self._cheapest(module, budget), len(module.main)
        self._apply(tiling, module.main)
        if tiling.runs:
            context.note(
                f"stripes    {sum(run.stop - run.start for run in tiling.runs)} operators run in "
                f"up to {max(run.stripes for run in tiling.runs)} stripes, "
                f"which takes {len(module.main) - operators} more"
            )
        return True

    def _cheapest(self, module: Module, budget: int) -> Tiling:
        """The search only estimates, so its tilings are tried out on copies."""
        from .search import tilings
        from .summary import over_budget

        arena = self.context.analysis(Arena, module)

        def estimate(tiling: Tiling) -> int:
            return tiling.head + tiling.added + arena.tail

        @cache
        def size(tiling: Tiling) -> int:
            trial = module.copy()
            self._apply(tiling, trial.main)
            return max(estimate(tiling), Arena(trial).least_size)

        candidates = tilings(module.main, arena, self.context.target)
        for tiling in candidates:
            if estimate(tiling) <= budget and size(tiling) <= budget:
                return tiling
        smallest, *others = sorted(candidates, key=estimate)
        for tiling in others:
            if estimate(tiling) < size(smallest):
                smallest = min(smallest, tiling, key=size)
        raise over_budget(budget, size(smallest))

    def _apply(self, tiling: Tiling, graph: Graph) -> None:
        from .building import build_stripes

        nodes = graph.nodes
        for run in tiling.runs:
            with self.transaction(*nodes[run.start : run.stop]) as edit:
                build_stripes(run.schedule(nodes, self.context.target), edit)
