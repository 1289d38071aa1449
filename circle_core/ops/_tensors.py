"""Operators that reshape, cut, join, index, reduce and create tensors."""

from .._ir.node import Attribute, Node, operand, optional_operand
from .._ir.types import DType
from ._enums import Activation, MirrorPadMode
from ._interfaces import _KeepsEqualAxes
from ._traits import Activated, Join, MovesData, PadsWithZeros, Reduction, View, _ScalableReduction


class Reshape(View, code=22, table=17):
    """The same elements in another shape, in which one -1 takes what is left.

    The operand `shape` wins over the option `new_shape`.
    """

    shape = optional_operand()
    new_shape = Attribute[tuple[int, ...]]((), 0)

    def complete(self) -> None:
        self.new_shape = self.shape.ints if self.shape and self.shape.is_constant else ()


class Squeeze(View, code=43, table=30):
    """Drops the axes in `squeeze_dims`; without any, all that have length 1."""

    squeeze_dims = Attribute[tuple[int, ...]]((), 0)


class ExpandDims(View, code=70, table=52):
    """Inserts an axis of length 1 at `axis`."""

    axis = operand()


class Transpose(MovesData, code=39, table=26):
    """Axis i of the result is axis perm[i] of the input."""

    perm = operand()

    def kept_axes(self) -> dict[int, int]:
        return {source % self.input.rank: place for place, source in enumerate(self.perm.ints)}


class Slice(MovesData, _KeepsEqualAxes, code=65, table=48):
    """input[begin : begin + size] on each axis. A size of -1 reaches the end."""

    begin = operand()
    size = operand()


class StridedSlice(MovesData, code=45, table=32):
    """input[begin : end : strides] on each axis, as in numpy.

    Bit i of a mask is about entry i: it leaves out its begin or its end, or makes it `...`, a new
    axis, or a plain index. With `offset`, `end` counts from `begin`.
    """

    begin = operand()
    end = operand()
    strides = operand()
    begin_mask = Attribute(0, 0)
    end_mask = Attribute(0, 1)
    ellipsis_mask = Attribute(0, 2)
    new_axis_mask = Attribute(0, 3)
    shrink_axis_mask = Attribute(0, 4)
    offset = Attribute(False, 5)


class Split(MovesData, code=49, table=35):
    """Cuts the input into `num_splits` equal parts along `axis`."""

    axis = operand(0)
    input = operand(1)
    num_splits = Attribute(1, 0)

    @property
    def result_count(self) -> int:
        return self.num_splits


class SplitV(MovesData, code=102, table=79):
    """Cuts the input along `axis` into parts of `sizes`, in which one -1 takes what is left."""

    sizes = operand()
    axis = operand()
    num_splits = Attribute(1, 0)

    @property
    def result_count(self) -> int:
        return self.num_splits


class Unpack(MovesData, code=88, table=64):
    """Gives the `num` entries of the input along `axis`, each without that axis."""

    num = Attribute(1, 0)
    axis = Attribute(0, 1)

    @property
    def result_count(self) -> int:
        return self.num


class Gather(MovesData, code=36, table=23):
    """take(input, indices, axis), for each position on the first `batch_dims` axes of both."""

    indices = operand()
    axis = Attribute(0, 0)
    batch_dims = Attribute(0, 1)

    def kept_axes(self) -> dict[int, int]:
        before, after = self.input.rank, self.result.rank
        return {axis: axis + after - before for axis in range(self.axis % before + 1, before)}


class GatherNd(MovesData, code=107, table=83):
    """result[i] = input[*indices[i]]: the last axis of `indices` holds coordinates."""

    indices = operand()


class Tile(MovesData, _KeepsEqualAxes, code=69, table=51):
    """Repeats the whole input `multiples` times along each axis."""

    multiples = operand()


class BroadcastTo(MovesData, code=130, table=104):
    """Repeats the axes of length 1, and adds leading ones, to reach `shape`."""

    shape = operand()


