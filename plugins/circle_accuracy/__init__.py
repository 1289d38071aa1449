"""One name for the four plugins that win back accuracy, and show it."""

from circle_core import Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    parts = ["report", "refine", "equalize", "mixed_precision"]
    return Plugin(requires=parts, bundles=parts)
