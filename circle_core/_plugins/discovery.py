"""Finds the plugins of installed packages."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from importlib.metadata import distributions

from .._errors import describe
from .declarations import Option, Plugin

GROUP = "circle_core.plugins"
OWN_PACKAGE = "circle-run"


class Entry:
    """One installed plugin. If it cannot be used, `fault` says why.

    Attributes:
        package: The name and version of the distribution that holds it.
    """

    def __init__(self, name: str, load: Callable[[], object], package: str = "") -> None:
        self.name, self.package, self._load = name, package, load
        self.module: object = None
        self.facts = Plugin()
        self.fault = ""
        self._settings: list[Option] | None = None

    def __str__(self) -> str:
        return f"plugin {self.name!r} ({self.package})" if self.package else f"plugin {self.name!r}"

    @property
    def is_builtin(self) -> bool:
        """Whether it came with circle-run, so that its names count in a run that doesn't name it."""
        return self.package.partition(" ")[0] == OWN_PACKAGE


def installed_plugins(warn: Callable[[str], None]) -> Iterator[Entry]:
    """Of two copies of a package, the first on `sys.path` counts."""
    seen = set()
    for distribution in distributions():  # one by one, since any package's file may be damaged
        try:
            if GROUP not in (distribution.read_text("entry_points.txt") or ""):
                continue
            points, metadata = distribution.entry_points.select(group=GROUP), distribution.metadata
            name, version = metadata["Name"].lower().replace("_", "-"), metadata["Version"]
        except Exception as error:
            warn(f"a package in {distribution.locate_file('')} is damaged: {describe(error)}")
            continue
        if name not in seen:
            seen.add(name)
            yield from (Entry(each.name.lower(), each.load, f"{name} {version}") for each in points)
