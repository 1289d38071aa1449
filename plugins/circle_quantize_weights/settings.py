"""What the user may set."""

import attrs

from circle_core import setting

USUAL_BLOCK_SIZE = 32


@attrs.frozen(kw_only=True)
class Settings:
    block_size: int | None = setting(
        None,
        f"with --granularity block, how many weights share a scale ({USUAL_BLOCK_SIZE} by default)",
        metavar="N",
    )
