"""Runs models with numpy."""

from __future__ import annotations

from collections.abc import Sequence

from circle_core import Array, Context, Module, OpTable, Plugin, hookimpl

from . import hookspecs


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(requires=["inference"])


@hookimpl
def circle_hookspecs() -> object:
    return hookspecs


@hookimpl
def circle_kernels() -> OpTable[hookspecs.Kernel]:
    from .kernels import elementwise

    return OpTable(elementwise.kernels)


@hookimpl
def circle_evaluate(context: Context, module: Module, inputs: Sequence[Array]) -> list[Array]:
    from .execution import Interpreter

    return Interpreter(context).run(module.main, inputs)
