"""The hook through which converters come."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from circle_core import hookspec

if TYPE_CHECKING:
    from circle_importing.api import Converter


@hookspec
def circle_tensorflow_converters() -> Mapping[str, Converter]:
    """Gives, by TensorFlow operator, a function `converter(build, *inputs, **attributes)`.

    It returns the outputs, as one for ONNX does. It gets no attribute that only repeats the type or
    the number of the inputs, such as `T` and `N`. Types come as numpy's, and tensors as arrays.
    """
