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
    """result[n,y,x,o] = bias[o] + Σ input[n, y * stride + i * dilation, ..., c] * filter[o,i,j,c]

    The filter is [O,H,W,I]. An input with a multiple of I channels is convolved in groups.
    """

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
    """A `Conv2D` in which channel o of the result reads only channel o // depth_multiplier.

    The filter is [1,H,W,O], with O = I * depth_multiplier.
    """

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
    """result[n, y * stride + i, x * stride + j, o] += input[n,y,x,c] * filter[o,i,j,c], plus bias

    The filter is [O,H,W,I]. `padding` crops the result, to `output_shape`.
    """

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
    """input @ filterᵀ + bias

    The filter is [O,I]. Without `keep_num_dims` the result is [elements / I, O].
    """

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
    """x @ y over the last two axes, each transposed first if its `adj_` says so. Others broadcast."""

    x = operand()
    y = operand()
    adj_x = Attribute(False, 0)
    adj_y = Attribute(False, 1)
    asymmetric_quantize_inputs = Attribute(False, 2)


class Convolution3D(Weighted, Activated, table=106):
    """A convolution of [N,D,H,W,C]."""

    padding = Attribute(Padding.SAME, 0)
    stride_d = Attribute(1, 1)
    stride_w = Attribute(1, 2)
    stride_h = Attribute(1, 3)
    activation = Attribute(Activation.NONE, 4)
    dilation_d = Attribute(1, 5, absent=1)
    dilation_w = Attribute(1, 6, absent=1)
    dilation_h = Attribute(1, 7, absent=1)


class Conv3D(Convolution3D, code=132):
    """result[n,z,y,x,o] = bias[o] + Σ input[n, z * stride + k * dilation, ..., c] * filter[k,i,j,c,o]

    The filter is [D,H,W,I,O].
    """

    output_axis = 4
    input = operand()
    filter = operand()
    bias = optional_operand()


class Conv3DTranspose(Convolution3D, code=141):
    """result[n, z * stride + k * dilation, ..., o] += input[n,z,y,x,c] * filter[k,i,j,o,c], plus bias

    The filter is [D,H,W,O,I].
    """

    output_axis = 3
    output_shape = operand()
    filter = operand()
    input = operand()
    bias = optional_operand()


class Pool2D(AbsorbsActivation, table=5):
    """Combines the elements of each window of `filter_h` by `filter_w`, channel by channel."""

    input = operand()
    padding = Attribute(Padding.SAME, 0)
    stride_w = Attribute(1, 1)
    stride_h = Attribute(1, 2)
    filter_w = Attribute(1, 3)
    filter_h = Attribute(1, 4)
    activation = Attribute(Activation.NONE, 5)


class AveragePool2D(Pool2D, _KeepsChannels, code=1):
    """mean(window), in which padding doesn't count."""

    commutes_with_negation = commutes_with_shift = True


class MaxPool2D(Pool2D, _KeepsChannels, code=17):
    """max(window), in which padding doesn't count."""

    commutes_with_shift = True


class L2Pool2D(Pool2D, code=12):
    """sqrt(mean(window²)), in which padding doesn't count."""


class Softmax(Node, code=25, table=9):
    """exp(beta * input) / sum(exp(beta * input), last axis)"""

    input = operand()
    beta = Attribute(1.0, 0)


class LogSoftmax(Node, code=50, table=36):
    """input - ln(sum(exp(input), last axis))"""

    input = operand()


class L2Normalization(Activated, code=11, table=12):
    """input / sqrt(sum(input², last axis))"""

    input = operand()
    activation = Attribute(Activation.NONE, 0)

    least_norm = 1e-6
    """What runtimes divide a shorter vector by, so that zeros stay zeros. It is no option."""


class LocalResponseNormalization(Node, code=13, table=13):
    """input / (bias + alpha * sum(input², channels within radius)) ** beta"""

    input = operand()
    radius = Attribute(0, 0)
    bias = Attribute(0.0, 1)
    alpha = Attribute(0.0, 2)
    beta = Attribute(0.0, 3)


class ResizeBilinear(_KeepsChannels, code=23, table=15):
    """The image at `size`, a height and a width, each pixel interpolated between four."""

    commutes_with_negation = commutes_with_shift = True
    input = operand()
    size = operand()
    align_corners = Attribute(False, 2)
    half_pixel_centers = Attribute(False, 3)


class ResizeNearestNeighbor(MovesData, _KeepsChannels, code=97, table=74):
    """The image at `size`, a height and a width, each pixel copied from the nearest."""

    size = operand()
    align_corners = Attribute(False, 0)
    half_pixel_centers = Attribute(False, 1)


