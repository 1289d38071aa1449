"""Operators that reshape, cut, join, index, reduce and create tensors."""

from .._ir.node import Attribute, Node, operand, optional_operand
from .._ir.types import DType
from ._enums import Activation, MirrorPadMode
from ._interfaces import _KeepsEqualAxes
from ._traits import Activated, Join, MovesData, PadsWithZeros, Reduction, View, _ScalableReduction


class Reshape(View, code=22, table=17):
    """The operand `shape` wins over the option `new_shape`."""

    shape = optional_operand()
    new_shape = Attribute[tuple[int, ...]]((), 0)

    def complete(self) -> None:
        self.new_shape = self.shape.ints if self.shape and self.shape.is_constant else ()


class Squeeze(View, code=43, table=30):
    squeeze_dims = Attribute[tuple[int, ...]]((), 0)


class ExpandDims(View, code=70, table=52):
    axis = operand()


class Transpose(MovesData, code=39, table=26):
    perm = operand()

    def kept_axes(self) -> dict[int, int]:
        return {source % self.input.rank: place for place, source in enumerate(self.perm.ints)}


class Slice(MovesData, _KeepsEqualAxes, code=65, table=48):
    begin = operand()
    size = operand()


class StridedSlice(MovesData, code=45, table=32):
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
    axis = operand(0)
    input = operand(1)
    num_splits = Attribute(1, 0)

    @property
    def result_count(self) -> int:
        return self.num_splits


class SplitV(MovesData, code=102, table=79):
    sizes = operand()
    axis = operand()
    num_splits = Attribute(1, 0)

    @property
    def result_count(self) -> int:
        return self.num_splits


class Unpack(MovesData, code=88, table=64):
    num = Attribute(1, 0)
    axis = Attribute(0, 1)

    @property
    def result_count(self) -> int:
        return self.num


class Gather(MovesData, code=36, table=23):
    indices = operand()
    axis = Attribute(0, 0)
    batch_dims = Attribute(0, 1)

    def kept_axes(self) -> dict[int, int]:
        before, after = self.input.rank, self.result.rank
        return {axis: axis + after - before for axis in range(self.axis % before + 1, before)}


class GatherNd(MovesData, code=107, table=83):
    indices = operand()


class Tile(MovesData, _KeepsEqualAxes, code=69, table=51):
    multiples = operand()


class BroadcastTo(MovesData, code=130, table=104):
    shape = operand()


class ReverseV2(MovesData, code=105, table=81):
    axis = operand()


class ReverseSequence(MovesData, code=112, table=87):
    seq_lengths = operand()
    seq_dim = Attribute(0, 0)
    batch_dim = Attribute(0, 1)


class Pad(PadsWithZeros, _KeepsEqualAxes, code=34, table=22):
    paddings = operand()


class PadV2(Node, code=60, table=43):
    input = operand()
    paddings = operand()
    constant_values = optional_operand()


class MirrorPad(MovesData, _KeepsEqualAxes, code=100, table=77):
    paddings = operand()
    mode = Attribute(MirrorPadMode.REFLECT, 0)


class DepthToSpace(MovesData, code=5, table=94):
    block_size = Attribute(1, 0)


class SpaceToDepth(MovesData, code=26, table=19):
    block_size = Attribute(1, 0)


class BatchToSpaceND(MovesData, code=37, table=24):
    block_shape = operand()
    crops = operand()


class SpaceToBatchND(PadsWithZeros, code=38, table=25):
    block_shape = operand()
    paddings = operand()


class Densify(MovesData, code=124, table=99): ...


class Concatenation(Join, Activated, code=2, table=10):
    axis = Attribute(0, 0)
    activation = Attribute(Activation.NONE, 1)


class Pack(Join, code=83, table=59):
    values_count = Attribute(0, 0)
    axis = Attribute(0, 1)

    def complete(self) -> None:
        self.values_count = len(self.inputs)


class Select(Node, code=64, table=47):
    """A rank-1 condition picks whole rows; `SelectV2` broadcasts instead."""

    condition = operand()
    x = operand()
    y = operand()


class DynamicUpdateSlice(Node, code=151, table=117):
    input = operand()
    update = operand()
    start_indices = operand()


class ScatterNd(Node, code=122, table=97):
    indices = operand()
    updates = operand()
    shape = operand()


class SparseToDense(Node, code=68, table=50):
    indices = operand()
    output_shape = operand()
    sparse_values = operand()
    default_value = operand()
    validate_indices = Attribute(False, 0)


class MatrixDiag(Node, code=113, table=88):
    diagonal = operand()


class MatrixSetDiag(Node, code=115, table=90):
    input = operand()
    diagonal = operand()


class Bitcast(Node, code=159, table=124):
    input = operand()


class Mean(_ScalableReduction, code=40):
    commutes_with_negation = commutes_with_shift = True


class Sum(_ScalableReduction, code=74):
    commutes_with_negation = True


class ReduceProd(Reduction, code=81): ...


class ReduceMax(_ScalableReduction, code=82):
    commutes_with_shift = True


class ReduceMin(_ScalableReduction, code=89):
    commutes_with_shift = True


class ReduceAny(Reduction, code=91): ...


class ReduceAll(Reduction, code=140): ...


class ArgExtreme(Node):
    input = operand()
    axis = operand()
    output_type = Attribute(DType.INT32, 0)


class ArgMax(ArgExtreme, code=56, table=40): ...


class ArgMin(ArgExtreme, code=79, table=57): ...


class Cumsum(Node, code=128, table=102):
    input = operand()
    axis = operand()
    exclusive = Attribute(False, 0)
    reverse = Attribute(False, 1)


class SegmentSum(Node, code=125, table=100):
    input = operand()
    segment_ids = operand()


class UnsortedSegment(Node):
    input = operand()
    segment_ids = operand()
    num_segments = operand()


class UnsortedSegmentProd(UnsortedSegment, code=153, table=118): ...


class UnsortedSegmentMax(UnsortedSegment, code=154, table=119): ...


class UnsortedSegmentMin(UnsortedSegment, code=157, table=120): ...


class UnsortedSegmentSum(UnsortedSegment, code=155, table=121): ...


class TopKV2(Node, code=48, table=34):
    """Gives the values and their indices."""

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
    condition = operand()


class Shape(Node, code=77, table=55):
    input = operand()
    out_type = Attribute(DType.INT32, 0)


class Rank(Node, code=110, table=86):
    input = operand()


class BroadcastArgs(Node, code=145):
    x = operand()
    y = operand()


class Fill(Node, code=94, table=68):
    dims = operand()
    value = operand()


class Range(Node, code=96, table=73):
    start = operand()
    limit = operand()
    delta = operand()


class OneHot(Node, code=85, table=61):
    indices = operand()
    depth = operand()
    on_value = operand()
    off_value = operand()
    axis = Attribute(-1, 0)
