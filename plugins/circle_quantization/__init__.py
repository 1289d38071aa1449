"""What all stages of quantization share: schemes, operators' rules and per-layer settings."""

from __future__ import annotations

from typing import TYPE_CHECKING

from circle_core import Context, Module, OpTable, Pass, Phase, Plugin, UsageError, hookimpl

from . import hookspecs

if TYPE_CHECKING:
    from .rules import Rule
    from .scheme import Scheme

_NEED_A_SCHEME = ("layers", "float_signatures", "integer_only", "input_type", "output_type")


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(
        phase=Phase.QUANTIZE,
        requires=["inference"],
        when=lambda pipeline: any(map(pipeline.options.get, ["quantize", *_NEED_A_SCHEME])),
    )


@hookimpl
def circle_before_run(context: Context) -> None:
    from .settings import Settings

    settings = context.settings(Settings)
    for name in _NEED_A_SCHEME:
        if getattr(settings, name) and not settings.quantize:
            raise UsageError(f"--{name.replace('_', '-')} has no effect without --quantize")


@hookimpl(optionalhook=True)
def circle_after_write(context: Context, module: Module) -> None:
    from .growth import warn_of_growth
    from .settings import Settings

    if context.settings(Settings).quantize:
        warn_of_growth(context, module)


@hookimpl
def circle_hookspecs() -> object:
    return hookspecs


@hookimpl
def circle_settings() -> type:
    from .settings import Settings

    return Settings


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from . import modes
    from .adaptation import AdaptOperators
    from .expansion import ExpandWeights
    from .halving import HalveWeights
    from .loading import DequantizeOnLoad

    return [ExpandWeights, AdaptOperators, HalveWeights, DequantizeOnLoad, *modes.PASSES]


@hookimpl
def circle_schemes() -> list[Scheme]:
    from .halving import FLOAT16
    from .weights_only import SCHEMES

    return [*SCHEMES, FLOAT16]


@hookimpl
def circle_quantization_rules() -> OpTable[Rule | None]:
    from .rules import RULES

    return RULES
