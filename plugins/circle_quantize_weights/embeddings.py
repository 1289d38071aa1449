"""Embedding tables, which in a small language model are a large share of the weights."""

from __future__ import annotations

from circle_core import Builder, Context, DType, Graph, TensorType, Value, ops
from circle_quantization.api import Recipe, Scheme, Stage

from .filters import Filters

_LEAST_SIZE = 1024
"""A smaller table saves less than its scales and the new operators cost."""


class QuantizeEmbeddings(Stage):
    """gather(table, ids)  ≈  embedding_lookup(integer table, ids), in weights-only schemes

    A Gather cannot give floats from integers, and has no use for a scale per row.
    """

    name = "quantize_embeddings"
    weights_only = True

    @classmethod
    def wanted(cls, context: Context) -> bool:
        scheme = Recipe.of(context).requested
        return super().wanted(context) and bool(scheme and not scheme.activations)

    def run(self, graph: Graph) -> bool:
        changed = False
        for node in graph:
            if isinstance(node, ops.Gather) and _is_embedding(node):
                scheme = self.recipe.selection.for_node(node)
                if scheme and not scheme.activations and scheme.dtype.bits <= 8:
                    with self.transaction(node) as edit:
                        edit.replace(node.result, self.looked_up(edit.build, node, scheme))
                    changed |= bool(edit)
        return changed

    def looked_up(self, build: Builder, gather: ops.Gather, scheme: Scheme) -> Value:
        _, table = self.context.state(Filters).quantize(gather.input, 0, scheme)
        ids = gather.indices
        if ids.dtype is not DType.INT32:
            ids = build.cast(ids, dtype=DType.INT32)
        if ids.rank != 1:
            ids = build.reshape(ids, [-1])
        rows_type = TensorType(DType.FLOAT32, (ids.shape[0], table.shape[1]))
        rows = build.embedding_lookup(ids, table, types=[rows_type])
        if gather.indices.rank != 1:
            rows = build.reshape(rows, [-1 if dim is None else dim for dim in gather.result.shape])
        return rows


def _is_embedding(node: ops.Gather) -> bool:
    table: Value = node.input
    return (
        table.is_constant
        and table.dtype is DType.FLOAT32
        and table.rank == 2
        and table.size >= _LEAST_SIZE
        and (node.axis % 2, node.batch_dims) == (0, 0)
        and node.result.has_rank
        and node.result.shape.count(None) <= 1
        and not node.is_opaque
    )
