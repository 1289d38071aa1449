"""What the user may set."""

from collections.abc import Mapping

import attrs

from circle_core import UsageError, setting


def _pairs(text: str) -> dict[str, str]:
    if text.strip().lower() == "none":
        return {}
    halves = [pair.split("=") for pair in text.split(",")]
    if any(len(pair) != 2 for pair in halves):
        raise UsageError(
            f"--state-pairs takes INPUT=OUTPUT, with commas between pairs, not {text!r}"
        )
    return {before.strip(): after.strip() for before, after in halves}


@attrs.frozen(kw_only=True)
class Settings:
    state_pairs: Mapping[str, str] | None = setting(
        None,
        "inputs and outputs that carry one state and need equal parameters, beyond those that "
        "are found by name; or none",
        parse=_pairs,
        metavar="INPUT=OUTPUT,...",
        needs=["share_state_ranges"],
    )
