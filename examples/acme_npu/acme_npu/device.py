"""What the device runs."""

from circle_core import DType, Graph, ModelError, Node, Pass, Target, ops

from .swish import Swish

KERNELS = (
    Swish, ops.Conv2D, ops.DepthwiseConv2D, ops.FullyConnected, ops.Pool2D, ops.Mean, ops.Softmax,
    ops.Add, ops.Sub, ops.Mul, ops.Relu, ops.Relu6, ops.Logistic, ops.Concatenation, ops.Pad,
    ops.Reshape, ops.Transpose, ops.Quantize, ops.Dequantize,
)  # fmt: skip


def has_kernel(node: Node) -> bool:
    return isinstance(node, KERNELS)


TARGET = Target(
    "acme",
    "the Acme NPU",
    accepts=has_kernel,
    lacks_types=[DType.INT64, DType.FLOAT64],
    plugins=["lower"],
)


class VerifyDevice(Pass):
    """Names every operator that the device cannot run."""

    name = "acme_verify"
    after = ("lower", "quantize_activation", "verify_types")

    def run(self, graph: Graph) -> bool:
        if faults := [str(node) for node in graph if not TARGET.supports(node)]:
            raise ModelError("the Acme NPU cannot run:", *faults)
        return False
