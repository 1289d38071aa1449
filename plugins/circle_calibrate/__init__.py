"""Runs a model on samples, and records the range of each activation."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from circle_core import Array, Context, Module, Pass, Phase, Plugin, hookimpl

from . import hookspecs

if TYPE_CHECKING:
    from .ranges import RangeMethod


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
    from .settings import Settings

    return Settings


@hookimpl
def circle_hookspecs() -> object:
    return hookspecs


@hookimpl
def circle_range_methods() -> list[RangeMethod]:
    from .ranges import METHODS

    return METHODS


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .record import RecordMinMax

    return [RecordMinMax]


@hookimpl
def circle_samples(context: Context, module: Module) -> Iterable[list[Array]] | None:
    from .data import samples_of
    from .settings import Settings

    if context.settings(Settings).data is None:
        return None
    return samples_of(context, module).entries.get(0)


@hookimpl(optionalhook=True)
def circle_streams(
    context: Context, module: Module, graph: int
) -> Iterable[Iterable[list[Array]]] | None:
    from .data import samples_of
    from .settings import Settings

    if context.settings(Settings).data is None:
        return None
    entry = samples_of(context, module).entries.get(graph)
    return entry.streams() if entry else None


@hookimpl
def circle_after_run(context: Context, module: Module) -> None:
    from .data import is_unused
    from .estimate import Estimate

    context.state(Estimate).report(module)
    if is_unused(context):
        context.warn("--data was not used: it serves quantized activations, --effort and --check")
