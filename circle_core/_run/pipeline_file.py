"""Pipelines as TOML files."""

from __future__ import annotations

import json
import os
import re
import tomllib
from collections.abc import Mapping
from typing import Any

from .._errors import UsageError, unknown
from .._files.output import StrPath, atomic_output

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


def write_fields(fields: Mapping[str, Any], path: StrPath) -> None:
    options = {name: held for name, held in fields["options"].items() if held is not None}
    lines = [f"version = {VERSION}"]
    lines += [
        _entry(key, fields[key])
        for key in ("target", "plugins", "passes", "skip")
        if fields[key] or (key == "plugins" and fields[key] is not None)
    ]
    if options:
        lines += ["", "[options]", *(_entry(name, held) for name, held in options.items())]
    try:
        text = "\n".join([*lines, ""]).encode()
    except UnicodeEncodeError as error:
        raise UsageError("a pipeline file cannot hold a name that is not UTF-8") from error
    with atomic_output(path) as file:
        file.write(text)


def _entry(key: str, held: Any) -> str:
    name = key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _literal(key, key)
    return f"{name} = {_literal(held, key)}"


def _literal(held: Any, key: str) -> str:
    if isinstance(held, os.PathLike):
        held = os.fspath(held)
    if isinstance(held, bool | str):
        return json.dumps(held, ensure_ascii=False).replace("\x7f", "\\u007f")
    if isinstance(held, int | float):
        return str(held)
    if isinstance(held, Mapping):
        return f"{{ {', '.join(_entry(*item) for item in held.items())} }}"
    if not isinstance(held, list | tuple):
        raise UsageError(f"a pipeline file cannot hold the {type(held).__name__} given for `{key}`")
    items = [_literal(item, key) for item in held]
    if any(isinstance(item, Mapping) for item in held):
        return "".join(["[\n", *(f"    {item},\n" for item in items), "]"])
    return f"[{', '.join(items)}]"
