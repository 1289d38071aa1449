"""Runs a model on samples, and records the range of each activation."""

from __future__ import annotations

from collections.abc import Iterable

from circle_core import Array, Context, Module, Pass, Phase, Plugin, hookimpl

from .settings import Settings


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(
        phase=Phase.CALIBRATE,
        requires=["interpreter"],
        when=lambda pipeline: any(
            pipeline.options.get(name) is not None
            for name in ("data", "statistics", "save_statistics")
        ),
    )


@hookimpl
def circle_settings() -> type:
    return Settings


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .record import RecordMinMax

    return [RecordMinMax]


@hookimpl
def circle_samples(context: Context, module: Module) -> Iterable[list[Array]] | None:
    from .data import samples_of

    return None if context.settings(Settings).data is None else samples_of(context, module)


@hookimpl
def circle_after_run(context: Context) -> None:
    from .data import is_unused

    if is_unused(context):
        context.warn("--data was not used: it serves quantized activations, --effort and --check")
