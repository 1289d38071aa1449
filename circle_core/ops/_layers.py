"""Layers: convolutions, products, pools, norms and resizes. Channels are last."""

from .._ir.node import Attribute, Effectful, Node, operand, optional_operand, variadic_operand
from .._ir.types import Array, DType
from ._enums import Activation, Padding, RoPEMode, WeightsFormat
from ._interfaces import CommutesWithScale, Linear, Normalization, Weighted, _KeepsChannels
from ._traits import AbsorbsActivation, Activated, MovesData


class _SlidingFilter(Linear, AbsorbsActivation):
    padding: Attribute[Padding]

    @property
    def sees_borders(self) -> bool:
        return self.padding is Padding.SAME and self.filter.shape[1:3] != (1, 1)


class Conv2D(_SlidingFilter, code=3, table=1):
    """The filter is [O,H,W,I]."""

    input = operand()
    filter = operand()
    bias = optional_operand()
    padding = Attribute(Padding.SAME, 0)
    stride_w = Attribute(1, 1)
    stride_h = Attribute(1, 2)
    activation = Attribute(Activation.NONE, 3)
    dilation_w = Attribute(1, 4, absent=1)
    dilation_h = Attribute(1, 5, absent=1)
    quantized_bias_type = Attribute(DType.FLOAT32, 6)


