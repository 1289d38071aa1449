"""What the user may set."""

import attrs

from circle_core import setting


@attrs.frozen(kw_only=True)
class Settings:
    check: bool = setting(
        False, "compare the results before and after, on --data or generated inputs"
    )
