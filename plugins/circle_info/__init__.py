"""`--info`: what a model takes and gives, what it costs, and where it runs."""

from circle_core import Context, Module, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(
        requires=["inference", "memory"],
        when=lambda asked: asked.options.get("info"),
        inspects=True,
        job="seeing what happens",
    )


@hookimpl
def circle_settings() -> type:
    from .settings import Settings

    return Settings


@hookimpl
def circle_after_run(context: Context, module: Module) -> None:
    from .facts import facts_of
    from .text import lines_of

    facts = context.report.facts["info"] = facts_of(module, context)
    for line in lines_of(facts):
        context.note(line)
