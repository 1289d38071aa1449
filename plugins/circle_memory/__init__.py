"""The RAM that a model needs: when each tensor lives, where it goes, and how to need less."""

from circle_core import Context, Module, Pass, Phase, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(uses=["inference"], phase=Phase.FINISH, job="fitting a microcontroller")


@hookimpl
def circle_settings() -> type:
    from .settings import Settings

    return Settings


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .passes import ComputeInStripes, PlanArena

    return [ComputeInStripes, PlanArena]


@hookimpl
def circle_after_run(context: Context, module: Module) -> None:
    from .passes import PlanArena

    if PlanArena in context.passes:
        from .summary import report_arena

        report_arena(module, context)
