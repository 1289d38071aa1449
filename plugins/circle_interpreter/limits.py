"""How much a model may ask of the interpreter."""

from __future__ import annotations

from circle_core import MAX_COMPUTED_BYTES, ModelError

MAX_LOOP_ITERATIONS = 100_000
"""For one sample: how often the bodies of all While loops together may run, or a recurrent layer."""

TOO_LARGE = f"too large, as the limit is {MAX_COMPUTED_BYTES >> 30} GiB"


class EndlessLoop(ModelError):
    """It takes seconds to find out, so no other sample is worth trying."""