class EmbeddingLookup(Node, code=7):
    """input[indices]. A quantized table may give float rows."""

    indices = operand()
    input = operand()


class EmbeddingLookupSparse(Node, code=33, table=20):
    """Σ weights * input[ids], over the entries whose `indices` differ only in the last.

    `combiner` 1 divides by the sum of the weights, and 2 by the root of the sum of their squares.
    """

    ids = operand()
    indices = operand()
    dense_shape = operand()
    weights = operand()
    input = operand()
    combiner = Attribute(0, 0, wire="b")


class ConcatEmbeddings(Node, code=29, table=3):
    """Joins embeddings by channel. It is in the schema, and LiteRT has no kernel for it."""

    inputs = variadic_operand()
    num_channels = Attribute(0, 0)
    num_columns_per_channel = Attribute[tuple[int, ...]]((), 1)
    embedding_dim_per_channel = Attribute[tuple[int, ...]]((), 2)


class LSHProjection(Node, code=15, table=4):
    """Locality-sensitive hashing: a bit for each seed in `hash`, the sign of Σ weight * hash(input).

    `type` 1 packs the bits of each row into a number, and 2 keeps them apart.
    """

    hash = operand()
    input = operand()
    weight = optional_operand()
    type = Attribute(0, 0, wire="b")


class SkipGram(Node, code=30, table=18):
    """The n-grams of a sentence, whose words may skip up to `max_skip_size` others."""

    input = operand()
    ngram_size = Attribute(0, 0)
    max_skip_size = Attribute(0, 1)
    include_all_ngrams = Attribute(False, 2)


class Rfft2d(Node, code=131, table=105):
    """The Fourier transform of a real input over its last two axes, as numpy's `rfft2`."""

    input = operand()
    fft_length = operand()


class NonMaxSuppression(Node):
    """Picks boxes by falling score, but none that overlaps a picked one beyond `iou_threshold`."""

    boxes = operand()
    scores = operand()
    max_output_size = operand()
    iou_threshold = operand()
    score_threshold = operand()


class NonMaxSuppressionV4(NonMaxSuppression, code=120, table=95):
    """Picks the best boxes that overlap little. Gives their indices and their number."""

    @property
    def result_count(self) -> int:
        return 2


class NonMaxSuppressionV5(NonMaxSuppression, code=121, table=96):
    """Picks the best boxes that overlap little. Gives their indices, scores and number.

    With a `soft_nms_sigma`, an overlap lowers a box's score instead of dropping it.
    """

    soft_nms_sigma = operand()

    @property
    def result_count(self) -> int:
        return 3


class InstanceNorm(Normalization, AbsorbsActivation, code=-2, table=254):
    """gamma * (input - mean) / sqrt(variance + epsilon) + beta

    Normalises axes 1 and 2 of [N,H,W,C], or axis 2 of [N,C,L].
    """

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
    """weights @ input + bias, with binary-coded weights: each row is Σ scale * (±1 for each bit)."""

    input = operand()
    weights_scales = operand()
    weights_binary = operand()
    bias = optional_operand()
    weights_clusters = operand()
    weights_hidden_size = Attribute(0, 0)
    activation = Attribute(Activation.NONE, 1)


class BCQGather(Node, code=-4, table=252):
    """A `Gather` from a binary-coded table: each row is Σ scale * (±1 for each bit)."""

    input_scales = operand()
    input_binary = operand()
    indices = operand()
    input_clusters = operand()
    input_hidden_size = Attribute(0, 0)
    axis = Attribute(0, 1)


class RmsNorm(Normalization, code=-6, table=250):
    """gamma * input / sqrt(mean(input², last axis) + epsilon)"""

    input = operand()
    gamma = operand()
    epsilon = Attribute(0.0, 0)


class RoPE(CommutesWithScale, code=-7, table=249):
    """input * cos + rotated(input) * sin: rotary position embedding.

    `rotated` turns each pair (a, b) of the last axis into (-b, a). GPT_NEOX pairs the two halves,
    and GPT_J neighbours.
    """

    commutes_with_negation = True
    input = operand()
    sin = operand()
    cos = operand()
    mode = Attribute(RoPEMode.GPT_NEOX, 0, wire="i")


class Attention(Effectful, code=-9, table=247):
    """softmax(q @ kᵀ) @ v, with its projections and rotary embedding: a whole attention block.

    It updates its key and value caches in place.
    """

    inputs = variadic_operand()
