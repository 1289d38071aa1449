"""What front ends share: translating a foreign graph operator by operator, or saying why not."""

from circle_core import Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(requires=["interpreter"])
