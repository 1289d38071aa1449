"""ONE's .cfg files, and the settings in them as words of a command line."""

from __future__ import annotations

import configparser
import json
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from circle_core import CircleError, UsageError, unknown

Settings = Mapping[str, str]
"""One section: long flags without their dashes, and the values."""

_GROUP_FOLDERS = Path(__file__).parent / "optimization", Path(sys.prefix, "optimization")
_TRUTH = dict.fromkeys(("true", "yes", "y", "on", "1"), True)
_TRUTH |= dict.fromkeys(("false", "no", "n", "off", "0", ""), False)


class _CaseSensitiveParser(configparser.ConfigParser):
    def optionxform(self, optionstr: str) -> str:
        return optionstr


def _read_text(path: str | Path) -> str:
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise CircleError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise CircleError(f"{path}: not text in UTF-8; save it in that encoding")
    return text


def read_json(path: str) -> dict[str, Any]:
    try:
        document = json.loads(_read_text(path))
    except (ValueError, RecursionError) as error:
        raise CircleError(f"{path}: not valid JSON: {error}") from error
    if not isinstance(document, dict):
        raise CircleError(f"{path}: it should hold a JSON object")
    return document


def read_config(path: str | Path) -> dict[str, Settings]:
    """The sections by name."""
    parser = _CaseSensitiveParser(inline_comment_prefixes=("#", ";"))
    # configparser would take an indented setting for more of the value above it.
    lines = [line.strip() for line in _read_text(path).split("\n")]
    try:
        parser.read_file(lines, Path(path).name)
        return {name: dict(parser[name]) for name in parser.sections()}
    except configparser.Error as error:
        raise CircleError(f"{path}: {' '.join(error.message.split())}") from error


def section(config: Mapping[str, Settings], name: str, path: str | Path) -> Settings:
    if name not in config:
        raise CircleError(f"{path}: there is no section [{name}]")
    return config[name]


def is_on(key: str, value: str) -> bool:
    try:
        return _TRUTH[value.strip().lower()]
    except KeyError:
        raise UsageError(f"{key} is a switch: write True or False, not {value!r}") from None


def group_settings(names: Iterable[str]) -> Settings:
    """What groups such as `O1` set for `one-optimize`, merged; a later one wins."""
    merged: dict[str, str] = {}
    for name in names:
        files = {path.stem: path for folder in _GROUP_FOLDERS for path in folder.glob("O*.cfg")}
        by_lower_case = {stem.lower(): path for stem, path in files.items()}
        path = files.get(name) or by_lower_case.get(name.lower())
        if path is None:
            raise unknown("optimization group", name, files)
        merged |= section(read_config(path), "one-optimize", path)
    return merged
