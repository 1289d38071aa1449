"""TensorFlow operators that a converter left as custom ones become builtin ones."""

from __future__ import annotations

from collections.abc import Sequence

from circle_core import Builder, DType, Pass, Rewrite, Value, ops, require
from circle_core.patterns import Custom, Pattern, constant, var

from .canonical import narrowed

x, y = var("x"), var("y")


def custom(code: str, *operands: Pattern, results: int | None = 1) -> Pattern:
    """A custom operator with just these operands. Nothing else has checked their number."""
    return Custom(*operands, custom_code=code).where(
        lambda node: len(node.operands) == len(operands) and results in (None, len(node.results))
    )


class ResolveFormerCustomOp(Rewrite):
    """The custom BroadcastTo(x, shape)  =  broadcast_to(x, shape)"""

    name = "resolve_former_customop"
    quantized = True
    pattern = custom("BroadcastTo", x, var("shape"))

    def replace(self, build: Builder, x: Value, shape: Value) -> Value:
        require(shape.dtype in (DType.INT32, DType.INT64), "the shape is neither int32 nor int64")
        return build.broadcast_to(x, shape)


class ResolveCustomOpAdd(Rewrite):
    """AddV2(x, y)  =  x + y"""

    name = "resolve_customop_add"
    requires = ("resolve_former_customop", "remove_explicit_broadcast")
    quantized = True
    pattern = custom("AddV2", x, y)

    def replace(self, build: Builder, x: Value, y: Value) -> Value:
        is_addable = x.dtype is DType.FLOAT32 or x.dtype.is_integer
        require(is_addable and x.dtype is y.dtype, f"Add doesn't take {x.dtype} and {y.dtype}")
        return build.add(x, y)


class ResolveCustomOpBatchMatMul(Rewrite):
    """BatchMatMulV2(x, y)  =  batch_matmul(x, y)"""

    name = "resolve_customop_batchmatmul"
    quantized = True
    pattern = custom("BatchMatMulV2", x, y)

    def replace(self, build: Builder, root: ops.Custom, x: Value, y: Value) -> Value:
        options = root.parsed_options()
        adj_x, adj_y = bool(options.get("adj_x")), bool(options.get("adj_y"))
        return build.batch_matmul(x, y, adj_x=adj_x, adj_y=adj_y)


class ResolveCustomOpMatMul(Rewrite):
    """MatMul(x, y)  =  fully_connected(x, transpose(y))"""

    name = "resolve_customop_matmul"
    quantized = True
    pattern = custom("MatMul", x, y)

    def replace(self, build: Builder, root: ops.Custom, x: Value, y: Value) -> Value:
        require(x.rank >= 2 and y.rank == 2, "the operands are not matrices")
        for value in (x, y):
            is_per_tensor = value.is_quantized and value.qparam and value.qparam.is_per_tensor
            require(value.dtype is DType.FLOAT32 or is_per_tensor, f"it multiplies {value.dtype}")
        options = root.parsed_options()
        if options.get("transpose_a"):
            x = _transposed(build, x)
        if not options.get("transpose_b"):
            y = _transposed(build, y)
        return build.fully_connected(x, y, None, keep_num_dims=x.rank > 2)


def _transposed(build: Builder, matrices: Value) -> Value:
    *batch, rows, columns = range(matrices.rank)
    perm = [*batch, columns, rows]
    if not matrices.is_constant:
        return build.transpose(matrices, perm)
    shape = tuple(matrices.static_shape[axis] for axis in perm)
    return matrices.derive(lambda data: data.transpose(perm), shape=shape, qparam=matrices.qparam)


class ResolveCustomOpSplitV(Rewrite):
    """The custom SplitV(x, sizes, axis)  =  split_v(x, sizes, axis)"""

    name = "resolve_customop_splitv"
    quantized = True
    pattern = custom("SplitV", x, constant("sizes"), constant("axis"), results=None)

    def replace(
        self, build: Builder, root: ops.Custom, x: Value, sizes: Value, axis: Value
    ) -> Sequence[Value]:
        count = len(root.results)
        require(sizes.shape == (count,), "there is not one size for each result")
        return build.node(ops.SplitV, x, narrowed(sizes), narrowed(axis), num_splits=count).results


class ResolveCustomOpMaxPoolWithArgmax(Rewrite):
    """MaxPoolWithArgmax(x)  =  max_pool(x), and the flat index of each window's first maximum"""

    name = "resolve_customop_max_pool_with_argmax"
    pattern = custom("MaxPoolWithArgmax", x, results=2)

    def replace(self, build: Builder, root: ops.Custom, x: Value) -> Sequence[Value]:
        from .argmax_pool import max_pool_with_argmax

        return max_pool_with_argmax(build, x, root.parsed_options(), root.results[1].dtype)


PASSES: list[type[Pass]] = [
    ResolveFormerCustomOp,
    ResolveCustomOpAdd,
    ResolveCustomOpBatchMatMul,
    ResolveCustomOpMatMul,
    ResolveCustomOpSplitV,
    ResolveCustomOpMaxPoolWithArgmax,
]
