# Made by tools/describe_operators.py from circle_core/ops: edit the declarations.
# ruff: noqa: E501
# fmt: off

from collections.abc import Sequence
from typing import TypeAlias, TypedDict, Unpack

from numpy.typing import ArrayLike

from .. import ops
from .._ir.qparam import QParam
from .._ir.types import DType, TensorType
from .._ir.value import Value

_Operand: TypeAlias = Value | ArrayLike

class _Result(TypedDict, total=False):
    dtype: DType | None
    qparam: QParam | None
    types: Sequence[TensorType] | None
    name: str

class OperatorMethods:
    def if_(self, condition: _Operand, /, *inputs: _Operand, then_subgraph_index: int = ..., else_subgraph_index: int = ..., **result: Unpack[_Result]) -> Value:
        """then(*inputs) if condition else else(*inputs), for two subgraphs."""
    def while_(self, /, *inputs: _Operand, cond_subgraph_index: int = ..., body_subgraph_index: int = ..., **result: Unpack[_Result]) -> Value:
        """while cond(*values): values = body(*values), from `inputs` on, for two subgraphs."""
    def call(self, /, *inputs: _Operand, subgraph: int = ..., **result: Unpack[_Result]) -> Value:
        """subgraph(*inputs)"""
    def call_once(self, /, *, init_subgraph_index: int = ..., **result: Unpack[_Result]) -> None:
        """Runs a subgraph in the first call of the model only, to set its variables and tables up."""
    def run_model(self, /, *inputs: _Operand, location: str = ..., signature: str = ..., **result: Unpack[_Result]) -> Value:
        """Runs the model at `location`, by its `signature`, on the inputs."""
    def delegate(self, /, **result: Unpack[_Result]) -> Value:
        """Stands for a part of the graph that a runtime has handed to an accelerator."""
    def var_handle(self, /, *, container: str = ..., shared_name: str = ..., **result: Unpack[_Result]) -> Value:
        """The handle of the variable that `container` and `shared_name` name."""
    def read_variable(self, resource: _Operand, /, **result: Unpack[_Result]) -> Value:
        """The present value of the variable `resource`."""
    def assign_variable(self, resource: _Operand, value: _Operand, /, **result: Unpack[_Result]) -> None:
        """resource = value"""
    def hashtable(self, /, *, table_id: int = ..., key_dtype: DType | str = ..., value_dtype: DType | str = ..., **result: Unpack[_Result]) -> Value:
        """The handle of the table `table_id`."""
    def hashtable_find(self, resource: _Operand, keys: _Operand, default_value: _Operand, /, **result: Unpack[_Result]) -> Value:
        """resource[keys], or `default_value` where a key is missing."""
    def hashtable_import(self, resource: _Operand, keys: _Operand, entries: _Operand, /, **result: Unpack[_Result]) -> None:
        """resource[keys] = entries"""
    def hashtable_size(self, resource: _Operand, /, **result: Unpack[_Result]) -> Value:
        """The number of entries in the table `resource`."""
    def hashtable_lookup(self, lookup: _Operand, keys: _Operand, entries: _Operand, /, **result: Unpack[_Result]) -> Value:
        """entries[i] where keys[i] == lookup, for sorted keys. Gives them, and which were found."""
    def random_standard_normal(self, shape: _Operand, /, *, seed: int = ..., seed2: int = ..., **result: Unpack[_Result]) -> Value:
        """Normal numbers of `shape`, with mean 0 and variance 1."""
    def random_uniform(self, shape: _Operand, /, *, seed: int = ..., seed2: int = ..., **result: Unpack[_Result]) -> Value:
        """Uniform numbers of `shape`, from 0 up to 1."""
    def multinomial(self, logits: _Operand, num_samples: _Operand, /, *, seed: int = ..., seed2: int = ..., **result: Unpack[_Result]) -> Value:
        """For each row of `logits`, `num_samples` indices with the probabilities softmax(logits)."""
    def custom(self, /, *others: _Operand | None, custom_code: str = ..., custom_options: bytes = ..., **result: Unpack[_Result]) -> Value:
        """A custom operator that no plugin of the run has declared. Its options are just bytes."""
    def add(self, x: _Operand, y: _Operand, /, *, activation: ops.Activation | str = ..., pot_scale_int16: bool = ..., **result: Unpack[_Result]) -> Value:
        """x + y"""
    def sub(self, x: _Operand, y: _Operand, /, *, activation: ops.Activation | str = ..., pot_scale_int16: bool = ..., **result: Unpack[_Result]) -> Value:
        """x - y"""
    def mul(self, x: _Operand, y: _Operand, /, *, activation: ops.Activation | str = ..., **result: Unpack[_Result]) -> Value:
        """x * y"""
    def div(self, x: _Operand, y: _Operand, /, *, activation: ops.Activation | str = ..., **result: Unpack[_Result]) -> Value:
        """x / y"""
    def maximum(self, x: _Operand, y: _Operand, /, **result: Unpack[_Result]) -> Value:
        """max(x, y)"""
    def minimum(self, x: _Operand, y: _Operand, /, **result: Unpack[_Result]) -> Value:
        """min(x, y)"""
    def squared_difference(self, x: _Operand, y: _Operand, /, **result: Unpack[_Result]) -> Value:
        """(x - y)²"""
    def pow(self, x: _Operand, y: _Operand, /, **result: Unpack[_Result]) -> Value:
        """x ** y"""
    def floor_div(self, x: _Operand, y: _Operand, /, **result: Unpack[_Result]) -> Value:
        """floor(x / y)"""
    def floor_mod(self, x: _Operand, y: _Operand, /, **result: Unpack[_Result]) -> Value:
        """x - floor(x / y) * y"""
    def prelu(self, x: _Operand, y: _Operand, /, **result: Unpack[_Result]) -> Value:
        """x if x >= 0 else x * y"""
    def atan2(self, x: _Operand, y: _Operand, /, **result: Unpack[_Result]) -> Value:
        """The angle whose tangent is x / y, from -π to π."""
    def logical_or(self, x: _Operand, y: _Operand, /, **result: Unpack[_Result]) -> Value:
        """x or y"""
    def logical_and(self, x: _Operand, y: _Operand, /, **result: Unpack[_Result]) -> Value:
        """x and y"""
    def bitwise_xor(self, x: _Operand, y: _Operand, /, **result: Unpack[_Result]) -> Value:
        """x ^ y"""
    def right_shift(self, x: _Operand, y: _Operand, /, **result: Unpack[_Result]) -> Value:
        """x >> y"""
    def equal(self, x: _Operand, y: _Operand, /, **result: Unpack[_Result]) -> Value:
        """x == y"""
    def not_equal(self, x: _Operand, y: _Operand, /, **result: Unpack[_Result]) -> Value:
        """x != y"""
    def less(self, x: _Operand, y: _Operand, /, **result: Unpack[_Result]) -> Value:
        """x < y"""
    def less_equal(self, x: _Operand, y: _Operand, /, **result: Unpack[_Result]) -> Value:
        """x <= y"""
    def greater(self, x: _Operand, y: _Operand, /, **result: Unpack[_Result]) -> Value:
        """x > y"""
    def greater_equal(self, x: _Operand, y: _Operand, /, **result: Unpack[_Result]) -> Value:
        """x >= y"""
    def abs(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """abs(input)"""
    def neg(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """-input"""
    def sign(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """-1, 0 or 1, as the input is negative, zero or positive."""
    def floor(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """floor(input)"""
    def ceil(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """ceil(input)"""
    def round(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """The nearest whole number; halves go to the even one."""
    def exp(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """e ** input"""
    def log(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """ln(input)"""
    def sqrt(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """sqrt(input)"""
    def rsqrt(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """1 / sqrt(input)"""
    def square(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """input²"""
    def sin(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """sin(input)"""
    def cos(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """cos(input)"""
    def logical_not(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """not input"""
    def zeros_like(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """Zeros, of the input's shape and type."""
    def real(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """The real part of a complex input."""
    def imag(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """The imaginary part of a complex input."""
    def complex_abs(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """sqrt(real(input)² + imag(input)²)"""
    def relu(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """max(input, 0)"""
    def relu6(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """min(max(input, 0), 6)"""
    def relu_n1_to_1(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """min(max(input, -1), 1)"""
    def relu_0_to_1(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """min(max(input, 0), 1)"""
    def elu(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """input if input > 0 else exp(input) - 1"""
    def logistic(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """1 / (1 + exp(-input))"""
    def tanh(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """tanh(input)"""
    def hard_swish(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """input * relu6(input + 3) / 6"""
    def quantize(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """round(input / scale) + zero_point, by the result's parameters. An integer input is rescaled."""
    def dequantize(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """scale * (input - zero_point), by the input's parameters. A float16 input is widened."""
    def leaky_relu(self, input: _Operand, /, *, alpha: float = ..., **result: Unpack[_Result]) -> Value:
        """input if input > 0 else alpha * input"""
    def gelu(self, input: _Operand, /, *, approximate: bool = ..., **result: Unpack[_Result]) -> Value:
        """input * (1 + erf(input / sqrt(2))) / 2"""
    def bucketize(self, input: _Operand, /, *, boundaries: Sequence[float] = ..., **result: Unpack[_Result]) -> Value:
        """How many of the sorted `boundaries` are at most the input."""
    def fake_quant(self, input: _Operand, /, *, min: float = ..., max: float = ..., num_bits: int = ..., narrow_range: bool = ..., **result: Unpack[_Result]) -> Value:
        """The input, rounded to the grid of `num_bits` bits from `min` to `max`, and still a float."""
    def cast(self, input: _Operand, /, *, in_data_type: DType | str = ..., out_data_type: DType | str = ..., **result: Unpack[_Result]) -> Value:
        """The input in the result's type; a float loses its fraction."""
    def add_n(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """inputs[0] + inputs[1] + ..., all of one shape."""
    def select_v2(self, condition: _Operand, x: _Operand, y: _Operand, /, **result: Unpack[_Result]) -> Value:
        """x if condition else y, with all three broadcast."""
    def conv2d(self, input: _Operand, filter: _Operand, bias: _Operand | None = ..., /, *, padding: ops.Padding | str = ..., stride_w: int = ..., stride_h: int = ..., activation: ops.Activation | str = ..., dilation_w: int = ..., dilation_h: int = ..., quantized_bias_type: DType | str = ..., **result: Unpack[_Result]) -> Value:
        """result[n,y,x,o] = bias[o] + Σ input[n, y * stride + i * dilation, ..., c] * filter[o,i,j,c]"""
    def depthwise_conv2d(self, input: _Operand, filter: _Operand, bias: _Operand | None = ..., /, *, padding: ops.Padding | str = ..., stride_w: int = ..., stride_h: int = ..., depth_multiplier: int = ..., activation: ops.Activation | str = ..., dilation_w: int = ..., dilation_h: int = ..., **result: Unpack[_Result]) -> Value:
        """A `Conv2D` in which channel o of the result reads only channel o // depth_multiplier."""
    def transpose_conv(self, output_shape: _Operand, filter: _Operand, input: _Operand, bias: _Operand | None = ..., /, *, padding: ops.Padding | str = ..., stride_w: int = ..., stride_h: int = ..., activation: ops.Activation | str = ..., quantized_bias_type: DType | str = ..., **result: Unpack[_Result]) -> Value:
        """result[n, y * stride + i, x * stride + j, o] += input[n,y,x,c] * filter[o,i,j,c], plus bias"""
    def fully_connected(self, input: _Operand, filter: _Operand, bias: _Operand | None = ..., /, *, activation: ops.Activation | str = ..., weights_format: ops.WeightsFormat | str = ..., keep_num_dims: bool = ..., asymmetric_quantize_inputs: bool = ..., quantized_bias_type: DType | str = ..., quant_spec: bytes = ..., **result: Unpack[_Result]) -> Value:
        """input @ filterᵀ + bias"""
    def batch_matmul(self, x: _Operand, y: _Operand, /, *, adj_x: bool = ..., adj_y: bool = ..., asymmetric_quantize_inputs: bool = ..., **result: Unpack[_Result]) -> Value:
        """x @ y over the last two axes, each transposed first if its `adj_` says so. Others broadcast."""
    def conv3d(self, input: _Operand, filter: _Operand, bias: _Operand | None = ..., /, *, padding: ops.Padding | str = ..., stride_d: int = ..., stride_w: int = ..., stride_h: int = ..., activation: ops.Activation | str = ..., dilation_d: int = ..., dilation_w: int = ..., dilation_h: int = ..., **result: Unpack[_Result]) -> Value:
        """result[n,z,y,x,o] = bias[o] + Σ input[n, z * stride + k * dilation, ..., c] * filter[k,i,j,c,o]"""
    def conv3d_transpose(self, output_shape: _Operand, filter: _Operand, input: _Operand, bias: _Operand | None = ..., /, *, padding: ops.Padding | str = ..., stride_d: int = ..., stride_w: int = ..., stride_h: int = ..., activation: ops.Activation | str = ..., dilation_d: int = ..., dilation_w: int = ..., dilation_h: int = ..., **result: Unpack[_Result]) -> Value:
        """result[n, z * stride + k * dilation, ..., o] += input[n,z,y,x,c] * filter[k,i,j,o,c], plus bias"""
    def average_pool2d(self, input: _Operand, /, *, padding: ops.Padding | str = ..., stride_w: int = ..., stride_h: int = ..., filter_w: int = ..., filter_h: int = ..., activation: ops.Activation | str = ..., **result: Unpack[_Result]) -> Value:
        """mean(window), in which padding doesn't count."""
    def max_pool2d(self, input: _Operand, /, *, padding: ops.Padding | str = ..., stride_w: int = ..., stride_h: int = ..., filter_w: int = ..., filter_h: int = ..., activation: ops.Activation | str = ..., **result: Unpack[_Result]) -> Value:
        """max(window), in which padding doesn't count."""
    def l2_pool2d(self, input: _Operand, /, *, padding: ops.Padding | str = ..., stride_w: int = ..., stride_h: int = ..., filter_w: int = ..., filter_h: int = ..., activation: ops.Activation | str = ..., **result: Unpack[_Result]) -> Value:
        """sqrt(mean(window²)), in which padding doesn't count."""
    def softmax(self, input: _Operand, /, *, beta: float = ..., **result: Unpack[_Result]) -> Value:
        """exp(beta * input) / sum(exp(beta * input), last axis)"""
    def log_softmax(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """input - ln(sum(exp(input), last axis))"""
    def l2_normalization(self, input: _Operand, /, *, activation: ops.Activation | str = ..., **result: Unpack[_Result]) -> Value:
        """input / sqrt(sum(input², last axis))"""
    def local_response_normalization(self, input: _Operand, /, *, radius: int = ..., bias: float = ..., alpha: float = ..., beta: float = ..., **result: Unpack[_Result]) -> Value:
        """input / (bias + alpha * sum(input², channels within radius)) ** beta"""
    def resize_bilinear(self, input: _Operand, size: _Operand, /, *, align_corners: bool = ..., half_pixel_centers: bool = ..., **result: Unpack[_Result]) -> Value:
        """The image at `size`, a height and a width, each pixel interpolated between four."""
    def resize_nearest_neighbor(self, input: _Operand, size: _Operand, /, *, align_corners: bool = ..., half_pixel_centers: bool = ..., **result: Unpack[_Result]) -> Value:
        """The image at `size`, a height and a width, each pixel copied from the nearest."""
    def embedding_lookup(self, indices: _Operand, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """input[indices]. A quantized table may give float rows."""
    def embedding_lookup_sparse(self, ids: _Operand, indices: _Operand, dense_shape: _Operand, weights: _Operand, input: _Operand, /, *, combiner: int = ..., **result: Unpack[_Result]) -> Value:
        """Σ weights * input[ids], over the entries whose `indices` differ only in the last."""
    def concat_embeddings(self, /, *inputs: _Operand, num_channels: int = ..., num_columns_per_channel: Sequence[int] = ..., embedding_dim_per_channel: Sequence[int] = ..., **result: Unpack[_Result]) -> Value:
        """Joins embeddings by channel. It is in the schema, and LiteRT has no kernel for it."""
    def lsh_projection(self, hash: _Operand, input: _Operand, weight: _Operand | None = ..., /, *, type: int = ..., **result: Unpack[_Result]) -> Value:
        """Locality-sensitive hashing: a bit for each seed in `hash`, the sign of Σ weight * hash(input)."""
    def skip_gram(self, input: _Operand, /, *, ngram_size: int = ..., max_skip_size: int = ..., include_all_ngrams: bool = ..., **result: Unpack[_Result]) -> Value:
        """The n-grams of a sentence, whose words may skip up to `max_skip_size` others."""
    def rfft2d(self, input: _Operand, fft_length: _Operand, /, **result: Unpack[_Result]) -> Value:
        """The Fourier transform of a real input over its last two axes, as numpy's `rfft2`."""
    def non_max_suppression_v4(self, boxes: _Operand, scores: _Operand, max_output_size: _Operand, iou_threshold: _Operand, score_threshold: _Operand, /, **result: Unpack[_Result]) -> Value:
        """Picks the best boxes that overlap little. Gives their indices and their number."""
    def non_max_suppression_v5(self, boxes: _Operand, scores: _Operand, max_output_size: _Operand, iou_threshold: _Operand, score_threshold: _Operand, soft_nms_sigma: _Operand, /, **result: Unpack[_Result]) -> Value:
        """Picks the best boxes that overlap little. Gives their indices, scores and number."""
    def instance_norm(self, input: _Operand, gamma: _Operand, beta: _Operand, /, *, epsilon: float = ..., activation: ops.Activation | str = ..., **result: Unpack[_Result]) -> Value:
        """gamma * (input - mean) / sqrt(variance + epsilon) + beta"""
    def bcq_fully_connected(self, input: _Operand, weights_scales: _Operand, weights_binary: _Operand, bias: _Operand | None, weights_clusters: _Operand, /, *, weights_hidden_size: int = ..., activation: ops.Activation | str = ..., **result: Unpack[_Result]) -> Value:
        """weights @ input + bias, with binary-coded weights: each row is Σ scale * (±1 for each bit)."""
    def bcq_gather(self, input_scales: _Operand, input_binary: _Operand, indices: _Operand, input_clusters: _Operand, /, *, input_hidden_size: int = ..., axis: int = ..., **result: Unpack[_Result]) -> Value:
        """A `Gather` from a binary-coded table: each row is Σ scale * (±1 for each bit)."""
    def rms_norm(self, input: _Operand, gamma: _Operand, /, *, epsilon: float = ..., **result: Unpack[_Result]) -> Value:
        """gamma * input / sqrt(mean(input², last axis) + epsilon)"""
    def rope(self, input: _Operand, sin: _Operand, cos: _Operand, /, *, mode: ops.RoPEMode | str = ..., **result: Unpack[_Result]) -> Value:
        """input * cos + rotated(input) * sin: rotary position embedding."""
    def attention(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """softmax(q @ kᵀ) @ v, with its projections and rotary embedding: a whole attention block."""
    def rnn(self, input: _Operand, weights: _Operand, recurrent_weights: _Operand, bias: _Operand, state: _Operand, /, *, cell_activation: ops.Activation | str = ..., asymmetric_quantize_inputs: bool = ..., **result: Unpack[_Result]) -> Value:
        """result = state = activation(input @ weightsᵀ + state @ recurrent_weightsᵀ + bias)"""
    def unidirectional_sequence_rnn(self, input: _Operand, weights: _Operand, recurrent_weights: _Operand, bias: _Operand, state: _Operand, /, *, time_major: bool = ..., cell_activation: ops.Activation | str = ..., asymmetric_quantize_inputs: bool = ..., **result: Unpack[_Result]) -> Value:
        """An `RNN` for each step of [batch, time, features]; with `time_major`, time comes first."""
    def bidirectional_sequence_rnn(self, input: _Operand, /, *others: _Operand | None, time_major: bool = ..., cell_activation: ops.Activation | str = ..., merge_outputs: bool = ..., asymmetric_quantize_inputs: bool = ..., **result: Unpack[_Result]) -> Value:
        """Two `UnidirectionalSequenceRNN`s, the second from the last step to the first."""
    def svdf(self, input: _Operand, weights_feature: _Operand, weights_time: _Operand, bias: _Operand | None, state: _Operand, /, *, rank: int = ..., activation: ops.Activation | str = ..., asymmetric_quantize_inputs: bool = ..., **result: Unpack[_Result]) -> Value:
        """bias + Σ state * weights_time, over time and over each group of `rank` filters."""
    def lstm(self, input: _Operand, /, *others: _Operand | None, cell_activation: ops.Activation | str = ..., cell_clip: float = ..., proj_clip: float = ..., kernel_type: int = ..., asymmetric_quantize_inputs: bool = ..., **result: Unpack[_Result]) -> Value:
        """One step of `UnidirectionalSequenceLSTM`, whose operands the full kernel (0) has too."""
    def unidirectional_sequence_lstm(self, input: _Operand, input_to_input_weights: _Operand | None, input_to_forget_weights: _Operand, input_to_cell_weights: _Operand, input_to_output_weights: _Operand, recurrent_to_input_weights: _Operand | None, recurrent_to_forget_weights: _Operand, recurrent_to_cell_weights: _Operand, recurrent_to_output_weights: _Operand, cell_to_input_weights: _Operand | None, cell_to_forget_weights: _Operand | None, cell_to_output_weights: _Operand | None, input_gate_bias: _Operand | None, forget_gate_bias: _Operand, cell_gate_bias: _Operand, output_gate_bias: _Operand, projection_weights: _Operand | None, projection_bias: _Operand | None, output_state: _Operand, cell_state: _Operand, input_layer_norm: _Operand | None = ..., forget_layer_norm: _Operand | None = ..., cell_layer_norm: _Operand | None = ..., output_layer_norm: _Operand | None = ..., /, *, cell_activation: ops.Activation | str = ..., cell_clip: float = ..., proj_clip: float = ..., time_major: bool = ..., asymmetric_quantize_inputs: bool = ..., diagonal_recurrent_tensors: bool = ..., **result: Unpack[_Result]) -> Value:
        """c = f * c + i * activation(g), and h = o * activation(c), for each step of the input."""
    def bidirectional_sequence_lstm(self, input: _Operand, /, *others: _Operand | None, cell_activation: ops.Activation | str = ..., cell_clip: float = ..., proj_clip: float = ..., merge_outputs: bool = ..., time_major: bool = ..., asymmetric_quantize_inputs: bool = ..., **result: Unpack[_Result]) -> Value:
        """Two `UnidirectionalSequenceLSTM`s, the second from the last step to the first."""
    def gru(self, input: _Operand, hidden_hidden: _Operand, hidden_hidden_bias: _Operand | None, hidden_input: _Operand, hidden_input_bias: _Operand | None, state: _Operand, /, *, cell_activation: ops.Activation | str = ..., return_sequences: bool = ..., time_major: bool = ..., **result: Unpack[_Result]) -> Value:
        """h = (1 - z) * n + z * h, for each step of the input."""
    def stablehlo_logistic(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """1 / (1 + exp(-a))"""
    def stablehlo_add(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """a + b"""
    def stablehlo_divide(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """a / b"""
    def stablehlo_multiply(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """a * b"""
    def stablehlo_maximum(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """max(a, b)"""
    def stablehlo_reshape(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """The same elements in the result's shape."""
    def stablehlo_clamp(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """min(max(b, a), c)"""
    def stablehlo_abs(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """abs(a)"""
    def stablehlo_and(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """a & b"""
    def stablehlo_cosine(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """cos(a)"""
    def stablehlo_exponential(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """e ** a"""
    def stablehlo_floor(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """floor(a)"""
    def stablehlo_log(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """ln(a)"""
    def stablehlo_minimum(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """min(a, b)"""
    def stablehlo_negate(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """-a"""
    def stablehlo_or(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """a | b"""
    def stablehlo_power(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """a ** b"""
    def stablehlo_remainder(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """a - trunc(a / b) * b"""
    def stablehlo_rsqrt(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """1 / sqrt(a)"""
    def stablehlo_select(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """b if a else c"""
    def stablehlo_subtract(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """a - b"""
    def stablehlo_tanh(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """tanh(a)"""
    def stablehlo_convert(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """The input in the result's type."""
    def stablehlo_dynamic_update_slice(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """a, with b written at the coordinates that the other inputs give."""
    def stablehlo_cbrt(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """The cube root of a."""
    def stablehlo_shift_left(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """a << b"""
    def stablehlo_concatenate(self, /, *inputs: _Operand, dimension: int = ..., **result: Unpack[_Result]) -> Value:
        """Joins the inputs along `dimension`."""
    def stablehlo_broadcast_in_dim(self, /, *inputs: _Operand, broadcast_dimensions: Sequence[int] = ..., **result: Unpack[_Result]) -> Value:
        """Repeats a to the result's shape, with its axis i at broadcast_dimensions[i]."""
    def stablehlo_slice(self, /, *inputs: _Operand, start_indices: Sequence[int] = ..., limit_indices: Sequence[int] = ..., strides: Sequence[int] = ..., **result: Unpack[_Result]) -> Value:
        """a[start_indices : limit_indices : strides] on each axis."""
    def stablehlo_convolution(self, /, *inputs: _Operand, window_strides: Sequence[int] = ..., padding: Sequence[int] = ..., lhs_dilation: Sequence[int] = ..., rhs_dilation: Sequence[int] = ..., window_reversal: Sequence[bool] = ..., input_batch_dimension: int = ..., input_feature_dimension: int = ..., input_spatial_dimensions: Sequence[int] = ..., kernel_input_feature_dimension: int = ..., kernel_output_feature_dimension: int = ..., kernel_spatial_dimensions: Sequence[int] = ..., output_batch_dimension: int = ..., output_feature_dimension: int = ..., output_spatial_dimensions: Sequence[int] = ..., feature_group_count: int = ..., batch_group_count: int = ..., precision_config: Sequence[int] = ..., **result: Unpack[_Result]) -> Value:
        """The convolution of a with b, in any layout, with dilations of both, and in groups."""
    def stablehlo_custom_call(self, /, *inputs: _Operand, call_target_name: str = ..., has_side_effect: bool = ..., backend_config: str = ..., api_version: int = ..., called_computations: Sequence[int] = ..., custom_attributes: bytes = ..., **result: Unpack[_Result]) -> Value:
        """Calls the runtime's function `call_target_name`."""
    def stablehlo_reduce(self, /, *inputs: _Operand, dimensions: Sequence[int] = ..., body_subgraph_index: int = ..., **result: Unpack[_Result]) -> Value:
        """Combines the elements along `dimensions` by a subgraph, from initial values on."""
    def stablehlo_scatter(self, /, *inputs: _Operand, indices_are_sorted: bool = ..., update_window_dims: Sequence[int] = ..., inserted_window_dims: Sequence[int] = ..., scatter_dims_to_operand_dims: Sequence[int] = ..., index_vector_dim: int = ..., unique_indices: bool = ..., update_computation_subgraph_index: int = ..., **result: Unpack[_Result]) -> Value:
        """a, with the updates c combined into it by a subgraph, at the indices b."""
    def stablehlo_compare(self, /, *inputs: _Operand, comparison_direction: int = ..., compare_type: int = ..., **result: Unpack[_Result]) -> Value:
        """a ? b, for the `comparison_direction` ==, !=, >=, >, <= or <, numbered from 0."""
    def stablehlo_dynamic_slice(self, /, *inputs: _Operand, slice_sizes: Sequence[int] = ..., **result: Unpack[_Result]) -> Value:
        """The part of a of `slice_sizes`, from the coordinates that the other inputs give."""
    def stablehlo_pad(self, /, *inputs: _Operand, edge_padding_low: Sequence[int] = ..., edge_padding_high: Sequence[int] = ..., interior_padding: Sequence[int] = ..., **result: Unpack[_Result]) -> Value:
        """a, with the scalar b before, after and between its elements. Negative edges cut."""
    def stablehlo_iota(self, /, *inputs: _Operand, iota_dimension: int = ..., **result: Unpack[_Result]) -> Value:
        """0, 1, 2, ... along `iota_dimension` of the result's shape."""
    def stablehlo_dot_general(self, /, *inputs: _Operand, lhs_batching_dimensions: Sequence[int] = ..., rhs_batching_dimensions: Sequence[int] = ..., lhs_contracting_dimensions: Sequence[int] = ..., rhs_contracting_dimensions: Sequence[int] = ..., precision_config: Sequence[int] = ..., **result: Unpack[_Result]) -> Value:
        """Σ a * b over the contracting dimensions, for each position on the batching ones."""
    def stablehlo_reduce_window(self, /, *inputs: _Operand, window_dimensions: Sequence[int] = ..., window_strides: Sequence[int] = ..., base_dilations: Sequence[int] = ..., window_dilations: Sequence[int] = ..., padding: Sequence[int] = ..., body_subgraph_index: int = ..., **result: Unpack[_Result]) -> Value:
        """Combines the elements of each window by a subgraph, from initial values on."""
    def stablehlo_sort(self, /, *inputs: _Operand, dimension: int = ..., is_stable: bool = ..., comparator_subgraph_index: int = ..., **result: Unpack[_Result]) -> Value:
        """Sorts the inputs together along `dimension`, with a subgraph as the comparison."""
    def stablehlo_while(self, /, *inputs: _Operand, cond_subgraph_index: int = ..., body_subgraph_index: int = ..., **result: Unpack[_Result]) -> Value:
        """while cond(*values): values = body(*values), from the inputs on, for two subgraphs."""
    def stablehlo_gather(self, /, *inputs: _Operand, offset_dims: Sequence[int] = ..., collapsed_slice_dims: Sequence[int] = ..., start_index_map: Sequence[int] = ..., index_vector_dim: int = ..., slice_sizes: Sequence[int] = ..., indices_are_sorted: bool = ..., **result: Unpack[_Result]) -> Value:
        """The parts of a of `slice_sizes` that begin at the indices b."""
    def stablehlo_transpose(self, /, *inputs: _Operand, permutation: Sequence[int] = ..., **result: Unpack[_Result]) -> Value:
        """Axis i of the result is axis permutation[i] of a."""
    def dilate(self, /, *inputs: _Operand, **result: Unpack[_Result]) -> Value:
        """a, with its elements b apart on each axis, and the scalar c between them."""
    def stablehlo_rng_bit_generator(self, /, *inputs: _Operand, algorithm: int = ..., **result: Unpack[_Result]) -> Value:
        """Gives the next state and random bits, from the state a."""
    def reduce_window(self, /, *inputs: _Operand, reduce_function: int = ..., **result: Unpack[_Result]) -> Value:
        """Combines each window of a with `reduce_function`, from the value b on."""
    def stablehlo_composite(self, /, *inputs: _Operand, decomposition_subgraph_index: int = ..., composite_attributes: bytes = ..., composite_attributes_format: int = ..., composite_version: int = ..., **result: Unpack[_Result]) -> Value:
        """The operation `name`, which a runtime may know; otherwise a subgraph computes it."""
    def stablehlo_case(self, /, *inputs: _Operand, branch_subgraph_indices: Sequence[int] = ..., **result: Unpack[_Result]) -> Value:
        """Runs the subgraph branch_subgraph_indices[a] on the other inputs; the last if there is none."""
    def reshape(self, input: _Operand, shape: _Operand | None = ..., /, *, new_shape: Sequence[int] = ..., **result: Unpack[_Result]) -> Value:
        """The same elements in another shape, in which one -1 takes what is left."""
    def squeeze(self, input: _Operand, /, *, squeeze_dims: Sequence[int] = ..., **result: Unpack[_Result]) -> Value:
        """Drops the axes in `squeeze_dims`; without any, all that have length 1."""
    def expand_dims(self, input: _Operand, axis: _Operand, /, **result: Unpack[_Result]) -> Value:
        """Inserts an axis of length 1 at `axis`."""
    def transpose(self, input: _Operand, perm: _Operand, /, **result: Unpack[_Result]) -> Value:
        """Axis i of the result is axis perm[i] of the input."""
    def slice(self, input: _Operand, begin: _Operand, size: _Operand, /, **result: Unpack[_Result]) -> Value:
        """input[begin : begin + size] on each axis. A size of -1 reaches the end."""
    def strided_slice(self, input: _Operand, begin: _Operand, end: _Operand, strides: _Operand, /, *, begin_mask: int = ..., end_mask: int = ..., ellipsis_mask: int = ..., new_axis_mask: int = ..., shrink_axis_mask: int = ..., offset: bool = ..., **result: Unpack[_Result]) -> Value:
        """input[begin : end : strides] on each axis, as in numpy."""
    def split(self, axis: _Operand, input: _Operand, /, *, num_splits: int = ..., **result: Unpack[_Result]) -> Value:
        """Cuts the input into `num_splits` equal parts along `axis`."""
    def split_v(self, input: _Operand, sizes: _Operand, axis: _Operand, /, *, num_splits: int = ..., **result: Unpack[_Result]) -> Value:
        """Cuts the input along `axis` into parts of `sizes`, in which one -1 takes what is left."""
    def unpack(self, input: _Operand, /, *, num: int = ..., axis: int = ..., **result: Unpack[_Result]) -> Value:
        """Gives the `num` entries of the input along `axis`, each without that axis."""
    def gather(self, input: _Operand, indices: _Operand, /, *, axis: int = ..., batch_dims: int = ..., **result: Unpack[_Result]) -> Value:
        """take(input, indices, axis), for each position on the first `batch_dims` axes of both."""
    def gather_nd(self, input: _Operand, indices: _Operand, /, **result: Unpack[_Result]) -> Value:
        """result[i] = input[*indices[i]]: the last axis of `indices` holds coordinates."""
    def tile(self, input: _Operand, multiples: _Operand, /, **result: Unpack[_Result]) -> Value:
        """Repeats the whole input `multiples` times along each axis."""
    def broadcast_to(self, input: _Operand, shape: _Operand, /, **result: Unpack[_Result]) -> Value:
        """Repeats the axes of length 1, and adds leading ones, to reach `shape`."""
    def reverse_v2(self, input: _Operand, axis: _Operand, /, **result: Unpack[_Result]) -> Value:
        """Reverses the order along the axes in `axis`."""
    def reverse_sequence(self, input: _Operand, seq_lengths: _Operand, /, *, seq_dim: int = ..., batch_dim: int = ..., **result: Unpack[_Result]) -> Value:
        """For entry i of `batch_dim`, reverses the first seq_lengths[i] entries of `seq_dim`."""
    def pad(self, input: _Operand, paddings: _Operand, /, **result: Unpack[_Result]) -> Value:
        """Adds paddings[axis] = (before, after) zeros on each axis."""
    def pad_v2(self, input: _Operand, paddings: _Operand, constant_values: _Operand | None = ..., /, **result: Unpack[_Result]) -> Value:
        """A `Pad` with `constant_values`, a scalar, in place of zero."""
    def mirror_pad(self, input: _Operand, paddings: _Operand, /, *, mode: ops.MirrorPadMode | str = ..., **result: Unpack[_Result]) -> Value:
        """A `Pad` with the input's mirror image: abc gives cb|abc|ba, or if SYMMETRIC ba|abc|cb."""
    def depth_to_space(self, input: _Operand, /, *, block_size: int = ..., **result: Unpack[_Result]) -> Value:
        """result[n, y * b + i, x * b + j, c] = input[n, y, x, (i * b + j) * C + c], with b = block_size"""
    def space_to_depth(self, input: _Operand, /, *, block_size: int = ..., **result: Unpack[_Result]) -> Value:
        """result[n, y, x, (i * b + j) * C + c] = input[n, y * b + i, x * b + j, c], with b = block_size"""
    def batch_to_space_nd(self, input: _Operand, block_shape: _Operand, crops: _Operand, /, **result: Unpack[_Result]) -> Value:
        """The inverse of `SpaceToBatchND`: interleaves batches into space, and then cuts `crops` off."""
    def space_to_batch_nd(self, input: _Operand, block_shape: _Operand, paddings: _Operand, /, **result: Unpack[_Result]) -> Value:
        """result[(i * w + j) * N + n, y, x] = padded[n, y * h + i, x * w + j], with block_shape = (h, w)"""
    def densify(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """The dense form of a sparse constant."""
    def concatenation(self, /, *inputs: _Operand, axis: int = ..., activation: ops.Activation | str = ..., **result: Unpack[_Result]) -> Value:
        """Joins the inputs along their `axis`."""
    def pack(self, /, *inputs: _Operand, values_count: int = ..., axis: int = ..., **result: Unpack[_Result]) -> Value:
        """Stacks the inputs along a new `axis`."""
    def select(self, condition: _Operand, x: _Operand, y: _Operand, /, **result: Unpack[_Result]) -> Value:
        """x if condition else y"""
    def dynamic_update_slice(self, input: _Operand, update: _Operand, start_indices: _Operand, /, **result: Unpack[_Result]) -> Value:
        """The input with `update` written at `start_indices`, which are clamped so that it fits."""
    def scatter_nd(self, indices: _Operand, updates: _Operand, shape: _Operand, /, **result: Unpack[_Result]) -> Value:
        """Zeros of `shape`, with result[*indices[i]] += updates[i]."""
    def sparse_to_dense(self, indices: _Operand, output_shape: _Operand, sparse_values: _Operand, default_value: _Operand, /, *, validate_indices: bool = ..., **result: Unpack[_Result]) -> Value:
        """`default_value` in `output_shape`, with result[*indices[i]] = sparse_values[i]."""
    def matrix_diag(self, diagonal: _Operand, /, **result: Unpack[_Result]) -> Value:
        """result[..., i, i] = diagonal[..., i], and zero elsewhere."""
    def matrix_set_diag(self, input: _Operand, diagonal: _Operand, /, **result: Unpack[_Result]) -> Value:
        """The input, with result[..., i, i] = diagonal[..., i]."""
    def bitcast(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """The same bytes as the result's type. Where the widths differ, a last axis comes or goes."""
    def mean(self, input: _Operand, axis: _Operand, /, *, keep_dims: bool = ..., **result: Unpack[_Result]) -> Value:
        """mean(input, axis)"""
    def sum(self, input: _Operand, axis: _Operand, /, *, keep_dims: bool = ..., **result: Unpack[_Result]) -> Value:
        """sum(input, axis)"""
    def reduce_prod(self, input: _Operand, axis: _Operand, /, *, keep_dims: bool = ..., **result: Unpack[_Result]) -> Value:
        """product(input, axis)"""
    def reduce_max(self, input: _Operand, axis: _Operand, /, *, keep_dims: bool = ..., **result: Unpack[_Result]) -> Value:
        """max(input, axis)"""
    def reduce_min(self, input: _Operand, axis: _Operand, /, *, keep_dims: bool = ..., **result: Unpack[_Result]) -> Value:
        """min(input, axis)"""
    def reduce_any(self, input: _Operand, axis: _Operand, /, *, keep_dims: bool = ..., **result: Unpack[_Result]) -> Value:
        """any(input, axis)"""
    def reduce_all(self, input: _Operand, axis: _Operand, /, *, keep_dims: bool = ..., **result: Unpack[_Result]) -> Value:
        """all(input, axis)"""
    def arg_max(self, input: _Operand, axis: _Operand, /, *, output_type: DType | str = ..., **result: Unpack[_Result]) -> Value:
        """The index of the first greatest element along `axis`."""
    def arg_min(self, input: _Operand, axis: _Operand, /, *, output_type: DType | str = ..., **result: Unpack[_Result]) -> Value:
        """The index of the first least element along `axis`."""
    def cumsum(self, input: _Operand, axis: _Operand, /, *, exclusive: bool = ..., reverse: bool = ..., **result: Unpack[_Result]) -> Value:
        """result[i] = sum(input[: i + 1]) along `axis`; without input[i] if `exclusive`."""
    def segment_sum(self, input: _Operand, segment_ids: _Operand, /, **result: Unpack[_Result]) -> Value:
        """result[k] = sum(input[i] where segment_ids[i] == k), for sorted ids."""
    def unsorted_segment_prod(self, input: _Operand, segment_ids: _Operand, num_segments: _Operand, /, **result: Unpack[_Result]) -> Value:
        """result[k] = product(input[i] where segment_ids[i] == k)"""
    def unsorted_segment_max(self, input: _Operand, segment_ids: _Operand, num_segments: _Operand, /, **result: Unpack[_Result]) -> Value:
        """result[k] = max(input[i] where segment_ids[i] == k)"""
    def unsorted_segment_min(self, input: _Operand, segment_ids: _Operand, num_segments: _Operand, /, **result: Unpack[_Result]) -> Value:
        """result[k] = min(input[i] where segment_ids[i] == k)"""
    def unsorted_segment_sum(self, input: _Operand, segment_ids: _Operand, num_segments: _Operand, /, **result: Unpack[_Result]) -> Value:
        """result[k] = sum(input[i] where segment_ids[i] == k)"""
    def top_k_v2(self, input: _Operand, k: _Operand, /, **result: Unpack[_Result]) -> Value:
        """Gives the `k` greatest elements along the last axis, in falling order, and their indices."""
    def unique(self, input: _Operand, /, *, idx_out_type: DType | str = ..., **result: Unpack[_Result]) -> Value:
        """Gives the distinct values, and each element's index among them."""
    def where(self, condition: _Operand, /, **result: Unpack[_Result]) -> Value:
        """The coordinates of the true elements, a row for each."""
    def shape(self, input: _Operand, /, *, out_type: DType | str = ..., **result: Unpack[_Result]) -> Value:
        """The input's dimensions, as a vector."""
    def rank(self, input: _Operand, /, **result: Unpack[_Result]) -> Value:
        """The number of the input's dimensions."""
    def broadcast_args(self, x: _Operand, y: _Operand, /, **result: Unpack[_Result]) -> Value:
        """The shape to which the shapes `x` and `y` broadcast."""
    def fill(self, dims: _Operand, value: _Operand, /, **result: Unpack[_Result]) -> Value:
        """A tensor of the shape `dims`, with the scalar `value` everywhere."""
    def range(self, start: _Operand, limit: _Operand, delta: _Operand, /, **result: Unpack[_Result]) -> Value:
        """start, start + delta, ..., up to but without `limit`."""
    def one_hot(self, indices: _Operand, depth: _Operand, on_value: _Operand, off_value: _Operand, /, *, axis: int = ..., **result: Unpack[_Result]) -> Value:
        """on_value if indices[...] == k else off_value, for k < depth along a new `axis`."""
