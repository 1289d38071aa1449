"""Runs models with numpy, and checks that passes keep their results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from circle_core import Array, Context, Module, Node, Plugin, Step, hookimpl

from . import hookspecs

if TYPE_CHECKING:
    from .check.history import History


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(
        requires=["inference"],
        when=lambda pipeline: pipeline.options.get("check"),
        job="checking the result",
    )


@hookimpl
def circle_settings() -> type:
    from .settings import Settings

    return Settings


@hookimpl
def circle_hookspecs() -> object:
    return hookspecs


@hookimpl
def circle_kernels() -> Mapping[type[Node] | str, hookspecs.Kernel]:
    from .kernels.table import KERNELS

    return KERNELS


@hookimpl
def circle_evaluate(context: Context, module: Module, inputs: Sequence[Array]) -> list[Array]:
    from .execution import Interpreter

    return Interpreter(context).run(module.main, inputs)


@hookimpl
def circle_before_run(context: Context, module: Module) -> None:
    if _is_checking(context):
        _history(context).before_run(module)


@hookimpl
def circle_before_pass(context: Context, step: Step, module: Module) -> None:
    if _is_checking(context):
        _history(context).before_step(step, module)


@hookimpl
def circle_after_pass(context: Context, module: Module, changed: bool) -> None:
    if changed and _is_checking(context):
        _history(context).after_step(module)


@hookimpl
def circle_after_run(context: Context, module: Module) -> None:
    if _is_checking(context):
        from .check.checker import check

        _history(context).after_run(module)
        check(_history(context))


def _is_checking(context: Context) -> bool:
    if not context.pipeline.options:  # every default run has this plugin, to fold constants
        return False
    from .settings import Settings

    return context.settings(Settings).check


def _history(context: Context) -> History:
    from .check.history import History

    return context.state(History)
