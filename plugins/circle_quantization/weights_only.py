"""The schemes that leave activations float."""

from circle_core import DType

from .encoding import OneEncoding
from .scheme import Scheme

SCHEMES = [
    Scheme(
        name=f"w{dtype.bits}",
        family="weights",
        weights=OneEncoding(dtype, symmetric=True, least_scale=least_scale),
        granularities=["channel", "block"] if dtype is DType.INT4 else ["channel"],
    )
    for dtype, least_scale in [(DType.INT4, 1e-5), (DType.INT8, 1e-5), (DType.INT16, 1e-8)]
]
