# Made by tools/describe_operators.py from circle_core/ops: edit the declarations.
# ruff: noqa: E501
# fmt: off

from collections.abc import Sequence, Set
from typing import TypeAlias, TypeVar

from . import ops
from ._ir.types import DType
from .patterns import Pattern, _Anything, _Each, _Op

_T = TypeVar("_T")
_Wanted: TypeAlias = _T | Set[_T] | _Anything

def Effectful(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Trait: does more than compute its results. It is never dropped, merged or reordered."""
def If(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., then_subgraph_index: _Wanted[int] = ..., else_subgraph_index: _Wanted[int] = ...) -> _Op:
    """then(*inputs) if condition else else(*inputs), for two subgraphs."""
def While(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., cond_subgraph_index: _Wanted[int] = ..., body_subgraph_index: _Wanted[int] = ...) -> _Op:
    """while cond(*values): values = body(*values), from `inputs` on, for two subgraphs."""
def Call(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., subgraph: _Wanted[int] = ...) -> _Op:
    """subgraph(*inputs)"""
def CallOnce(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., init_subgraph_index: _Wanted[int] = ...) -> _Op:
    """Runs a subgraph in the first call of the model only, to set its variables and tables up."""
def RunModel(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., location: _Wanted[str] = ..., signature: _Wanted[str] = ...) -> _Op:
    """Runs the model at `location`, by its `signature`, on the inputs."""
def Delegate(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Stands for a part of the graph that a runtime has handed to an accelerator."""
def VarHandle(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., container: _Wanted[str] = ..., shared_name: _Wanted[str] = ...) -> _Op:
    """The handle of the variable that `container` and `shared_name` name."""
def ReadVariable(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """The present value of the variable `resource`."""
def AssignVariable(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """resource = value"""
def Hashtable(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., table_id: _Wanted[int] = ..., key_dtype: _Wanted[DType | str] = ..., value_dtype: _Wanted[DType | str] = ...) -> _Op:
    """The handle of the table `table_id`."""
def HashtableFind(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """resource[keys], or `default_value` where a key is missing."""
def HashtableImport(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """resource[keys] = entries"""
def HashtableSize(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """The number of entries in the table `resource`."""
def HashtableLookup(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """entries[i] where keys[i] == lookup, for sorted keys. Gives them, and which were found."""
def Random(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., seed: _Wanted[int] = ..., seed2: _Wanted[int] = ...) -> _Op:
    """Draws numbers. Unless both seeds are 0, they fix the sequence."""
def RandomStandardNormal(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., seed: _Wanted[int] = ..., seed2: _Wanted[int] = ...) -> _Op:
    """Normal numbers of `shape`, with mean 0 and variance 1."""
def RandomUniform(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., seed: _Wanted[int] = ..., seed2: _Wanted[int] = ...) -> _Op:
    """Uniform numbers of `shape`, from 0 up to 1."""
def Multinomial(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., seed: _Wanted[int] = ..., seed2: _Wanted[int] = ...) -> _Op:
    """For each row of `logits`, `num_samples` indices with the probabilities softmax(logits)."""
def Custom(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., custom_code: _Wanted[str] = ..., custom_options: _Wanted[bytes] = ...) -> _Op:
    """A custom operator that no plugin of the run has declared. Its options are just bytes."""
def DeclaredCustom(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """The base of a plugin's own operator. Its attributes are stored as a FlexBuffer map."""
def Unknown(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., builtin_code: _Wanted[int] = ...) -> _Op:
    """A builtin operator that is newer than our schemas. It passes through unharmed."""
def AbsorbsActivation(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Every runtime honours its fused activation, so a following one may move into it."""
def Binary(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """The operands are broadcast against each other."""
def Commutative(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """The two operands may change places."""
def Comparison(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """The result is boolean."""
def Elementwise(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Each element of the result depends only on the operands' elements at its position."""
def Unary(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """It works on each element of its one operand."""
def Arithmetic(*operands: Pattern | _Each, activation: _Wanted[ops.Activation | str] = ..., weights_format: _Anything = ...) -> _Op:
    """One of the four basic operations, and then a fused activation."""
def Add(*operands: Pattern | _Each, activation: _Wanted[ops.Activation | str] = ..., weights_format: _Anything = ..., pot_scale_int16: _Wanted[bool] = ...) -> _Op:
    """x + y"""
def Sub(*operands: Pattern | _Each, activation: _Wanted[ops.Activation | str] = ..., weights_format: _Anything = ..., pot_scale_int16: _Wanted[bool] = ...) -> _Op:
    """x - y"""
def Mul(*operands: Pattern | _Each, activation: _Wanted[ops.Activation | str] = ..., weights_format: _Anything = ...) -> _Op:
    """x * y"""
def Div(*operands: Pattern | _Each, activation: _Wanted[ops.Activation | str] = ..., weights_format: _Anything = ...) -> _Op:
    """x / y"""
def Maximum(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """max(x, y)"""
def Minimum(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """min(x, y)"""
def SquaredDifference(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """(x - y)²"""
def Pow(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """x ** y"""
def FloorDiv(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """floor(x / y)"""
def FloorMod(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """x - floor(x / y) * y"""
def PRelu(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """x if x >= 0 else x * y"""
def Atan2(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """The angle whose tangent is x / y, from -π to π."""
def LogicalOr(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """x or y"""
def LogicalAnd(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """x and y"""
def BitwiseXor(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """x ^ y"""
def RightShift(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """x >> y"""
def Equal(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """x == y"""
def NotEqual(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """x != y"""
def Less(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """x < y"""
def LessEqual(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """x <= y"""
def Greater(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """x > y"""
def GreaterEqual(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """x >= y"""
def Abs(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """abs(input)"""
def Neg(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """-input"""
def Sign(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """-1, 0 or 1, as the input is negative, zero or positive."""
def Floor(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """floor(input)"""
def Ceil(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """ceil(input)"""
def Round(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """The nearest whole number; halves go to the even one."""
def Exp(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """e ** input"""
def Log(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """ln(input)"""
def Sqrt(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """sqrt(input)"""
def Rsqrt(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """1 / sqrt(input)"""
def Square(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """input²"""
def Sin(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """sin(input)"""
def Cos(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """cos(input)"""
def LogicalNot(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """not input"""
def ZerosLike(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Zeros, of the input's shape and type."""
def Real(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """The real part of a complex input."""
def Imag(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """The imaginary part of a complex input."""
def ComplexAbs(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """sqrt(real(input)² + imag(input)²)"""
def Relu(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """max(input, 0)"""
def Relu6(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """min(max(input, 0), 6)"""
def ReluN1To1(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """min(max(input, -1), 1)"""
def Relu0To1(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """min(max(input, 0), 1)"""
def Elu(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """input if input > 0 else exp(input) - 1"""
def Logistic(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """1 / (1 + exp(-input))"""
def Tanh(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """tanh(input)"""
def HardSwish(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """input * relu6(input + 3) / 6"""
def Quantize(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """round(input / scale) + zero_point, by the result's parameters. An integer input is rescaled."""
def Dequantize(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """scale * (input - zero_point), by the input's parameters. A float16 input is widened."""
def LeakyRelu(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., alpha: _Wanted[float] = ...) -> _Op:
    """input if input > 0 else alpha * input"""
def Gelu(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., approximate: _Wanted[bool] = ...) -> _Op:
    """input * (1 + erf(input / sqrt(2))) / 2"""
def Bucketize(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., boundaries: _Wanted[Sequence[float]] = ...) -> _Op:
    """How many of the sorted `boundaries` are at most the input."""
def FakeQuant(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., min: _Wanted[float] = ..., max: _Wanted[float] = ..., num_bits: _Wanted[int] = ..., narrow_range: _Wanted[bool] = ...) -> _Op:
    """The input, rounded to the grid of `num_bits` bits from `min` to `max`, and still a float."""
def Cast(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., in_data_type: _Wanted[DType | str] = ..., out_data_type: _Wanted[DType | str] = ...) -> _Op:
    """The input in the result's type; a float loses its fraction."""
def AddN(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """inputs[0] + inputs[1] + ..., all of one shape."""
def SelectV2(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """x if condition else y, with all three broadcast."""
def Weighted(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Each channel of its result is proportional to one slice of its weights, plus a bias."""
def Linear(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """A convolution or a product with a matrix: linear in `input`, whose channels are last."""
def Normalization(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Normalises `input`, and multiplies each channel by an element of `gamma`."""
def CommutesWithScale(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """`op(input * s) = op(input) * s` for any positive `s`, its fused activation aside."""
def Activated(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Ends with a fused activation."""
def MovesData(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Each element of a result is one of `input`'s, or padding; so quantization carries over."""
def Conv2D(*operands: Pattern | _Each, activation: _Wanted[ops.Activation | str] = ..., weights_format: _Anything = ..., padding: _Wanted[ops.Padding | str] = ..., stride_w: _Wanted[int] = ..., stride_h: _Wanted[int] = ..., dilation_w: _Wanted[int] = ..., dilation_h: _Wanted[int] = ..., quantized_bias_type: _Wanted[DType | str] = ...) -> _Op:
    """result[n,y,x,o] = bias[o] + Σ input[n, y * stride + i * dilation, ..., c] * filter[o,i,j,c]"""
def DepthwiseConv2D(*operands: Pattern | _Each, activation: _Wanted[ops.Activation | str] = ..., weights_format: _Anything = ..., padding: _Wanted[ops.Padding | str] = ..., stride_w: _Wanted[int] = ..., stride_h: _Wanted[int] = ..., depth_multiplier: _Wanted[int] = ..., dilation_w: _Wanted[int] = ..., dilation_h: _Wanted[int] = ...) -> _Op:
    """A `Conv2D` in which channel o of the result reads only channel o // depth_multiplier."""
def TransposeConv(*operands: Pattern | _Each, activation: _Wanted[ops.Activation | str] = ..., weights_format: _Anything = ..., padding: _Wanted[ops.Padding | str] = ..., stride_w: _Wanted[int] = ..., stride_h: _Wanted[int] = ..., quantized_bias_type: _Wanted[DType | str] = ...) -> _Op:
    """result[n, y * stride + i, x * stride + j, o] += input[n,y,x,c] * filter[o,i,j,c], plus bias"""
def FullyConnected(*operands: Pattern | _Each, activation: _Wanted[ops.Activation | str] = ..., weights_format: _Wanted[ops.WeightsFormat | str] = ..., keep_num_dims: _Wanted[bool] = ..., asymmetric_quantize_inputs: _Wanted[bool] = ..., quantized_bias_type: _Wanted[DType | str] = ..., quant_spec: _Wanted[bytes] = ...) -> _Op:
    """input @ filterᵀ + bias"""
def BatchMatMul(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., adj_x: _Wanted[bool] = ..., adj_y: _Wanted[bool] = ..., asymmetric_quantize_inputs: _Wanted[bool] = ...) -> _Op:
    """x @ y over the last two axes, each transposed first if its `adj_` says so. Others broadcast."""
def Convolution3D(*operands: Pattern | _Each, activation: _Wanted[ops.Activation | str] = ..., weights_format: _Anything = ..., padding: _Wanted[ops.Padding | str] = ..., stride_d: _Wanted[int] = ..., stride_w: _Wanted[int] = ..., stride_h: _Wanted[int] = ..., dilation_d: _Wanted[int] = ..., dilation_w: _Wanted[int] = ..., dilation_h: _Wanted[int] = ...) -> _Op:
    """A convolution of [N,D,H,W,C]."""
def Conv3D(*operands: Pattern | _Each, activation: _Wanted[ops.Activation | str] = ..., weights_format: _Anything = ..., padding: _Wanted[ops.Padding | str] = ..., stride_d: _Wanted[int] = ..., stride_w: _Wanted[int] = ..., stride_h: _Wanted[int] = ..., dilation_d: _Wanted[int] = ..., dilation_w: _Wanted[int] = ..., dilation_h: _Wanted[int] = ...) -> _Op:
    """result[n,z,y,x,o] = bias[o] + Σ input[n, z * stride + k * dilation, ..., c] * filter[k,i,j,c,o]"""
def Conv3DTranspose(*operands: Pattern | _Each, activation: _Wanted[ops.Activation | str] = ..., weights_format: _Anything = ..., padding: _Wanted[ops.Padding | str] = ..., stride_d: _Wanted[int] = ..., stride_w: _Wanted[int] = ..., stride_h: _Wanted[int] = ..., dilation_d: _Wanted[int] = ..., dilation_w: _Wanted[int] = ..., dilation_h: _Wanted[int] = ...) -> _Op:
    """result[n, z * stride + k * dilation, ..., o] += input[n,z,y,x,c] * filter[k,i,j,o,c], plus bias"""
def Pool2D(*operands: Pattern | _Each, activation: _Wanted[ops.Activation | str] = ..., weights_format: _Anything = ..., padding: _Wanted[ops.Padding | str] = ..., stride_w: _Wanted[int] = ..., stride_h: _Wanted[int] = ..., filter_w: _Wanted[int] = ..., filter_h: _Wanted[int] = ...) -> _Op:
    """Combines the elements of each window of `filter_h` by `filter_w`, channel by channel."""
def AveragePool2D(*operands: Pattern | _Each, activation: _Wanted[ops.Activation | str] = ..., weights_format: _Anything = ..., padding: _Wanted[ops.Padding | str] = ..., stride_w: _Wanted[int] = ..., stride_h: _Wanted[int] = ..., filter_w: _Wanted[int] = ..., filter_h: _Wanted[int] = ...) -> _Op:
    """mean(window), in which padding doesn't count."""
def MaxPool2D(*operands: Pattern | _Each, activation: _Wanted[ops.Activation | str] = ..., weights_format: _Anything = ..., padding: _Wanted[ops.Padding | str] = ..., stride_w: _Wanted[int] = ..., stride_h: _Wanted[int] = ..., filter_w: _Wanted[int] = ..., filter_h: _Wanted[int] = ...) -> _Op:
    """max(window), in which padding doesn't count."""
def L2Pool2D(*operands: Pattern | _Each, activation: _Wanted[ops.Activation | str] = ..., weights_format: _Anything = ..., padding: _Wanted[ops.Padding | str] = ..., stride_w: _Wanted[int] = ..., stride_h: _Wanted[int] = ..., filter_w: _Wanted[int] = ..., filter_h: _Wanted[int] = ...) -> _Op:
    """sqrt(mean(window²)), in which padding doesn't count."""
def Softmax(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., beta: _Wanted[float] = ...) -> _Op:
    """exp(beta * input) / sum(exp(beta * input), last axis)"""
def LogSoftmax(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """input - ln(sum(exp(input), last axis))"""
def L2Normalization(*operands: Pattern | _Each, activation: _Wanted[ops.Activation | str] = ..., weights_format: _Anything = ...) -> _Op:
    """input / sqrt(sum(input², last axis))"""
def LocalResponseNormalization(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., radius: _Wanted[int] = ..., bias: _Wanted[float] = ..., alpha: _Wanted[float] = ..., beta: _Wanted[float] = ...) -> _Op:
    """input / (bias + alpha * sum(input², channels within radius)) ** beta"""
def ResizeBilinear(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., align_corners: _Wanted[bool] = ..., half_pixel_centers: _Wanted[bool] = ...) -> _Op:
    """The image at `size`, a height and a width, each pixel interpolated between four."""
def ResizeNearestNeighbor(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., align_corners: _Wanted[bool] = ..., half_pixel_centers: _Wanted[bool] = ...) -> _Op:
    """The image at `size`, a height and a width, each pixel copied from the nearest."""
def EmbeddingLookup(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """input[indices]. A quantized table may give float rows."""
def EmbeddingLookupSparse(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., combiner: _Wanted[int] = ...) -> _Op:
    """Σ weights * input[ids], over the entries whose `indices` differ only in the last."""
def ConcatEmbeddings(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., num_channels: _Wanted[int] = ..., num_columns_per_channel: _Wanted[Sequence[int]] = ..., embedding_dim_per_channel: _Wanted[Sequence[int]] = ...) -> _Op:
    """Joins embeddings by channel. It is in the schema, and LiteRT has no kernel for it."""
def LSHProjection(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., type: _Wanted[int] = ...) -> _Op:
    """Locality-sensitive hashing: a bit for each seed in `hash`, the sign of Σ weight * hash(input)."""
def SkipGram(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., ngram_size: _Wanted[int] = ..., max_skip_size: _Wanted[int] = ..., include_all_ngrams: _Wanted[bool] = ...) -> _Op:
    """The n-grams of a sentence, whose words may skip up to `max_skip_size` others."""
def Rfft2d(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """The Fourier transform of a real input over its last two axes, as numpy's `rfft2`."""
def NonMaxSuppression(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Picks boxes by falling score, but none that overlaps a picked one beyond `iou_threshold`."""
def NonMaxSuppressionV4(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Picks the best boxes that overlap little. Gives their indices and their number."""
def NonMaxSuppressionV5(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Picks the best boxes that overlap little. Gives their indices, scores and number."""
def InstanceNorm(*operands: Pattern | _Each, activation: _Wanted[ops.Activation | str] = ..., weights_format: _Anything = ..., epsilon: _Wanted[float] = ...) -> _Op:
    """gamma * (input - mean) / sqrt(variance + epsilon) + beta"""
def BCQFullyConnected(*operands: Pattern | _Each, activation: _Wanted[ops.Activation | str] = ..., weights_format: _Anything = ..., weights_hidden_size: _Wanted[int] = ...) -> _Op:
    """weights @ input + bias, with binary-coded weights: each row is Σ scale * (±1 for each bit)."""
def BCQGather(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., input_hidden_size: _Wanted[int] = ..., axis: _Wanted[int] = ...) -> _Op:
    """A `Gather` from a binary-coded table: each row is Σ scale * (±1 for each bit)."""
def RmsNorm(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., epsilon: _Wanted[float] = ...) -> _Op:
    """gamma * input / sqrt(mean(input², last axis) + epsilon)"""
def RoPE(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., mode: _Wanted[ops.RoPEMode | str] = ...) -> _Op:
    """input * cos + rotated(input) * sin: rotary position embedding."""
def Attention(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """softmax(q @ kᵀ) @ v, with its projections and rotary embedding: a whole attention block."""
def RNN(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., cell_activation: _Wanted[ops.Activation | str] = ..., asymmetric_quantize_inputs: _Wanted[bool] = ...) -> _Op:
    """result = state = activation(input @ weightsᵀ + state @ recurrent_weightsᵀ + bias)"""
def UnidirectionalSequenceRNN(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., time_major: _Wanted[bool] = ..., cell_activation: _Wanted[ops.Activation | str] = ..., asymmetric_quantize_inputs: _Wanted[bool] = ...) -> _Op:
    """An `RNN` for each step of [batch, time, features]; with `time_major`, time comes first."""
def BidirectionalSequenceRNN(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., time_major: _Wanted[bool] = ..., cell_activation: _Wanted[ops.Activation | str] = ..., merge_outputs: _Wanted[bool] = ..., asymmetric_quantize_inputs: _Wanted[bool] = ...) -> _Op:
    """Two `UnidirectionalSequenceRNN`s, the second from the last step to the first."""
def SVDF(*operands: Pattern | _Each, activation: _Wanted[ops.Activation | str] = ..., weights_format: _Anything = ..., rank: _Wanted[int] = ..., asymmetric_quantize_inputs: _Wanted[bool] = ...) -> _Op:
    """bias + Σ state * weights_time, over time and over each group of `rank` filters."""
def LSTM(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., cell_activation: _Wanted[ops.Activation | str] = ..., cell_clip: _Wanted[float] = ..., proj_clip: _Wanted[float] = ..., kernel_type: _Wanted[int] = ..., asymmetric_quantize_inputs: _Wanted[bool] = ...) -> _Op:
    """One step of `UnidirectionalSequenceLSTM`, whose operands the full kernel (0) has too."""
def UnidirectionalSequenceLSTM(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., cell_activation: _Wanted[ops.Activation | str] = ..., cell_clip: _Wanted[float] = ..., proj_clip: _Wanted[float] = ..., time_major: _Wanted[bool] = ..., asymmetric_quantize_inputs: _Wanted[bool] = ..., diagonal_recurrent_tensors: _Wanted[bool] = ...) -> _Op:
    """c = f * c + i * activation(g), and h = o * activation(c), for each step of the input."""
def BidirectionalSequenceLSTM(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., cell_activation: _Wanted[ops.Activation | str] = ..., cell_clip: _Wanted[float] = ..., proj_clip: _Wanted[float] = ..., merge_outputs: _Wanted[bool] = ..., time_major: _Wanted[bool] = ..., asymmetric_quantize_inputs: _Wanted[bool] = ...) -> _Op:
    """Two `UnidirectionalSequenceLSTM`s, the second from the last step to the first."""
def GRU(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., cell_activation: _Wanted[ops.Activation | str] = ..., return_sequences: _Wanted[bool] = ..., time_major: _Wanted[bool] = ...) -> _Op:
    """h = (1 - z) * n + z * h, for each step of the input."""
def Stablehlo(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """An operator of the second options union, most of them StableHLO's. Its operands are `inputs`."""
def StablehloLogistic(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """1 / (1 + exp(-a))"""
def StablehloAdd(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """a + b"""
def StablehloDivide(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """a / b"""
def StablehloMultiply(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """a * b"""
def StablehloMaximum(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """max(a, b)"""
def StablehloReshape(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """The same elements in the result's shape."""
def StablehloClamp(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """min(max(b, a), c)"""
def StablehloAbs(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """abs(a)"""
def StablehloAnd(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """a & b"""
def StablehloCosine(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """cos(a)"""
def StablehloExponential(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """e ** a"""
def StablehloFloor(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """floor(a)"""
def StablehloLog(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """ln(a)"""
def StablehloMinimum(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """min(a, b)"""
def StablehloNegate(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """-a"""
def StablehloOr(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """a | b"""
def StablehloPower(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """a ** b"""
def StablehloRemainder(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """a - trunc(a / b) * b"""
def StablehloRsqrt(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """1 / sqrt(a)"""
def StablehloSelect(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """b if a else c"""
def StablehloSubtract(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """a - b"""
def StablehloTanh(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """tanh(a)"""
def StablehloConvert(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """The input in the result's type."""
def StablehloDynamicUpdateSlice(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """a, with b written at the coordinates that the other inputs give."""
def StablehloCbrt(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """The cube root of a."""
def StablehloShiftLeft(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """a << b"""
def StablehloConcatenate(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., dimension: _Wanted[int] = ...) -> _Op:
    """Joins the inputs along `dimension`."""
def StablehloBroadcastInDim(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., broadcast_dimensions: _Wanted[Sequence[int]] = ...) -> _Op:
    """Repeats a to the result's shape, with its axis i at broadcast_dimensions[i]."""
def StablehloSlice(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., start_indices: _Wanted[Sequence[int]] = ..., limit_indices: _Wanted[Sequence[int]] = ..., strides: _Wanted[Sequence[int]] = ...) -> _Op:
    """a[start_indices : limit_indices : strides] on each axis."""
def StablehloConvolution(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., window_strides: _Wanted[Sequence[int]] = ..., padding: _Wanted[Sequence[int]] = ..., lhs_dilation: _Wanted[Sequence[int]] = ..., rhs_dilation: _Wanted[Sequence[int]] = ..., window_reversal: _Wanted[Sequence[bool]] = ..., input_batch_dimension: _Wanted[int] = ..., input_feature_dimension: _Wanted[int] = ..., input_spatial_dimensions: _Wanted[Sequence[int]] = ..., kernel_input_feature_dimension: _Wanted[int] = ..., kernel_output_feature_dimension: _Wanted[int] = ..., kernel_spatial_dimensions: _Wanted[Sequence[int]] = ..., output_batch_dimension: _Wanted[int] = ..., output_feature_dimension: _Wanted[int] = ..., output_spatial_dimensions: _Wanted[Sequence[int]] = ..., feature_group_count: _Wanted[int] = ..., batch_group_count: _Wanted[int] = ..., precision_config: _Wanted[Sequence[int]] = ...) -> _Op:
    """The convolution of a with b, in any layout, with dilations of both, and in groups."""
def StablehloCustomCall(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., call_target_name: _Wanted[str] = ..., has_side_effect: _Wanted[bool] = ..., backend_config: _Wanted[str] = ..., api_version: _Wanted[int] = ..., called_computations: _Wanted[Sequence[int]] = ..., custom_attributes: _Wanted[bytes] = ...) -> _Op:
    """Calls the runtime's function `call_target_name`."""
def StablehloReduce(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., dimensions: _Wanted[Sequence[int]] = ..., body_subgraph_index: _Wanted[int] = ...) -> _Op:
    """Combines the elements along `dimensions` by a subgraph, from initial values on."""
def StablehloScatter(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., indices_are_sorted: _Wanted[bool] = ..., update_window_dims: _Wanted[Sequence[int]] = ..., inserted_window_dims: _Wanted[Sequence[int]] = ..., scatter_dims_to_operand_dims: _Wanted[Sequence[int]] = ..., index_vector_dim: _Wanted[int] = ..., unique_indices: _Wanted[bool] = ..., update_computation_subgraph_index: _Wanted[int] = ...) -> _Op:
    """a, with the updates c combined into it by a subgraph, at the indices b."""
def StablehloCompare(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., comparison_direction: _Wanted[int] = ..., compare_type: _Wanted[int] = ...) -> _Op:
    """a ? b, for the `comparison_direction` ==, !=, >=, >, <= or <, numbered from 0."""
def StablehloDynamicSlice(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., slice_sizes: _Wanted[Sequence[int]] = ...) -> _Op:
    """The part of a of `slice_sizes`, from the coordinates that the other inputs give."""
def StablehloPad(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., edge_padding_low: _Wanted[Sequence[int]] = ..., edge_padding_high: _Wanted[Sequence[int]] = ..., interior_padding: _Wanted[Sequence[int]] = ...) -> _Op:
    """a, with the scalar b before, after and between its elements. Negative edges cut."""
def StablehloIota(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., iota_dimension: _Wanted[int] = ...) -> _Op:
    """0, 1, 2, ... along `iota_dimension` of the result's shape."""
def StablehloDotGeneral(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., lhs_batching_dimensions: _Wanted[Sequence[int]] = ..., rhs_batching_dimensions: _Wanted[Sequence[int]] = ..., lhs_contracting_dimensions: _Wanted[Sequence[int]] = ..., rhs_contracting_dimensions: _Wanted[Sequence[int]] = ..., precision_config: _Wanted[Sequence[int]] = ...) -> _Op:
    """Σ a * b over the contracting dimensions, for each position on the batching ones."""
def StablehloReduceWindow(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., window_dimensions: _Wanted[Sequence[int]] = ..., window_strides: _Wanted[Sequence[int]] = ..., base_dilations: _Wanted[Sequence[int]] = ..., window_dilations: _Wanted[Sequence[int]] = ..., padding: _Wanted[Sequence[int]] = ..., body_subgraph_index: _Wanted[int] = ...) -> _Op:
    """Combines the elements of each window by a subgraph, from initial values on."""
def StablehloSort(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., dimension: _Wanted[int] = ..., is_stable: _Wanted[bool] = ..., comparator_subgraph_index: _Wanted[int] = ...) -> _Op:
    """Sorts the inputs together along `dimension`, with a subgraph as the comparison."""
def StablehloWhile(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., cond_subgraph_index: _Wanted[int] = ..., body_subgraph_index: _Wanted[int] = ...) -> _Op:
    """while cond(*values): values = body(*values), from the inputs on, for two subgraphs."""
def StablehloGather(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., offset_dims: _Wanted[Sequence[int]] = ..., collapsed_slice_dims: _Wanted[Sequence[int]] = ..., start_index_map: _Wanted[Sequence[int]] = ..., index_vector_dim: _Wanted[int] = ..., slice_sizes: _Wanted[Sequence[int]] = ..., indices_are_sorted: _Wanted[bool] = ...) -> _Op:
    """The parts of a of `slice_sizes` that begin at the indices b."""
def StablehloTranspose(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., permutation: _Wanted[Sequence[int]] = ...) -> _Op:
    """Axis i of the result is axis permutation[i] of a."""
def Dilate(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """a, with its elements b apart on each axis, and the scalar c between them."""
def StablehloRngBitGenerator(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., algorithm: _Wanted[int] = ...) -> _Op:
    """Gives the next state and random bits, from the state a."""
def ReduceWindow(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., reduce_function: _Wanted[int] = ...) -> _Op:
    """Combines each window of a with `reduce_function`, from the value b on."""
def StablehloComposite(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., name: _Wanted[str] = ..., decomposition_subgraph_index: _Wanted[int] = ..., composite_attributes: _Wanted[bytes] = ..., composite_attributes_format: _Wanted[int] = ..., composite_version: _Wanted[int] = ...) -> _Op:
    """The operation `name`, which a runtime may know; otherwise a subgraph computes it."""
def StablehloCase(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., branch_subgraph_indices: _Wanted[Sequence[int]] = ...) -> _Op:
    """Runs the subgraph branch_subgraph_indices[a] on the other inputs; the last if there is none."""
def Join(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Each element of the result is one of its operands', and each of those occurs once."""
def PadsWithZeros(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Its padding is the real number zero, whatever integer stands for that."""
def Reduction(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., keep_dims: _Wanted[bool] = ...) -> _Op:
    """Combines the elements along the axes in `axis`, which stay with length 1 if `keep_dims`."""
def View(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Keeps all elements and their order: only the shape changes."""
def Reshape(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., new_shape: _Wanted[Sequence[int]] = ...) -> _Op:
    """The same elements in another shape, in which one -1 takes what is left."""
def Squeeze(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., squeeze_dims: _Wanted[Sequence[int]] = ...) -> _Op:
    """Drops the axes in `squeeze_dims`; without any, all that have length 1."""
def ExpandDims(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Inserts an axis of length 1 at `axis`."""
def Transpose(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Axis i of the result is axis perm[i] of the input."""
def Slice(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """input[begin : begin + size] on each axis. A size of -1 reaches the end."""
def StridedSlice(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., begin_mask: _Wanted[int] = ..., end_mask: _Wanted[int] = ..., ellipsis_mask: _Wanted[int] = ..., new_axis_mask: _Wanted[int] = ..., shrink_axis_mask: _Wanted[int] = ..., offset: _Wanted[bool] = ...) -> _Op:
    """input[begin : end : strides] on each axis, as in numpy."""
def Split(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., num_splits: _Wanted[int] = ...) -> _Op:
    """Cuts the input into `num_splits` equal parts along `axis`."""
def SplitV(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., num_splits: _Wanted[int] = ...) -> _Op:
    """Cuts the input along `axis` into parts of `sizes`, in which one -1 takes what is left."""
def Unpack(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., num: _Wanted[int] = ..., axis: _Wanted[int] = ...) -> _Op:
    """Gives the `num` entries of the input along `axis`, each without that axis."""
def Gather(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., axis: _Wanted[int] = ..., batch_dims: _Wanted[int] = ...) -> _Op:
    """take(input, indices, axis), for each position on the first `batch_dims` axes of both."""
def GatherNd(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """result[i] = input[*indices[i]]: the last axis of `indices` holds coordinates."""
def Tile(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Repeats the whole input `multiples` times along each axis."""
def BroadcastTo(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Repeats the axes of length 1, and adds leading ones, to reach `shape`."""
def ReverseV2(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Reverses the order along the axes in `axis`."""
def ReverseSequence(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., seq_dim: _Wanted[int] = ..., batch_dim: _Wanted[int] = ...) -> _Op:
    """For entry i of `batch_dim`, reverses the first seq_lengths[i] entries of `seq_dim`."""
def Pad(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Adds paddings[axis] = (before, after) zeros on each axis."""
def PadV2(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """A `Pad` with `constant_values`, a scalar, in place of zero."""
def MirrorPad(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., mode: _Wanted[ops.MirrorPadMode | str] = ...) -> _Op:
    """A `Pad` with the input's mirror image: abc gives cb|abc|ba, or if SYMMETRIC ba|abc|cb."""
def DepthToSpace(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., block_size: _Wanted[int] = ...) -> _Op:
    """result[n, y * b + i, x * b + j, c] = input[n, y, x, (i * b + j) * C + c], with b = block_size"""
def SpaceToDepth(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., block_size: _Wanted[int] = ...) -> _Op:
    """result[n, y, x, (i * b + j) * C + c] = input[n, y * b + i, x * b + j, c], with b = block_size"""
def BatchToSpaceND(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """The inverse of `SpaceToBatchND`: interleaves batches into space, and then cuts `crops` off."""
def SpaceToBatchND(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """result[(i * w + j) * N + n, y, x] = padded[n, y * h + i, x * w + j], with block_shape = (h, w)"""
def Densify(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """The dense form of a sparse constant."""
def Concatenation(*operands: Pattern | _Each, activation: _Wanted[ops.Activation | str] = ..., weights_format: _Anything = ..., axis: _Wanted[int] = ...) -> _Op:
    """Joins the inputs along their `axis`."""
def Pack(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., values_count: _Wanted[int] = ..., axis: _Wanted[int] = ...) -> _Op:
    """Stacks the inputs along a new `axis`."""
def Select(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """x if condition else y"""
def DynamicUpdateSlice(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """The input with `update` written at `start_indices`, which are clamped so that it fits."""
def ScatterNd(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Zeros of `shape`, with result[*indices[i]] += updates[i]."""
def SparseToDense(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., validate_indices: _Wanted[bool] = ...) -> _Op:
    """`default_value` in `output_shape`, with result[*indices[i]] = sparse_values[i]."""
def MatrixDiag(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """result[..., i, i] = diagonal[..., i], and zero elsewhere."""
def MatrixSetDiag(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """The input, with result[..., i, i] = diagonal[..., i]."""
def Bitcast(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """The same bytes as the result's type. Where the widths differ, a last axis comes or goes."""
def Mean(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., keep_dims: _Wanted[bool] = ...) -> _Op:
    """mean(input, axis)"""
def Sum(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., keep_dims: _Wanted[bool] = ...) -> _Op:
    """sum(input, axis)"""
def ReduceProd(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., keep_dims: _Wanted[bool] = ...) -> _Op:
    """product(input, axis)"""
def ReduceMax(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., keep_dims: _Wanted[bool] = ...) -> _Op:
    """max(input, axis)"""
def ReduceMin(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., keep_dims: _Wanted[bool] = ...) -> _Op:
    """min(input, axis)"""
def ReduceAny(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., keep_dims: _Wanted[bool] = ...) -> _Op:
    """any(input, axis)"""
def ReduceAll(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., keep_dims: _Wanted[bool] = ...) -> _Op:
    """all(input, axis)"""
def ArgExtreme(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., output_type: _Wanted[DType | str] = ...) -> _Op:
    """Gives an index along `axis`, which the result lacks."""
def ArgMax(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., output_type: _Wanted[DType | str] = ...) -> _Op:
    """The index of the first greatest element along `axis`."""
def ArgMin(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., output_type: _Wanted[DType | str] = ...) -> _Op:
    """The index of the first least element along `axis`."""
def Cumsum(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., exclusive: _Wanted[bool] = ..., reverse: _Wanted[bool] = ...) -> _Op:
    """result[i] = sum(input[: i + 1]) along `axis`; without input[i] if `exclusive`."""
def SegmentSum(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """result[k] = sum(input[i] where segment_ids[i] == k), for sorted ids."""
def UnsortedSegment(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Combines the entries of each id into `num_segments` results. A negative id drops its entry."""
def UnsortedSegmentProd(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """result[k] = product(input[i] where segment_ids[i] == k)"""
def UnsortedSegmentMax(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """result[k] = max(input[i] where segment_ids[i] == k)"""
def UnsortedSegmentMin(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """result[k] = min(input[i] where segment_ids[i] == k)"""
def UnsortedSegmentSum(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """result[k] = sum(input[i] where segment_ids[i] == k)"""
def TopKV2(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Gives the `k` greatest elements along the last axis, in falling order, and their indices."""
def Unique(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., idx_out_type: _Wanted[DType | str] = ...) -> _Op:
    """Gives the distinct values, and each element's index among them."""
def Where(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """The coordinates of the true elements, a row for each."""
def Shape(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., out_type: _Wanted[DType | str] = ...) -> _Op:
    """The input's dimensions, as a vector."""
def Rank(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """The number of the input's dimensions."""
def BroadcastArgs(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """The shape to which the shapes `x` and `y` broadcast."""
def Fill(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """A tensor of the shape `dims`, with the scalar `value` everywhere."""
def Range(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """start, start + delta, ..., up to but without `limit`."""
def OneHot(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ..., axis: _Wanted[int] = ...) -> _Op:
    """on_value if indices[...] == k else off_value, for k < depth along a new `axis`."""
def Return(*operands: Pattern | _Each, activation: _Anything = ..., weights_format: _Anything = ...) -> _Op:
    """Reads a graph's outputs, so that being an output counts as a use like any other."""
