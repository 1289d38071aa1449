"""What `--data` holds: one source or several, each for one signature or for any."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from circle_core import Module, unknown

from .objects import Replayable


class Streams:
    """Several sources of samples. A model with state starts afresh on each."""

    def __init__(self, *sources: Any) -> None:
        self._sources = sources


class Source(NamedTuple):
    """A path or a Python object, and the key of the signature that it is for, if one was named."""

    content: Any
    signature: str | None = None


def replayable(given: Any) -> Any:
    """`given`, with each generator in it made to last for several readings."""
    if isinstance(given, Streams):
        return Streams(*map(replayable, given._sources))
    if isinstance(given, Mapping):
        if any(isinstance(each, Iterator | Streams) for each in given.values()):
            return {key: replayable(each) for key, each in given.items()}
        return given
    return Replayable(given) if isinstance(given, Iterator) else given


def sources_of(given: Any, module: Module) -> list[Source]:
    keys = [signature.key for signature in module.signatures]
    if isinstance(given, str) and not os.path.exists(given):
        return [_source_named(part.strip(), keys) for part in _listed(given)]
    if isinstance(given, Streams) or _lists_paths(given):
        members = given._sources if isinstance(given, Streams) else given
        return [source for member in members for source in sources_of(member, module)]
    if isinstance(given, Mapping) and any(key in given for key in keys):
        if strangers := [key for key in given if key not in keys]:
            raise unknown("signature", str(strangers[0]), keys)
        return [
            Source(source.content, key)
            for key in given
            for source in sources_of(given[key], module)
        ]
    return [Source(given)]


def _listed(text: str) -> list[str]:
    return [part for part in text.split(",") if part.strip()] or [text]


def _lists_paths(given: Any) -> bool:
    is_list = isinstance(given, list | tuple) and len(given) > 0
    return is_list and all(isinstance(each, str | os.PathLike) for each in given)


def _source_named(text: str, keys: Collection[str]) -> Source:
    """From `PATH` or `SIGNATURE=PATH`."""
    key, _, path = text.partition("=")
    if not path or os.path.exists(text):
        return Source(text)
    if key in keys:
        return Source(path, key)
    if os.path.exists(path):
        raise unknown("signature", key, keys)
    return Source(text)
