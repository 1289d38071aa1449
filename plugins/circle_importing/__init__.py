"""What front ends share: translating a foreign graph operator by operator, or saying why not."""

from circle_core import Pass, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(requires=["inference", "interpreter", "trained"])


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .erf import ExpandErf
    from .refusal import RefuseUnrunnable

    return [ExpandErf, RefuseUnrunnable]
