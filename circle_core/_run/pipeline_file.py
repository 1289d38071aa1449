"""Pipelines as TOML files."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Mapping
from typing import Any

import tomli_w

from .._errors import UsageError, unknown
from .._files.output import StrPath

VERSION = 1
_KEYS: dict[str, tuple[type | tuple[type, ...], str]] = {
    "version": (int, "a number"),
    "target": (str, "a name"),
    "plugins": ((list, str), "a list of names"),
    "passes": ((list, str), "a list of names"),
    "skip": ((list, str), "a list of names"),
    "options": (dict, "a table"),
}


def read_fields(path: StrPath) -> dict[str, Any]:
    """The arguments of the `Pipeline` that the file describes."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            return _checked(tomllib.loads(file.read()))
    except OSError as error:
        raise UsageError(f"cannot read {os.fspath(path)}: {error.strerror}") from error
    except (UsageError, ValueError, RecursionError) as error:
        raise UsageError(f"{os.fspath(path)}: {error}") from error


def _checked(fields: dict[str, Any]) -> dict[str, Any]:
    version = fields.get("version")
    if isinstance(version, int) and version > VERSION:
        raise UsageError(f"it has version {version}, and needs a newer circle-run")
    for key, held in fields.items():
        if key not in _KEYS:
            raise unknown("key", key, _KEYS)
        kind, description = _KEYS[key]
        names = held if isinstance(held, list) else ()
        if not isinstance(held, kind) or not all(isinstance(name, str) for name in names):
            raise UsageError(f"`{key}` must be {description}")
    if fields.pop("version", None) != VERSION:
        raise UsageError(f"a pipeline file begins with `version = {VERSION}`")
    options = fields.get("options", {})
    return fields | {"options": {name.replace("-", "_"): held for name, held in options.items()}}


def fields_as_toml(fields: Mapping[str, Any]) -> str:
    keys = (key for key in ("target", "plugins", "passes", "skip") if fields[key])
    document: dict[str, Any] = {"version": VERSION, **{key: fields[key] for key in keys}}
    if fields["plugins"] == ():
        document["plugins"] = []
    for name, held in fields["options"].items():
        if held is not None:
            document.setdefault("options", {})[name] = _plain(held, name)
    text = tomli_w.dumps(document)
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise UsageError("a pipeline file cannot hold a name that is not UTF-8") from error
    return text


def _plain(held: Any, key: str) -> Any:
    if isinstance(held, Mapping):
        return {name: _plain(item, key) for name, item in held.items()}
    if isinstance(held, list | tuple):
        return [_plain(item, key) for item in held]
    if not isinstance(held, os.PathLike | str | int | float):
        raise UsageError(f"a pipeline file cannot hold the {type(held).__name__} given for `{key}`")
    return os.fspath(held) if isinstance(held, os.PathLike) else held
