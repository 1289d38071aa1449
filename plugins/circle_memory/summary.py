"""What a run says of the finished model's arena."""

from __future__ import annotations

from circle_core import CircleError, Context, Module, to_bytes

from .arena import PLAN, Arena, arena_size
from .settings import Settings


def needed_bytes(module: Module, context: Context) -> int:
    """The arena of the file that the module will become, with whichever plan that holds."""
    arena = context.analysis(Arena, module)
    if PLAN in module.derived_metadata:
        return arena.least_size
    return arena_size(to_bytes(module)) if PLAN in dict(module.metadata) else arena.size({})


def report_arena(module: Module, context: Context) -> None:
    arena = context.analysis(Arena, module)
    size, unplanned = needed_bytes(module, context), arena.size({})
    budget = context.settings(Settings).max_ram
    if budget is not None and size > budget:
        raise over_budget(budget, size)
    saving = f" ({unplanned:,} without the offline plan)" if size < unplanned else ""
    context.note(f"arena      {size:,} bytes{saving}")
    context.report.facts["arena"] = {"bytes": size, "unplanned": unplanned}


def over_budget(budget: int, least: int) -> CircleError:
    return CircleError(
        f"the model cannot fit --max-ram {budget}; the least that it can is {least} bytes"
    )
