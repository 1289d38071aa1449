"""Runs models with numpy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from circle_core import Array, Context, Module, Node, Plugin, hookimpl

from . import hookspecs


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(requires=["inference"])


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
