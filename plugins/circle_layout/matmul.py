"""BatchMatMul takes over the transposes and the broadcasts around it."""

from __future__ import annotations

from circle_core import Builder, Node, Pass, Rewrite, Value, ops, require
from circle_core.patterns import BatchMatMul, BroadcastTo, Reshape, Transpose, constant, var

from .index_map import Perm, ViewStep, transposing, without_ones
from .moves import with_rank
from .regrouping import Regrouping
from .views import Cost, is_copy, known_step, route, viewed


def _swap_last_two(rank: int) -> Perm:
    return (*range(rank - 2), rank - 1, rank - 2)


def _moves_last_axis(view: ops.Transpose) -> bool:
    return view.perm.ints[-1:] not in ((-1,), (view.input.rank - 1,))


class FuseTransposeWithBatchMatMul(Rewrite):
    """batch_matmul(x, yᵀ)  =  batch_matmul(x, y, adj_y), and likewise for x"""

    name = "fuse_transpose_with_batch_matmul"
    quantized = True
    turned = Transpose(var(), constant()).shared().where(_moves_last_axis)
    view = turned.named("view") | Reshape(turned).shared().named("view")
    pattern = BatchMatMul(var(), view) | BatchMatMul(view, var())

    def replace(self, build: Builder, root: ops.BatchMatMul, view: Node) -> Value:
        operand = view.result
        require(root.x is not root.y, "both operands are the same")
        swap = transposing(operand.shape, _swap_last_two(operand.rank))
        way = route(operand, (swap,), (root,))
        is_bypass = way.source is not operand and not way.steps
        require(is_bypass or way.cost.is_saving, "the views do more than swap the last two axes")
        if operand is root.y:
            return build.like(root, y=way.follow(build), adj_y=not root.adj_y)
        return build.like(root, x=way.follow(build), adj_x=not root.adj_x)


class FuseBatchMatMulWithTranspose(Rewrite):
    """batch_matmul(x, y)ᵀ  =  batch_matmul(y, x, adj_x, adj_y)"""

    name = "fuse_batch_matmul_with_transpose"
    pattern = Transpose(BatchMatMul(var("x"), var("y")).named("product"), constant()).where(
        _moves_last_axis
    )

    def replace(
        self, build: Builder, root: Node, product: ops.BatchMatMul, x: Value, y: Value
    ) -> Value:
        require(known_step(root).perm == _swap_last_two(root.result.rank), "other axes move too")
        require(not y.is_stored, "runtimes prepare only weights on the right in advance")
        return build.like(product, y, x, adj_x=not product.adj_y, adj_y=not product.adj_x)


class FuseBroadcastWithBatchMatMul(Rewrite):
    """batch_matmul(x, broadcast_to(z))  =  batch_matmul(x, z), for a broadcast of batch axes

    Grouped-query attention merges the repeated axis with its neighbour. That Reshape moves to the
    other operand and to the result.
    """

    name = "fuse_broadcast_with_batch_matmul"
    quantized = True
    broadcast = BroadcastTo(var("z"), constant()).named("broadcast")
    repeated = Reshape(broadcast).named("merge") | broadcast
    pattern = BatchMatMul(var(), repeated) | BatchMatMul(repeated, var())

    def replace(
        self, build: Builder, root: ops.BatchMatMul, z: Value, broadcast: Node, merge: Node | None
    ) -> Value:
        operand, wide = (merge or broadcast).result, broadcast.result
        require(root.x is not root.y, "both operands are the same")
        require(is_copy(wide, z) and is_copy(operand, z), "the quantization changes")
        require(operand.shape[-2:] == wide.shape[-2:] == z.shape[-2:], "the matrices change")
        if not merge:
            return build.like(root, *(z if each is wide else each for each in root.operands))

        batch = root.result.static_shape[:-2]
        require(with_rank(operand.shape, root.result.rank)[:-2] == batch, "it is broadcast again")
        move = Regrouping(batch, without_ones(wide.shape[:-2])).move(root)
        own_batch = zip(with_rank(z.shape, wide.rank), wide.shape[:-2], strict=False)
        narrow = (*(dim for dim, size in own_batch if size != 1), *z.shape[-2:])
        ways = {value: route(value, steps, (root,)) for value, steps in move.operands.items()}
        ways[operand] = route(z, (ViewStep(narrow),), (broadcast,))
        # The result's Reshape takes the place of `merge`, which leaves the BroadcastTo's to fill.
        added = Cost.total(way.cost for way in ways.values())
        pays = added.operators <= 1 and added.shuffled <= 0
        require(pays or self.requested, "it would take more operators")
        product = move.make(build, {value: way.follow(build) for value, way in ways.items()})
        return viewed(build, product.result, move.way_back(root.result))


PASSES: list[type[Pass]] = [
    FuseTransposeWithBatchMatMul,
    FuseBatchMatMulWithTranspose,
    FuseBroadcastWithBatchMatMul,
]
