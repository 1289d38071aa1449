"""What all stages of quantization share: schemes, operators' rules and per-layer settings."""

from __future__ import annotations

from typing import TYPE_CHECKING

from circle_core import Context, OpTable, Option, Pass, Plugin, Target, UsageError, hookimpl

from . import hookspecs

if TYPE_CHECKING:
    from .rules import Rule
    from .scheme import Scheme

_NEED_A_SCHEME = ("layers", "input_type", "output_type")


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(
        requires=["inference"],
        after=["simplify", "fold", "fuse", "layout", "lower"],
        when=lambda pipeline: any(map(pipeline.options.get, ["quantize", *_NEED_A_SCHEME])),
    )


@hookimpl
def circle_before_run(context: Context) -> None:
    for name in _NEED_A_SCHEME:
        if context.options.get(name) and not context.options["quantize"]:
            raise UsageError(f"--{name.replace('_', '-')} has no effect without --quantize")


@hookimpl
def circle_hookspecs() -> object:
    return hookspecs


@hookimpl
def circle_options() -> list[Option]:
    return [
        Option(
            "quantize",
            "int8 or int16x8 (LiteRT's), uint8 or int16 (ONE's), w8 or w4 (weights only)",
            type=lambda name: name.strip().lower(),
            metavar="SCHEME",
        ),
        Option(
            "granularity",
            "a scale for each channel of a filter (the default), or one for the layer",
            choices=["channel", "layer"],
        ),
        Option("layers", "a JSON file that gives single operators another type", metavar="FILE"),
        Option("tie_max_pool", "tie MaxPool2D to its input even if the target rescales", type=bool),
        Option(
            "force_quantparam",
            "replace a tensor's parameters",
            type=lambda text: [text.rsplit(",", 2)],
            metavar="NAME,SCALE,ZERO_POINT",
            runs=["force_quantparam"],
        ),
        Option(
            "copy_quantparam",
            "give a tensor the parameters of another",
            type=lambda text: [text.split(",")],
            metavar="FROM,TO",
            runs=["copy_quantparam"],
        ),
    ]


@hookimpl
def circle_targets() -> list[Target]:
    description = "Circle, for backends whose every kernel converts between quantizations"
    return [Target("rescaling", description, rescales=True)]


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from . import modes
    from .adaptation import AdaptOperators
    from .expansion import ExpandWeights

    return [ExpandWeights, AdaptOperators, *modes.PASSES]


@hookimpl
def circle_schemes() -> list[Scheme]:
    from . import litert, one

    return [*litert.SCHEMES, *one.SCHEMES]


@hookimpl
def circle_quantization_rules() -> OpTable[Rule | None]:
    from .rules import RULES

    return RULES
