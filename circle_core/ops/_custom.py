"""Operators that the schema doesn't describe."""

from typing import Any, ClassVar

from .._errors import ModelError
from .._ir.node import Attribute, Effectful, Node

_CUSTOM = 32


class Custom(Effectful, code=_CUSTOM):
    """A custom operator that no plugin of the run has declared. Its options are just bytes."""

    custom_code = Attribute("")
    custom_options = Attribute(b"")

    @property
    def kind(self) -> str:
        return self.custom_code or "Custom"

    def parsed_options(self) -> dict[str, Any]:
        """The options as a FlexBuffer map, which by convention they are."""
        from ._flexbuffer import parse_map

        try:
            return parse_map(self.custom_options)
        except ModelError as error:
            raise ModelError(f"{self}: {error}") from error


class DeclaredCustom(Node, code=_CUSTOM):
    """The base of a plugin's own operator. Its attributes are stored as a FlexBuffer map.

    It is taken to have no side effects unless it also has the trait `Effectful`.
    """

    custom_code: ClassVar[str]
    """Its name in a file; by default the class's."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.custom_code = vars(cls).get("custom_code", cls.__name__)

    def parsed_options(self) -> dict[str, Any]:
        """Its attributes, so that what reads a `Custom` by its code can read this too."""
        return dict(self.options)


class Unknown(Effectful):
    """A builtin operator that is newer than our schemas. It passes through unharmed."""

    builtin_code = Attribute(0)
