"""Infers the shape and the element type of every result."""

from __future__ import annotations

from circle_core import OpTable, Pass, Phase, Plugin, ShapeRule, TypeRule, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(phase=Phase.PREPARE)


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .passes import PASSES

    return PASSES


@hookimpl
def circle_settings() -> type:
    from .settings import Settings

    return Settings


@hookimpl
def circle_shape_rules() -> OpTable[ShapeRule]:
    from . import control, creation, indexing, layers, recurrent, structure

    families = control, creation, indexing, layers, recurrent, structure
    return OpTable(entry for family in families for entry in family.rules.items())


@hookimpl
def circle_type_rules() -> OpTable[TypeRule]:
    from .element_types import rules

    return rules
