"""What the user may set."""

import attrs

from circle_core import setting


@attrs.frozen(kw_only=True)
class Settings:
    trained_only: bool = setting(
        False,
        "leave the layers float that the model's own Quantize and FakeQuant operators don't cover",
        needs=["adopt_trained_ranges"],
    )
