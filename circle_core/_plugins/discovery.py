"""Finds the entry points of installed packages.

Importing `importlib.metadata` takes a quarter as long as importing numpy, which every run would
pay. So the one file that matters is read here, and that module is asked only for messages.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import re
import sys
from collections.abc import Iterator
from functools import cache, reduce
from typing import NamedTuple

GROUP = "circle_core.plugins"


class Package(NamedTuple):
    """An installed distribution, by its folder of metadata."""

    folder: str

    def __str__(self) -> str:
        return _name_and_version(self.folder)

    @property
    def key(self) -> str:
        """Its name, as installers normalise it."""
        name = os.path.basename(self.folder).rpartition(".")[0].partition("-")[0]
        return name.lower().replace(".", "_")


class EntryPoint(NamedTuple):
    name: str
    reference: str
    package: Package

    def load(self) -> object:
        module, _, attributes = self.reference.partition(":")
        path = re.findall(r"\w+", attributes)
        return reduce(getattr, path, importlib.import_module(module.strip()))


def entry_points() -> Iterator[EntryPoint]:
    """Those of our group. Of two copies of a package, the first on `sys.path` counts."""
    seen = set()
    for package in _packages():
        if package.key not in seen:
            seen.add(package.key)
            yield from _entry_points_of(package)


def _packages() -> Iterator[Package]:
    for place in sys.path:
        with contextlib.suppress(OSError):
            for name in sorted(os.listdir(place or ".")):
                if name.endswith((".dist-info", ".egg-info")):
                    yield Package(os.path.join(place, name))


def _entry_points_of(package: Package) -> Iterator[EntryPoint]:
    try:
        with open(os.path.join(package.folder, "entry_points.txt"), encoding="utf-8") as file:
            _, _, section = file.read().partition(f"[{GROUP}]")
    except (OSError, ValueError):
        return
    for line in map(str.strip, section.splitlines()):
        if line.startswith("["):
            return
        if match := re.match(r"([^#=]+?)\s*=\s*([^[]+)", line):
            yield EntryPoint(match[1].lower(), match[2], package)


@cache
def _name_and_version(folder: str) -> str:
    from importlib.metadata import Distribution

    metadata = Distribution.at(folder).metadata
    return f"{metadata['Name']} {metadata['Version']}"