class DepthwiseConv2D(_SlidingFilter, code=4, table=2):
    """The filter is [1,H,W,O], with O = I * depth_multiplier."""

    input = operand()
    filter = operand()
    bias = optional_operand()
    padding = Attribute(Padding.SAME, 0)
    stride_w = Attribute(1, 1)
    stride_h = Attribute(1, 2)
    depth_multiplier = Attribute(1, 3)
    activation = Attribute(Activation.NONE, 4)
    dilation_w = Attribute(1, 5, absent=1)
    dilation_h = Attribute(1, 6, absent=1)
    output_axis = 3

    def along_inputs(self, numbers: Array) -> Array:
        return numbers.repeat(self.filter.static_shape[-1] // numbers.size)

    def complete(self) -> None:
        if self.input.shape and (channels := self.input.shape[-1]):
            self.depth_multiplier = self.filter.static_shape[-1] // channels


class TransposeConv(Linear, Activated, code=67, table=49):
    """The filter is [O,H,W,I]."""

    output_shape = operand()
    filter = operand()
    input = operand()
    bias = optional_operand()
    padding = Attribute(Padding.SAME, 0)
    stride_w = Attribute(1, 1)
    stride_h = Attribute(1, 2)
    activation = Attribute(Activation.NONE, 3)
    quantized_bias_type = Attribute(DType.FLOAT32, 4)


class FullyConnected(Linear, AbsorbsActivation, code=9, table=8):
    """The filter is [O,I]. Without `keep_num_dims` the result is [elements / I, O]."""

    input = operand()
    filter = operand()
    bias = optional_operand()
    activation = Attribute(Activation.NONE, 0)
    weights_format = Attribute(WeightsFormat.DEFAULT, 1)
    keep_num_dims = Attribute(False, 2)
    asymmetric_quantize_inputs = Attribute(False, 3)
    quantized_bias_type = Attribute(DType.FLOAT32, 4)
    quant_spec = Attribute(b"", 5)


class BatchMatMul(Node, code=126, table=101):
    x = operand()
    y = operand()
    adj_x = Attribute(False, 0)
    adj_y = Attribute(False, 1)
    asymmetric_quantize_inputs = Attribute(False, 2)


class Convolution3D(Weighted, Activated, table=106):
    padding = Attribute(Padding.SAME, 0)
    stride_d = Attribute(1, 1)
    stride_w = Attribute(1, 2)
    stride_h = Attribute(1, 3)
    activation = Attribute(Activation.NONE, 4)
    dilation_d = Attribute(1, 5, absent=1)
    dilation_w = Attribute(1, 6, absent=1)
    dilation_h = Attribute(1, 7, absent=1)


class Conv3D(Convolution3D, code=132):
    """The filter is [D,H,W,I,O]."""

    output_axis = 4
    input = operand()
    filter = operand()
    bias = optional_operand()


class Conv3DTranspose(Convolution3D, code=141):
    """The filter is [D,H,W,O,I]."""

    output_axis = 3
    output_shape = operand()
    filter = operand()
    input = operand()
    bias = optional_operand()


class Pool2D(AbsorbsActivation, table=5):
    input = operand()
    padding = Attribute(Padding.SAME, 0)
    stride_w = Attribute(1, 1)
    stride_h = Attribute(1, 2)
    filter_w = Attribute(1, 3)
    filter_h = Attribute(1, 4)
    activation = Attribute(Activation.NONE, 5)


class AveragePool2D(Pool2D, _KeepsChannels, code=1):
    commutes_with_negation = commutes_with_shift = True


class MaxPool2D(Pool2D, _KeepsChannels, code=17):
    commutes_with_shift = True


class L2Pool2D(Pool2D, code=12): ...


class Softmax(Node, code=25, table=9):
    input = operand()
    beta = Attribute(1.0, 0)


class LogSoftmax(Node, code=50, table=36):
    input = operand()


class L2Normalization(Activated, code=11, table=12):
    input = operand()
    activation = Attribute(Activation.NONE, 0)


class LocalResponseNormalization(Node, code=13, table=13):
    input = operand()
    radius = Attribute(0, 0)
    bias = Attribute(0.0, 1)
    alpha = Attribute(0.0, 2)
    beta = Attribute(0.0, 3)


class ResizeBilinear(_KeepsChannels, code=23, table=15):
    commutes_with_negation = commutes_with_shift = True
    input = operand()
    size = operand()
    align_corners = Attribute(False, 2)
    half_pixel_centers = Attribute(False, 3)


class ResizeNearestNeighbor(MovesData, _KeepsChannels, code=97, table=74):
    size = operand()
    align_corners = Attribute(False, 0)
    half_pixel_centers = Attribute(False, 1)


class EmbeddingLookup(Node, code=7):
    indices = operand()
    input = operand()


class EmbeddingLookupSparse(Node, code=33, table=20):
    ids = operand()
    indices = operand()
    dense_shape = operand()
    weights = operand()
    input = operand()
    combiner = Attribute(0, 0, wire="b")


class ConcatEmbeddings(Node, code=29, table=3):
    inputs = variadic_operand()
    num_channels = Attribute(0, 0)
    num_columns_per_channel = Attribute[tuple[int, ...]]((), 1)
    embedding_dim_per_channel = Attribute[tuple[int, ...]]((), 2)


class LSHProjection(Node, code=15, table=4):
    hash = operand()
    input = operand()
    weight = optional_operand()
    type = Attribute(0, 0, wire="b")


class SkipGram(Node, code=30, table=18):
    input = operand()
    ngram_size = Attribute(0, 0)
    max_skip_size = Attribute(0, 1)
    include_all_ngrams = Attribute(False, 2)


class Rfft2d(Node, code=131, table=105):
    input = operand()
    fft_length = operand()


class NonMaxSuppression(Node):
    boxes = operand()
    scores = operand()
    max_output_size = operand()
    iou_threshold = operand()
    score_threshold = operand()


class NonMaxSuppressionV4(NonMaxSuppression, code=120, table=95):
    """Gives the selected indices and their number."""

    @property
    def result_count(self) -> int:
        return 2


class NonMaxSuppressionV5(NonMaxSuppression, code=121, table=96):
    """Gives the selected indices, their scores and their number."""

    soft_nms_sigma = operand()

    @property
    def result_count(self) -> int:
        return 3


class InstanceNorm(Normalization, AbsorbsActivation, code=-2, table=254):
    """Normalises axes 1 and 2 of [N,H,W,C], or axis 2 of [N,C,L]."""

    input = operand()
    gamma = operand()
    beta = operand()
    epsilon = Attribute(0.0, 0)
    activation = Attribute(Activation.NONE, 1)
    bias_name = "beta"

    @property
    def channel_axis(self) -> int:
        return 1 if self.result.rank == 3 else self.result.rank - 1


class BCQFullyConnected(AbsorbsActivation, code=-3, table=253):
    input = operand()
    weights_scales = operand()
    weights_binary = operand()
    bias = optional_operand()
    weights_clusters = operand()
    weights_hidden_size = Attribute(0, 0)
    activation = Attribute(Activation.NONE, 1)


class BCQGather(Node, code=-4, table=252):
    input_scales = operand()
    input_binary = operand()
    indices = operand()
    input_clusters = operand()
    input_hidden_size = Attribute(0, 0)
    axis = Attribute(0, 1)


class RmsNorm(Normalization, code=-6, table=250):
    """gamma * x / sqrt(mean(x², last axis) + epsilon)"""

    input = operand()
    gamma = operand()
    epsilon = Attribute(0.0, 0)


class RoPE(CommutesWithScale, code=-7, table=249):
    commutes_with_negation = True
    input = operand()
    sin = operand()
    cos = operand()
    mode = Attribute(RoPEMode.GPT_NEOX, 0, wire="i")


class Attention(Effectful, code=-9, table=247):
    """A whole attention block, which updates its key and value caches in place."""

    inputs = variadic_operand()
