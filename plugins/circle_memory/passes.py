"""The passes that plan the arena, and make a model fit it."""

from __future__ import annotations

from functools import cache

from circle_core import CircleError, Context, Graph, Module, Pass, UsageError, to_bytes

from .arena import PLAN, Arena, arena_size, offline_plan
from .building import build_stripes
from .search import Tiling, tilings
from .settings import Settings


class PlanArena(Pass):
    """Gives each tensor its place in TFLite Micro's arena, where that beats the runtime's planner."""

    name = "plan_arena"
    default = False

    def run_module(self, module: Module) -> bool:
        context, was_planned = self.context, PLAN in module.derived_metadata
        size, unplanned = _plan(module, context), context.analysis(Arena, module).size({})
        budget = context.settings(Settings).max_ram
        if budget is not None and size > budget:
            raise _too_little(budget, size)
        saving = f", and {unplanned:,} without the offline plan" if size < unplanned else ""
        context.note(f"arena      {size:,} bytes{saving}")
        context.report.facts["arena"] = {"bytes": size, "unplanned": unplanned}
        return size < unplanned and not was_planned and PLAN in module.derived_metadata


class ComputeInStripes(Pass):
    """Computes the largest images in horizontal stripes, until the model fits `--max-ram`.

    The results are the same bit for bit, and no multiply-add is repeated.
    """

    name = "compute_in_stripes"
    default = False

    def run_module(self, module: Module) -> bool:
        context, budget = self.context, self.context.settings(Settings).max_ram
        if budget is None:
            raise UsageError(f"{self.name} needs --max-ram")
        if PlanArena not in context.passes:
            raise UsageError(
                f"--max-ram needs the pass {PlanArena.name}, which plans TFLite Micro's arena "
                "and comes with --target micro"
            )
        if _plan(module, context) <= budget:
            return False
        tiling = self._cheapest(module, context.analysis(Arena, module), budget)
        before = len(module.main)
        self._apply(tiling, module.main)
        layers = sum(run.stop - run.start for run in tiling.runs)
        context.note(
            f"stripes    {layers} operators run in up to {max(run.stripes for run in tiling.runs)} "
            f"stripes, which adds {len(module.main) - before}"
        )
        return True

    def _cheapest(self, module: Module, arena: Arena, budget: int) -> Tiling:
        """The search gives only lower bounds, so its tilings are tried out on copies."""

        def bound(tiling: Tiling) -> int:
            return tiling.head + tiling.added + arena.tail

        @cache
        def size(tiling: Tiling) -> int:
            trial = module.copy()
            self._apply(tiling, trial.main)
            tiled = Arena(trial)
            return tiled.size(tiled.best_plan)

        candidates = tilings(module.main, arena)
        for tiling in candidates:
            if tiling.runs and bound(tiling) <= budget and size(tiling) <= budget:
                return tiling
        least = arena.size(arena.best_plan)
        for tiling in sorted(candidates, key=bound):
            if tiling.runs and bound(tiling) < least:
                least = min(least, size(tiling))
        raise _too_little(budget, least)

    def _apply(self, tiling: Tiling, graph: Graph) -> None:
        nodes = graph.nodes
        for run in tiling.runs:
            with self.transaction(*nodes[run.start : run.stop]) as edit:
                build_stripes(run.schedule(nodes), edit)


def _plan(module: Module, context: Context) -> int:
    """Has the file written with a plan, and gives the size of its arena."""
    # An NPU's compiler has built the addresses of its own plan into its commands.
    if PLAN in dict(module.metadata) and not context.report.changes:
        return arena_size(to_bytes(module))
    module.derived_metadata[PLAN] = offline_plan
    arena = context.analysis(Arena, module)
    return arena.size(arena.best_plan)


def _too_little(budget: int, least: int) -> CircleError:
    return CircleError(
        f"the model cannot fit --max-ram {budget}; the least that it can is {least} bytes"
    )
