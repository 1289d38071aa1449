"""Embedding tables, which in a small language model are a large share of the weights."""

from __future__ import annotations

import numpy as np

from circle_core import Array, Builder, DType, Graph, Node, QParam, TensorType, Value, ops
from circle_quantization.api import Recipe, Scheme, Stage

from .filters import Filters

_LEAST_SIZE = 1024
"""A smaller table saves less than its scales and the new operators cost."""
_SAMPLED_ROWS = 64
"""Enough to tell a mask from weights."""
_MASKING = 1e4
"""The least of the numbers by which exporters mask attention."""


class QuantizeEmbeddings(Stage):
    """gather(table, ids)  ≈  embedding_lookup(integer table, ids), wherever the rows stay float

    A Gather cannot give floats from integers, and has no use for a scale per row.
    """

    name = "quantize_embeddings"
    after = ("choose_weight_widths",)
    needs = ("integer activations",)
    weights_only = True

    def run(self, graph: Graph) -> bool:
        changed = False
        for node in graph:
            if (table := table_of(node)) and (scheme := self.scheme_for(node)):
                with self.transaction(node) as edit:
                    integers = self.context.state(Filters).quantize(table, 0, scheme)
                    if isinstance(node, ops.Gather):
                        edit.replace(node.result, self.looked_up(edit.build, node, integers))
                        for new in edit.build.created:
                            self.recipe.assign(new, None)
                    else:
                        edit.update(node, {"input": integers})
                changed |= bool(edit)
        return changed

    def scheme_for(self, lookup: Node) -> Scheme | None:
        asked = self.recipe.selection.for_node(lookup)
        if asked is None or asked.weights.dtype.bits > 8:
            return None
        given = self.recipe.scheme_of(lookup)
        if not asked.activations:
            return None if self.recipe.is_left_alone(lookup) else given or asked
        # With the model's own formulas for weights, a head that is tied to the table still shares it.
        is_meant = given is not None or isinstance(lookup, ops.EmbeddingLookup)
        return asked if is_meant and _has_row_scales(asked) else None

    def looked_up(self, build: Builder, gather: ops.Gather, table: Value) -> Value:
        ids = gather.indices
        if ids.dtype is not DType.INT32:
            ids = build.cast(ids, dtype=DType.INT32)
        if ids.rank != 1:
            ids = build.reshape(ids, [-1])
        rows_type = TensorType(DType.FLOAT32, (ids.shape[0], table.shape[1]))
        rows = build.embedding_lookup(ids, table, types=[rows_type])
        if gather.indices.rank != 1:
            rows = build.reshape(rows, gather.result.shape_signature)
        return rows


def keep_rows_float(recipe: Recipe, lookup: Node) -> None:
    """Among integer activations, has a lookup give floats from an integer table, where that runs.

    Each row then has a scale of its own, which the table of an integer lookup cannot have.
    """
    table, scheme = table_of(lookup), recipe.scheme_of(lookup)
    if table and scheme and _has_row_scales(scheme) and not recipe.selection.has_setting(lookup):
        rows = table.static_shape[0]
        qparam = QParam(np.ones(rows), np.zeros(rows))
        if recipe.context.target.supports(stand_in_lookup(table, DType.INT8, qparam)):
            recipe.assign(lookup, recipe.selection.compatible("w8"))


def stand_in_lookup(table: Value, dtype: DType, qparam: QParam) -> ops.EmbeddingLookup:
    """One that gives floats from such a table, to ask the target about."""
    integers = table.derive(np.zeros_like, dtype=dtype, qparam=qparam)
    row = Value(DType.FLOAT32, (1, table.shape[1]))
    return ops.EmbeddingLookup([Value(DType.INT32, (1,)), integers], [row])


def _has_row_scales(scheme: Scheme) -> bool:
    return scheme.weights.dtype is DType.INT8 and scheme.weights.symmetric and scheme.per_channel


def table_of(node: Node) -> Value | None:
    """The float table, if the node looks up rows of one that is worth quantizing."""
    if not isinstance(node, ops.Gather | ops.EmbeddingLookup) or node.is_opaque:
        return None
    table: Value = node.input
    takes_rows = not node.options.get("axis", 0) % 2 and not node.options.get("batch_dims")
    is_embedding = (
        takes_rows
        and table.is_constant
        and table.dtype is node.result.dtype is DType.FLOAT32
        and table.rank == 2
        and table.size >= _LEAST_SIZE
        and node.result.has_rank
        and node.result.shape.count(None) <= 1
    )
    return table if is_embedding and table.scan(_holds_weights) else None


def _holds_weights(table: Array) -> bool:
    """A causal mask is looked up by position too."""
    return bool(np.abs(table[:: len(table) // _SAMPLED_ROWS + 1]).max() < _MASKING)
