"""ONE's command lines and config files, translated into pipelines. It adds no passes."""

from circle_core import Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(requires=["interpreter"])
