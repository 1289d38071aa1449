"""What the user may set."""

from typing import Literal

import attrs

from circle_core import setting


@attrs.frozen(kw_only=True)
class Settings:
    effort: Literal["normal", "high"] = setting(
        "normal", "high adds the slower passes that win back accuracy; they need --data"
    )
