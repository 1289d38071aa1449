"""What the user may set."""

import attrs

from circle_core import setting


@attrs.frozen(kw_only=True)
class Settings:
    info: bool = setting(False, "the model's inputs, outputs, operators, costs and targets")
