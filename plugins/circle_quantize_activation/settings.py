"""What the user may set."""

from collections.abc import Sequence
from typing import Any

import attrs

from circle_core import setting

_TYPES = "such as float32, if not the scheme's; or a list with one for each"


@attrs.frozen(kw_only=True)
class Settings:
    input_type: str | Sequence[Any] | None = setting(
        None, f"the type of the model's inputs, {_TYPES}", metavar="TYPE"
    )
    output_type: str | Sequence[Any] | None = setting(
        None, f"the type of the model's outputs, {_TYPES}", metavar="TYPE"
    )
    keep_ranges: bool = setting(False, "leave the calibrated ranges in the quantized model")
