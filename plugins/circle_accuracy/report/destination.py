"""Checks where a result is to go before the long work that makes it."""

import os
from collections.abc import Callable

from circle_core import UsageError


def destination(flag: str, *suffixes: str) -> Callable[[str], str]:
    """An option's type. The suffix keeps a slip of the hand from overwriting a model or its data."""

    def checked(path: str) -> str:
        if not path.lower().endswith(suffixes):
            raise UsageError(f"{flag} needs a name that ends in {suffixes[0]}, not {path!r}")
        if os.path.isdir(path):
            raise UsageError(f"{flag}: {path} is a folder")
        if not os.path.isdir(folder := os.path.dirname(path) or "."):
            raise UsageError(f"{flag}: there is no folder {folder}")
        return path

    return checked
