"""What the user may set."""

import re

import attrs

from circle_core import UsageError, setting

_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20}


def _byte_count(text: str) -> int:
    """K and M are binary, as in a linker script."""
    found = re.fullmatch(
        r"(\d+(?:_\d+)*|\d{1,3}(?:,\d{3})+) ?(?:([km])i?)?b?", text.strip().lower()
    )
    if not found:
        raise UsageError(f"--max-ram takes bytes, as in 250000, 256K or 1M, not {text!r}")
    return int(found[1].replace(",", "")) * _UNITS[found[2] or ""]


@attrs.frozen(kw_only=True)
class Settings:
    max_ram: int | None = setting(
        None,
        "make the model fit an arena of this size on TFLite Micro, with the same results",
        metavar="BYTES",
        parse=_byte_count,
        runs=["compute_in_stripes"],
    )
