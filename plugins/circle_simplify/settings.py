"""What the user may set."""

from collections.abc import Sequence

import attrs

from circle_core import setting


@attrs.frozen(kw_only=True)
class Settings:
    change_inputs: str | Sequence[str] | None = setting(
        None, "make these tensors the model's inputs", metavar="A,B", runs=["change_inputs"]
    )
    change_outputs: str | Sequence[str] | None = setting(
        None, "make these tensors the model's outputs", metavar="A,B", runs=["change_outputs"]
    )
