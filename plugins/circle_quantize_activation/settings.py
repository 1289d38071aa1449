"""What the user may set."""

import attrs

from circle_core import setting


@attrs.frozen(kw_only=True)
class Settings:
    keep_ranges: bool = setting(False, "leave the calibrated ranges in the quantized model")
