"""Settings: one attrs class for each plugin, from which its flags, keys and keywords derive."""

from __future__ import annotations

import numbers
import os
import types
import typing
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal

from .._errors import UsageError
from .declarations import Option

if TYPE_CHECKING:
    import attrs  # a tenth of a short run, which needs no settings

_OPTION = "circle_core.option"
_ALSO: dict[Any, Any] = {
    int: numbers.Integral,
    float: numbers.Real,
    bool: numbers.Integral,
    Any: object,
}
"""What a value may be where the annotation has that type."""


def setting(
    default: Any,
    help: str,
    *,
    metavar: str | None = None,
    parse: Callable[[str], Any] | None = None,
    runs: Sequence[str] = (),
    needs: Sequence[str] = (),
    reads: bool = False,
    writes: bool | Sequence[str] = False,
    updates: str = "",
    repeatable: bool = False,
) -> Any:
    """A field of a plugin's settings. Its annotation gives the type, and a `Literal` the choices.

    Args:
        parse: Converts text, if the annotation's first type doesn't. For the rest, see `Option`.
    """
    import attrs

    described: dict[str, Any] = {"help": help, "metavar": metavar, "type": parse}
    described |= {"runs": runs, "needs": needs}
    described |= {"reads": reads, "writes": writes, "updates": updates, "repeatable": repeatable}
    return attrs.field(default=default, metadata={_OPTION: described})


def destination(flag: str, *suffixes: str) -> Callable[[str], str]:
    """Parses an option that names a file to write, and insists on a suffix and on a folder."""

    def checked(path: str) -> str:
        if not path.lower().endswith(suffixes):
            raise UsageError(f"{flag} needs a name that ends in {suffixes[0]}, not {path!r}")
        if not os.path.isdir(folder := os.path.dirname(path) or "."):
            raise UsageError(f"{flag}: there is no folder {folder}")
        return path

    return checked


def options_of(settings: type) -> list[Option]:
    import attrs

    return list(map(_option, attrs.fields(attrs.resolve_types(settings))))


def _option(field: attrs.Attribute[Any]) -> Option:
    is_union = typing.get_origin(field.type) in (typing.Union, types.UnionType)
    members = typing.get_args(field.type) if is_union else (field.type,)
    kinds = [typing.get_origin(member) or member for member in members]
    described = {"help": "", "type": None, **field.metadata.get(_OPTION, {})}
    described["type"] = described["type"] or (kinds[0] if kinds[0] in (bool, int, float) else str)
    return Option(
        field.name,
        default=field.default,
        choices=typing.get_args(members[0]) if kinds[0] is Literal else (),
        takes=[_ALSO.get(kind, kind) for kind in kinds if kind is not Literal],
        **described,
    )
