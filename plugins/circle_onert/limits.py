"""The nodes that onert refuses, and those that it takes and computes wrongly."""

from __future__ import annotations

from circle_core import DType, Node, ops


def one_row_tables(node: ops.RoPE) -> str | None:
    is_one_row = all(set(table.shape[:-1]) <= {1} for table in (node.sin, node.cos))
    return None if is_one_row else "it reads only the first row of each table"


def rows_last(node: ops.FullyConnected) -> str | None:
    is_row = node.input.shape[-1:] == node.filter.shape[-1:]
    return None if is_row else "ONE's tools infer a wrong shape unless the last axis is a row"


def several_axes(node: ops.FullyConnected) -> str | None:
    return None if node.input.rank > 1 else "an input of one axis"


def matrix_result(node: ops.FullyConnected) -> str | None:
    return None if node.result.rank == 2 else "it ignores keep_num_dims"


def one_group(node: ops.Conv2D) -> str | None:
    return None if node.input.shape[-1:] == node.filter.shape[-1:] else "it ignores groups"


def one_window(node: ops.Conv2D) -> str | None:
    """A filter as large as the image is one product to it, unless there is padding in front."""
    plane = node.filter.shape[1:3]
    is_mistaken = plane == node.input.shape[1:3] and set(plane) <= {1, 2}
    is_wrong = is_mistaken and node.result.shape[1:3] != (1, 1)
    return "it overlooks the padding behind so small an image" if is_wrong else None


def one_image(node: ops.Linear) -> str | None:
    """It overruns the buffer into which it quantizes a larger batch."""
    return None if node.input.shape[:1] == (1,) else "a batch other than 1"


def computed_first(node: ops.BatchMatMul) -> str | None:
    return "a constant first operand" if node.x.is_stored else None


def usual_axes_of_an_image(node: ops.Reduction) -> str | None:
    """Of four axes it drops only the height and width together, or the channels."""
    is_at_risk = node.input.rank == 4 and node.result.rank in (2, 3) and node.axis.is_constant
    return (
        "these axes without keep_dims" if is_at_risk and node.axes not in [(1, 2), (3,)] else None
    )


def rank_of_a_sequence(node: ops.RmsNorm) -> str | None:
    return None if node.input.rank in (3, 4) else "a rank other than 3 or 4"


def rank_of_an_image(node: ops.MovesData | ops.RoPE) -> str | None:
    return None if node.input.rank == 4 else "a rank other than 4"


def plain_bounds(node: ops.StridedSlice) -> str | None:
    is_plain = not (node.ellipsis_mask or node.new_axis_mask or node.offset)
    is_complete = node.begin.shape == (node.input.rank,)
    return None if is_plain and is_complete else "it expects a begin and an end for each axis"


def changes_type(node: ops.Quantize) -> str | None:
    source, result = node.input.dtype, node.result.dtype
    is_known = result in (DType.INT8, DType.UINT8) and result is not source
    return None if is_known else f"no conversion from {source} to {result}"


def plain_numbers(node: ops.Cast) -> str | None:
    return "it ignores scales" if any(value.is_quantized for value in node.values) else None


def to_uint8(node: ops.Quantize) -> str | None:
    return None if node.result.dtype is DType.UINT8 else "it gets int8 wrong from float"


def unit_grid(node: ops.L2Normalization) -> str | None:
    qparam = node.result.qparam
    is_unit = qparam and (qparam.scale, qparam.zero_point) == ((1 / 128,), (128,))
    return None if is_unit else "it ignores the result's scale"


def four_axes(node: Node) -> str | None:
    return "it ignores all axes but four" if node.result.rank > 4 else None


def no_broadcast(node: ops.Select) -> str | None:
    return None if node.condition.shape == node.result.shape else "a condition for whole rows"
