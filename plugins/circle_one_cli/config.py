"""The files that ONE's drivers read: .cfg files, groups of passes, and JSON."""

from __future__ import annotations

import configparser
import contextlib
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import circle_core
from circle_core import CircleError, UsageError, unknown

Settings = Mapping[str, str]
"""One section: long flags without their dashes, and the values."""

_GROUP_FOLDERS = Path(__file__).parent / "optimization", Path(sys.prefix, "optimization")
_TRUTH = dict.fromkeys(("true", "yes", "y", "on", "1"), True)
_TRUTH |= dict.fromkeys(("false", "no", "n", "off", "0", ""), False)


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
    document = circle_core.read_json(path)
    if not isinstance(document, dict):
        raise CircleError(f"{path}: it should hold a JSON object")
    return document


class Config(configparser.ConfigParser):
    """A .cfg file. Its keys are case-sensitive, and comments may follow a value."""

    def __init__(self, path: str | Path) -> None:
        super().__init__(inline_comment_prefixes=("#", ";"))
        self.path = path
        # configparser would take an indented setting for more of the value above it.
        lines = [line.strip() for line in _read_text(path).split("\n")]
        with self._naming_the_file():
            self.read_file(lines, Path(path).name)

    def optionxform(self, optionstr: str) -> str:
        return optionstr

    def settings(self, section: str) -> dict[str, str]:
        if not self.has_section(section):
            raise CircleError(f"{self.path}: there is no section [{section}]")
        with self._naming_the_file():
            return dict(self.items(section))

    @contextlib.contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except configparser.Error as error:
            raise CircleError(f"{self.path}: {' '.join(error.message.split())}") from error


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
        merged |= Config(path).settings("one-optimize")
    return merged
