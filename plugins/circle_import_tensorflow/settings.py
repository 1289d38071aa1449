"""What the user may set."""

from collections.abc import Sequence

import attrs

from circle_core import setting


@attrs.frozen(kw_only=True)
class Settings:
    input_arrays: str | Sequence[str] = setting(
        "",
        "the inputs of a TensorFlow graph, in order; by default its placeholders",
        metavar="A,B",
    )
    output_arrays: str | Sequence[str] = setting(
        "",
        "the outputs of a TensorFlow graph, in order; by default what nothing reads",
        metavar="C,D:1",
    )
