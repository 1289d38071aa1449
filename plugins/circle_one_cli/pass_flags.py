"""The flags that `circle2circle` and `one-optimize` share: one for each installed pass."""

from __future__ import annotations

from circle_core import Pass, Registry

from .arguments import Parser

SPARSIFY_OPTIONS = (
    "sparsify_block_size", "sparsify_block_map", "sparsify_traversal_order", "sparsify_format",
)  # fmt: skip


def installed_passes() -> dict[str, type[Pass]]:
    """Of two with one name, the built-in one."""
    registry = Registry.default()
    found = sorted(
        registry.everywhere("circle_passes"), key=lambda pair: registry.entries[pair[0]].is_builtin
    )
    return {kind.name: kind for _, kind in found}


def add_pass_flags(parser: Parser) -> list[str]:
    """Adds the flags of passes and of their options, and returns their names.

    A pass's flag takes a value if there is an option of the same name, as for `change_outputs`.
    """
    taken = set(parser.flags)
    passes = installed_passes()
    for option in Registry.default().options():
        is_wanted = option.name in (*passes, *SPARSIFY_OPTIONS) and option.type is not bool
        if is_wanted and f"--{option.name}" not in parser.flags:
            parser.add_argument(f"--{option.name}", metavar=option.metavar, help=option.help)
    for name, kind in sorted(passes.items()):
        if f"--{name}" not in parser.flags:
            summary = (kind.__doc__ or "").strip().partition("\n")[0]
            parser.add_switch(f"--{name}", help=summary + " (changes results)" * kind.lossy)
    return [flag.removeprefix("--") for flag in parser.flags if flag not in taken]
