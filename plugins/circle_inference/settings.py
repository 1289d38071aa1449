"""What the user may set."""

from collections.abc import Sequence

import attrs

from circle_core import setting


@attrs.frozen(kw_only=True)
class Settings:
    input_shapes: str | Sequence[Sequence[int | None]] | None = setting(
        None,
        "fix or change the inputs' shapes, in order; ? leaves an axis open",
        metavar="1,96,96,3:1,8",
        runs=["set_input_shapes"],
    )
