"""Conversions that the target makes only by way of a third type."""

from __future__ import annotations

import numpy as np

from circle_core import Builder, Context, DType, Pass, Phase, Value, ops, require
from circle_core.patterns import Quantize, var

from .lowering import Lowering

_OTHER_SIGN = {DType.INT8: (DType.UINT8, 128), DType.UINT8: (DType.INT8, -128)}


class ConvertIndirectly(Lowering):
    """quantize(x)  =  the same by way of float, or of the 8-bit type with the other sign

    It runs after quantization, which brings most conversions in.
    """

    name = "convert_indirectly"
    phase = Phase.FINISH
    quantized = True
    pattern = Quantize(var("x"))

    @classmethod
    def wanted(cls, context: Context) -> bool:
        """It costs a sweep of its own, which most targets can be spared."""
        kernel = context.target.kernel_of(ops.Quantize([]))
        return bool(kernel and (kernel.limits or kernel.faults))

    def replace(self, build: Builder, root: ops.Quantize, x: Value) -> Value:
        result = root.result
        require(not self.context.target.supports(root), "the target has that conversion")
        if x.is_quantized:
            x = self.supported(build.dequantize(x, dtype=DType.FLOAT32))
        is_direct = self.context.target.supports(ops.Quantize([x], [result.copy()]))
        if not is_direct and result.qparam and result.dtype in _OTHER_SIGN:
            dtype, shift = _OTHER_SIGN[result.dtype]
            qparam = result.qparam.replace(zero_point=np.add(result.qparam.zero_point, shift))
            x = build.quantize(x, dtype=dtype, qparam=qparam)
        return build.like(root, x)


PASSES: list[type[Pass]] = [ConvertIndirectly]
