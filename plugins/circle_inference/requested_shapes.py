"""Reads `--input-shapes`."""

from collections.abc import Sequence

from circle_core import Context, Shape, UsageError

_OPEN = ("?", "-1", "none")


def input_shapes(context: Context) -> list[Shape] | None:
    """What `--input-shapes` gives for each input. An empty entry is a scalar's, or says nothing."""
    from .settings import Settings

    given = context.settings(Settings).input_shapes
    if not given:
        return None
    if isinstance(given, str):
        return [
            _shape(entry.strip("[]() ").replace(",", " ").split()) for entry in given.split(":")
        ]
    if not all(isinstance(entry, Sequence) and not isinstance(entry, str) for entry in given):
        raise UsageError(f"input_shapes needs a list of sizes for each input, not {given!r}")
    return [_shape(list(map(str, entry))) for entry in given]


def _shape(words: list[str]) -> Shape:
    for word in words:
        if not (word.lower() in _OPEN or (word.isdecimal() and int(word) < 2**31)):
            raise UsageError(
                f"--input-shapes has {word!r} for a size: write whole numbers, as in "
                "1,96,96,3:1,8 for two inputs, and ? for an open axis"
            )
    return tuple(None if word.lower() in _OPEN else int(word) for word in words)
