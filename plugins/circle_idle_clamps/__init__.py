"""Removes the clamps that a quantized tensor's own range makes idle."""

from circle_core import Pass, Phase, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(phase=Phase.FINISH, default=True)


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .removal import RemoveIdleClamps

    return [RemoveIdleClamps]
