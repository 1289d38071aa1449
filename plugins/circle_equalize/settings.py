"""What the user may set."""

from os import PathLike

import attrs

from circle_core import setting


@attrs.frozen(kw_only=True)
class Settings:
    fme_patterns: str | PathLike[str] | None = setting(
        None,
        "the JSON file of the passes fme_detect and fme_apply",
        metavar="FILE",
        reads=True,
        writes=["fme_detect"],
        needs=["fme_detect", "fme_apply"],
    )
