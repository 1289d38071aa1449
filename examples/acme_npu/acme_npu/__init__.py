"""Compiles for the Acme NPU, an imaginary device with one operator of its own."""

from __future__ import annotations

from typing import TYPE_CHECKING

from circle_core import Node, Pass, Plugin, ShapeRule, Target, TypeRule, hookimpl, ops

if TYPE_CHECKING:
    from circle_interpreter.api import Kernel
    from circle_quantization.api import Rule, Scheme


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(requires=["interpreter", "quantization"])


@hookimpl
def circle_targets() -> list[Target]:
    from .device import TARGET

    return [TARGET]


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .device import VerifyDevice
    from .swish import FuseSwish

    return [FuseSwish, VerifyDevice]


@hookimpl
def circle_schemes() -> list[Scheme]:
    from .scheme import SCHEME

    return [SCHEME]


@hookimpl
def circle_operators() -> list[type[ops.DeclaredCustom]]:
    from .swish import Swish

    return [Swish]


@hookimpl
def circle_shape_rules() -> dict[type[Node], ShapeRule]:
    from .swish import Swish

    return {Swish: lambda node: node.input.shape}


@hookimpl
def circle_type_rules() -> dict[type[Node], TypeRule]:
    from .swish import Swish

    return {Swish: lambda node: node.input.dtype}


@hookimpl
def circle_kernels() -> dict[type[Node], Kernel]:
    from .swish import Swish, swish

    return {Swish: swish}


@hookimpl
def circle_quantization_rules() -> dict[type[Node], Rule]:
    from circle_quantization.api import Rule

    from .swish import Swish

    return {Swish: Rule()}
