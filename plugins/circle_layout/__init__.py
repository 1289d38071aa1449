"""Moves and cancels transposes and reshapes, and changes the layout of tensors and weights."""

from circle_core import Pass, Phase, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(
        phase=Phase.OPTIMISE, requires=["inference"], after=["simplify", "fold"], default=True
    )


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from . import absorb, cancel, compose, forward, matmul, nchw, one_names, weights

    return [
        *nchw.PASSES, *one_names.PASSES, *compose.PASSES, *absorb.PASSES, *matmul.PASSES,
        *forward.PASSES, *cancel.PASSES, *weights.PASSES,
    ]  # fmt: skip


@hookimpl
def circle_settings() -> type:
    from .settings import Settings

    return Settings
