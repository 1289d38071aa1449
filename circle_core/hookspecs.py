"""The hooks that a plugin may implement. Their docstrings are the manual.

A plugin is a module that an entry point of the group `circle_core.plugins` names. It marks its
hooks with `circle_core.hookimpl`, and they may leave out any argument. Every run imports every
plugin, so import the passes and tables inside the hook that returns them.

Hooks that give tables are called once in a run, and only on its chosen plugins unless said
otherwise. Where two give an entry for the same operator, the plugin that is ordered later wins.
Hooks that watch a run are called in the plugins' order. Wrappers, `tryfirst` and `trylast` work
as in pytest, among the plugins of the run.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from . import Array, Context, FileFormat, Module, Node, Option, Pass, Plugin, Step, Target
    from ._ir.inference import ShapeRule, TypeRule
    from .ops import DeclaredCustom

hookspec = pluggy.HookspecMarker("circle_core")
hookimpl = pluggy.HookimplMarker("circle_core")


@hookspec
def circle_plugin() -> Plugin:
    """Says what the plugin needs, where it goes and when it runs. Called on every plugin."""


@hookspec
def circle_hookspecs() -> object:
    """Gives a module or class with hook specs of the plugin's own. Called on every plugin.

    The plugin gathers their results with `Context.collect` or `Context.table`.
    """


@hookspec
def circle_passes() -> Sequence[type[Pass]]:
    """Gives the plugin's passes. Unless they declare another order, they run in this one."""


@hookspec
def circle_settings() -> type:
    """Gives an attrs class of `setting`s, which `Context.settings` fills. Called on every plugin."""


@hookspec
def circle_options() -> Sequence[Option]:
    """Gives single flags, whose values are in `Context.options`. Called on every plugin."""


@hookspec
def circle_operators() -> Sequence[type[DeclaredCustom]]:
    """Gives custom operators. During the run, nodes with their `custom_code` have these classes."""


@hookspec
def circle_shape_rules() -> Mapping[type[Node], ShapeRule]:
    """Gives, by operator or trait, a function from a node to the shape of its results.

    A rule returns one shape for all results, or a list. It raises `ModelError` for operands that
    don't fit each other, and lets `NotStatic` escape if it needs a value that is computed.
    """


@hookspec
def circle_type_rules() -> Mapping[type[Node], TypeRule]:
    """Gives, by operator or trait, a function from a node to the element type of its results."""


@hookspec
def circle_targets() -> Sequence[Target]:
    """Gives the runtimes that `--target` may name. Called on every plugin."""


@hookspec
def circle_formats() -> Sequence[FileFormat]:
    """Gives file formats to read and write, beside Circle and TFLite. Called on every plugin."""


@hookspec
def circle_before_run(context: Context, module: Module) -> None:
    """Sees the model before any pass. This is the place to refuse options that don't fit."""


@hookspec
def circle_before_pass(context: Context, step: Step, module: Module) -> None:
    """Sees the model before a step: one pass, or a group that runs to a fixed point."""


@hookspec
def circle_after_pass(context: Context, step: Step, module: Module, changed: bool) -> None:
    """Sees the model after a step."""


@hookspec
def circle_after_run(context: Context, module: Module) -> None:
    """Sees the finished model. If this raises a `CircleError`, nothing is written."""


@hookspec
def circle_after_write(context: Context, module: Module) -> None:
    """Sees the model once its size is in `context.report`, just before the outputs appear."""


@hookspec(firstresult=True)
def circle_evaluate(
    context: Context, module: Module, inputs: Sequence[Array]
) -> list[Array] | None:
    """Runs the main graph and gives its outputs. The testing kit compares values with this."""