class ReverseV2(MovesData, code=105, table=81):
    """Reverses the order along the axes in `axis`."""

    axis = operand()


class ReverseSequence(MovesData, code=112, table=87):
    """For entry i of `batch_dim`, reverses the first seq_lengths[i] entries of `seq_dim`."""

    seq_lengths = operand()
    seq_dim = Attribute(0, 0)
    batch_dim = Attribute(0, 1)


class Pad(PadsWithZeros, _KeepsEqualAxes, code=34, table=22):
    """Adds paddings[axis] = (before, after) zeros on each axis."""

    paddings = operand()


class PadV2(Node, code=60, table=43):
    """A `Pad` with `constant_values`, a scalar, in place of zero."""

    input = operand()
    paddings = operand()
    constant_values = optional_operand()


class MirrorPad(MovesData, _KeepsEqualAxes, code=100, table=77):
    """A `Pad` with the input's mirror image: abc gives cb|abc|ba, or if SYMMETRIC ba|abc|cb."""

    paddings = operand()
    mode = Attribute(MirrorPadMode.REFLECT, 0)


class DepthToSpace(MovesData, code=5, table=94):
    """result[n, y * b + i, x * b + j, c] = input[n, y, x, (i * b + j) * C + c], with b = block_size"""

    block_size = Attribute(1, 0)


class SpaceToDepth(MovesData, code=26, table=19):
    """result[n, y, x, (i * b + j) * C + c] = input[n, y * b + i, x * b + j, c], with b = block_size"""

    block_size = Attribute(1, 0)


class BatchToSpaceND(MovesData, code=37, table=24):
    """The inverse of `SpaceToBatchND`: interleaves batches into space, and then cuts `crops` off."""

    block_shape = operand()
    crops = operand()


class SpaceToBatchND(PadsWithZeros, code=38, table=25):
    """result[(i * w + j) * N + n, y, x] = padded[n, y * h + i, x * w + j], with block_shape = (h, w)"""

    block_shape = operand()
    paddings = operand()


class Densify(MovesData, code=124, table=99):
    """The dense form of a sparse constant."""


class Concatenation(Join, Activated, code=2, table=10):
    """Joins the inputs along their `axis`."""

    axis = Attribute(0, 0)
    activation = Attribute(Activation.NONE, 1)


class Pack(Join, code=83, table=59):
    """Stacks the inputs along a new `axis`."""

    values_count = Attribute(0, 0)
    axis = Attribute(0, 1)

    def complete(self) -> None:
        self.values_count = len(self.inputs)


class Select(Node, code=64, table=47):
    """x if condition else y

    A rank-1 condition picks whole rows; `SelectV2` broadcasts instead.
    """

    condition = operand()
    x = operand()
    y = operand()


class DynamicUpdateSlice(Node, code=151, table=117):
    """The input with `update` written at `start_indices`, which are clamped so that it fits."""

    input = operand()
    update = operand()
    start_indices = operand()


class ScatterNd(Node, code=122, table=97):
    """Zeros of `shape`, with result[*indices[i]] += updates[i]."""

    indices = operand()
    updates = operand()
    shape = operand()


class SparseToDense(Node, code=68, table=50):
    """`default_value` in `output_shape`, with result[*indices[i]] = sparse_values[i]."""

    indices = operand()
    output_shape = operand()
    sparse_values = operand()
    default_value = operand()
    validate_indices = Attribute(False, 0)


class MatrixDiag(Node, code=113, table=88):
    """result[..., i, i] = diagonal[..., i], and zero elsewhere."""

    diagonal = operand()


class MatrixSetDiag(Node, code=115, table=90):
    """The input, with result[..., i, i] = diagonal[..., i]."""

    input = operand()
    diagonal = operand()


class Bitcast(Node, code=159, table=124):
    """The same bytes as the result's type. Where the widths differ, a last axis comes or goes."""

    input = operand()


