"""What the user may set."""

import attrs

from circle_core import setting


@attrs.frozen(kw_only=True)
class Settings:
    strip_names: bool = setting(
        False, "give inner tensors the shortest names, for a smaller file", runs=["strip_names"]
    )
