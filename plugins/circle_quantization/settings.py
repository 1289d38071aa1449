"""What the user may set."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal

import attrs

from circle_core import setting

_TYPES = "such as float32, if not the scheme's; or a list with one for each"


@attrs.frozen(kw_only=True)
class Settings:
    quantize: str | None = setting(
        None,
        "int8 or int16x8 (LiteRT's), uint8 or int16 (ONE's), w8, w4 or float16 (weights only)",
        parse=lambda name: name.strip().lower(),
        metavar="SCHEME",
    )
    granularity: Literal["channel", "layer", "block"] | None = setting(
        None, "a scale for each channel of a filter (the default), the layer, or in w4 each block"
    )
    input_type: str | Sequence[Any] | None = setting(
        None, f"the type of the model's inputs, {_TYPES}", metavar="TYPE"
    )
    output_type: str | Sequence[Any] | None = setting(
        None, f"the type of the model's outputs, {_TYPES}", metavar="TYPE"
    )
    layers: str | PathLike[str] | Sequence[Any] | Mapping[str, Any] | None = setting(
        None, "a JSON file that gives single operators another type", metavar="FILE", reads=True
    )
    float_signatures: Sequence[str] | None = setting(
        None,
        "leave these signatures float, so that they need no data",
        parse=lambda text: [key.strip() for key in text.split(",")],
        metavar="KEY,KEY",
    )
    integer_only: bool = setting(False, "let no operator stay float just for its accuracy")
    tie_max_pool: bool = setting(False, "tie MaxPool2D to its input even if the target rescales")
    force_quantparam: Sequence[Any] | None = setting(
        None,
        "replace a tensor's parameters",
        parse=lambda text: [text.rsplit(",", 2)],
        metavar="NAME,SCALE,ZERO_POINT",
        runs=["force_quantparam"],
    )
    copy_quantparam: Sequence[Any] | None = setting(
        None,
        "give a tensor the parameters of another",
        parse=lambda text: [text.split(",")],
        metavar="FROM,TO",
        runs=["copy_quantparam"],
    )