class Mean(_ScalableReduction, code=40):
    """mean(input, axis)"""

    commutes_with_negation = commutes_with_shift = True


class Sum(_ScalableReduction, code=74):
    """sum(input, axis)"""

    commutes_with_negation = True


class ReduceProd(Reduction, code=81):
    """product(input, axis)"""


class ReduceMax(_ScalableReduction, code=82):
    """max(input, axis)"""

    commutes_with_shift = True


class ReduceMin(_ScalableReduction, code=89):
    """min(input, axis)"""

    commutes_with_shift = True


class ReduceAny(Reduction, code=91):
    """any(input, axis)"""


class ReduceAll(Reduction, code=140):
    """all(input, axis)"""


class ArgExtreme(Node):
    """Gives an index along `axis`, which the result lacks."""

    input = operand()
    axis = operand()
    output_type = Attribute(DType.INT32, 0)


class ArgMax(ArgExtreme, code=56, table=40):
    """The index of the first greatest element along `axis`."""


class ArgMin(ArgExtreme, code=79, table=57):
    """The index of the first least element along `axis`."""


class Cumsum(Node, code=128, table=102):
    """result[i] = sum(input[: i + 1]) along `axis`; without input[i] if `exclusive`.

    With `reverse`, the sums run from the end.
    """

    input = operand()
    axis = operand()
    exclusive = Attribute(False, 0)
    reverse = Attribute(False, 1)


class SegmentSum(Node, code=125, table=100):
    """result[k] = sum(input[i] where segment_ids[i] == k), for sorted ids."""

    input = operand()
    segment_ids = operand()


class UnsortedSegment(Node):
    """Combines the entries of each id into `num_segments` results. A negative id drops its entry."""

    input = operand()
    segment_ids = operand()
    num_segments = operand()


class UnsortedSegmentProd(UnsortedSegment, code=153, table=118):
    """result[k] = product(input[i] where segment_ids[i] == k)"""


class UnsortedSegmentMax(UnsortedSegment, code=154, table=119):
    """result[k] = max(input[i] where segment_ids[i] == k)"""


class UnsortedSegmentMin(UnsortedSegment, code=157, table=120):
    """result[k] = min(input[i] where segment_ids[i] == k)"""


class UnsortedSegmentSum(UnsortedSegment, code=155, table=121):
    """result[k] = sum(input[i] where segment_ids[i] == k)"""


class TopKV2(Node, code=48, table=34):
    """Gives the `k` greatest elements along the last axis, in falling order, and their indices."""

    input = operand()
    k = operand()

    @property
    def result_count(self) -> int:
        return 2


class Unique(Node, code=103, table=80):
    """Gives the distinct values, and each element's index among them."""

    input = operand()
    idx_out_type = Attribute(DType.INT32, 0, absent=DType.INT32)

    @property
    def result_count(self) -> int:
        return 2


class Where(Node, code=109, table=85):
    """The coordinates of the true elements, a row for each."""

    condition = operand()


class Shape(Node, code=77, table=55):
    """The input's dimensions, as a vector."""

    input = operand()
    out_type = Attribute(DType.INT32, 0)


class Rank(Node, code=110, table=86):
    """The number of the input's dimensions."""

    input = operand()


class BroadcastArgs(Node, code=145):
    """The shape to which the shapes `x` and `y` broadcast."""

    x = operand()
    y = operand()


class Fill(Node, code=94, table=68):
    """A tensor of the shape `dims`, with the scalar `value` everywhere."""

    dims = operand()
    value = operand()


class Range(Node, code=96, table=73):
    """start, start + delta, ..., up to but without `limit`."""

    start = operand()
    limit = operand()
    delta = operand()


class OneHot(Node, code=85, table=61):
    """on_value if indices[...] == k else off_value, for k < depth along a new `axis`."""

    indices = operand()
    depth = operand()
    on_value = operand()
    off_value = operand()
    axis = Attribute(-1, 0)
