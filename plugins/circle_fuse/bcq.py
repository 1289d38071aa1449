"""Binary-coded quantization: float weights give way to codes that the model carries as outputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from circle_core import (
    Builder,
    Declined,
    DType,
    Module,
    Pass,
    TensorType,
    Value,
    ops,
    require,
)

FIRST_MARK, LAST_MARK = -1999999973, 1999999973
"""The ends of the output by which ONE's tools announce codes."""
BUNDLE_TYPES = [DType.BOOL, DType.FLOAT32, *[DType.INT32] * 4, DType.FLOAT32]
SWAP = [1, 0]


class Bundle(NamedTuple):
    """The codes of one matrix.

    Attributes:
        is_transposed: Whether the layers read the transpose of `original`.
        clusters: A row of bits and size for each cluster.
    """

    is_transposed: bool
    alpha: Value
    code: Value
    clusters: Value
    original: Value

    def encodes(self, weights: Value) -> bool:
        if not (weights.is_constant and weights.dtype is DType.FLOAT32 and weights.rank == 2):
            return False
        matrix = weights.data.T if self.is_transposed else weights.data
        shape = self.original.static_shape
        readings = [shape]
        if self.is_transposed and len(shape) == 3:
            readings = [(shape[0], shape[1] * shape[2]), (shape[0] * shape[1], shape[2])]
        return matrix.shape in readings and np.array_equal(
            matrix, self.original.data.reshape(matrix.shape)
        )


def fuse_bcq(module: Module, owner: Pass) -> bool:
    outputs = module.main.outputs
    header = outputs[0] if outputs else None
    if not (header and header.is_constant and header.dtype is DType.INT32 and header.size >= 4):
        return False
    first, version, count, bundle_size = header.ints[:4]
    if (first, header.ints[-1]) != (FIRST_MARK, LAST_MARK) or not 0 <= count < len(outputs):
        return False
    bundles = _bundles(outputs[count + 1 :], bundle_size) if version == 1 else []
    for graph in module.graphs:
        for node in graph:
            if isinstance(node, ops.FullyConnected | ops.Gather):
                with owner.transaction(node) as edit:
                    edit.replace(node.result, _coded(edit.build, node, bundles))
    _keep_outputs(module, range(1, count + 1))
    return True


def _bundles(outputs: Sequence[Value], size: int) -> list[Bundle]:
    """The complete bundles; none at all if a part has the wrong type."""
    bundles = []
    for start in range(0, len(outputs), size) if size >= len(BUNDLE_TYPES) else ():
        parts = [_stored(value) for value in outputs[start : start + len(BUNDLE_TYPES)]]
        if [part.dtype for part in parts] != BUNDLE_TYPES[: len(parts)]:
            return []
        if len(parts) < len(BUNDLE_TYPES) or not all(part.is_constant for part in parts):
            continue
        w_times_x, alpha, code, count, sizes, bits, original = parts
        if (alpha.rank, code.rank) == (1, 2) and count.ints == (sizes.size,) == (bits.size,):
            clusters = Value.constant(np.stack([bits.ints, sizes.ints], axis=1), DType.INT32)
            bundles.append(Bundle(not w_times_x.data.all(), alpha, code, clusters, original))
    return bundles


def _stored(value: Value) -> Value:
    return value.producer.input if isinstance(value.producer, ops.Reshape) else value


def _coded(build: Builder, node: ops.FullyConnected | ops.Gather, bundles: list[Bundle]) -> Value:
    if isinstance(node, ops.Gather):
        return _gather(build, node, _bundle_of(node.input, bundles))
    if node.input.is_constant:
        return _product(build, node, _bundle_of(node.input, bundles))
    return _dense(build, node, _bundle_of(node.filter, bundles))


def _bundle_of(weights: Value, bundles: list[Bundle]) -> Bundle:
    for bundle in bundles:
        if bundle.encodes(weights):  # copies, since a subgraph has tensors of its own
            alpha, code, clusters = (value.copy() for value in bundle[1:4])
            return bundle._replace(alpha=alpha, code=code, clusters=clusters)
    raise Declined("the weights have no codes")


def _coded_product(
    build: Builder, node: ops.FullyConnected, bundle: Bundle, weights: Value, rows: Value
) -> Value:
    """weights @ rowsᵀ, with the bias and the activation of `node`."""
    require(node.weights_format is ops.WeightsFormat.DEFAULT, "the weights are shuffled")
    outputs, inputs = weights.static_shape
    return build.node(
        ops.BCQFullyConnected,
        *(build.transpose(rows, SWAP), bundle.alpha, bundle.code, node.bias, bundle.clusters),
        types=[TensorType(DType.FLOAT32, (outputs, rows.shape[0]))],
        weights_hidden_size=inputs,
        activation=node.activation,
    ).result


def _dense(build: Builder, node: ops.FullyConnected, bundle: Bundle) -> Value:
    x, inputs = node.input, node.filter.static_shape[1]
    rows = x if x.shape[1:] == (inputs,) else build.reshape(x, [-1, inputs])
    result = build.transpose(_coded_product(build, node, bundle, node.filter, rows), SWAP)
    if node.result.rank == 2:
        return result
    require(node.result.shape.count(None) <= 1, "a Reshape cannot restore the result's shape")
    return build.reshape(result, node.result.shape_signature)


def _product(build: Builder, node: ops.FullyConnected, bundle: Bundle) -> Value:
    """The weights are the layer's input, and what is computed is its filter."""
    require(not (node.bias or node.filter.is_constant or bundle.is_transposed), "it is no W @ x")
    require(node.input.shape[1] == node.filter.shape[1], "the weights are regrouped")
    return _coded_product(build, node, bundle, node.input, node.filter)


def _gather(build: Builder, node: ops.Gather, bundle: Bundle) -> Value:
    require(node.batch_dims == 0, "it gathers by batch")
    axis = ops.normalized_axis(node.axis, 2)
    shape, rank = node.input.static_shape, node.indices.rank
    if bundle.is_transposed:
        axis, shape = 1 - axis, shape[::-1]
    result = build.node(
        ops.BCQGather,
        *(bundle.alpha, bundle.code, node.indices, bundle.clusters),
        types=[TensorType(DType.FLOAT32, (*shape[:axis], *node.indices.shape, *shape[axis + 1 :]))],
        input_hidden_size=shape[1],
        axis=axis,
    ).result
    if not bundle.is_transposed:
        return result
    return build.transpose(result, [*range(1, rank + 1), 0] if axis else [rank, *range(rank)])


def _keep_outputs(module: Module, kept: range) -> None:
    main = module.main
    main.outputs = main.outputs[kept.start : kept.stop]
    main.remove_dead_nodes()
    for number, signature in enumerate(module.signatures):
        if signature.graph == 0:
            places = signature.outputs.items()
            outputs = {alias: kept.index(place) for alias, place in places if place in kept}
            module.signatures[number] = signature._replace(outputs=outputs)
