"""Short names for the tables of kernels."""

from circle_core import Precision

FLOAT, HALF, BOOL = Precision.FLOAT32, Precision.FLOAT16, Precision.BOOL
INT8, UINT8, INT16 = Precision.INT8, Precision.UINT8, Precision.INT16
INT32, INT64 = Precision.INT32, Precision.INT64
WEIGHTS8, WEIGHTS4 = Precision.WEIGHTS8, Precision.WEIGHTS4

BYTES = INT8 | UINT8
QUANTIZED = BYTES | INT16
REALS = FLOAT | QUANTIZED
INTEGERS = INT32 | INT64
ANY = ~Precision(0)
