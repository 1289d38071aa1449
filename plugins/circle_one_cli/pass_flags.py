"""The flags of `circle2circle` and `one-optimize` that choose passes: one for each installed pass."""

from __future__ import annotations

from circle_core import Registry

from .arguments import Parser

_FLAGS_WITH_A_VALUE = ("change_outputs", "sparsify_tensor")


def add_pass_switches(parser: Parser) -> list[str]:
    """Adds a switch for each pass whose name is not a flag yet, and returns those names."""
    names = []
    for _, kind in Registry.default().everywhere("circle_passes"):
        name = getattr(kind, "name", None)
        if name and name not in _FLAGS_WITH_A_VALUE and f"--{name}" not in parser.flags:
            summary = (kind.__doc__ or "").strip().partition("\n")[0]
            parser.add_switch(f"--{name}", help=summary + " Changes results." * kind.lossy)
            names.append(name)
    return names
