"""The hook through which converters come."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from circle_core import hookspec

if TYPE_CHECKING:
    from circle_importing.api import Converter


@hookspec
def circle_onnx_converters() -> Mapping[str, Converter]:
    """Gives, by ONNX operator, a function `converter(build, *inputs, **attributes)` for its outputs.

    An operator outside ONNX's own domain goes by `domain.Name`. A node with an attribute that the
    function doesn't take is refused, and it calls `require` for whatever else it cannot translate.
    """
