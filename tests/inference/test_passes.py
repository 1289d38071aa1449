import random

import numpy as np
import pytest

from circle_core import (
    Context,
    DType,
    Graph,
    ModelError,
    Module,
    Node,
    Pipeline,
    QParam,
    Value,
    ops,
)
from circle_core.testing import assert_unchanged, f32, i32, quantized, randn, tensor, trace

INFERENCE = Pipeline(plugins="inference")
ROUNDS = 40
INT8, INT16, INT32 = DType.INT8, DType.INT16, DType.INT32


def declared(operator, operands, result, *inputs, **options):
    """A graph of one node whose result has the type that a file would give, right or not."""

    def build(g, *values):
        return g.node(operator, *operands(*values), types=[result], **options).result

    return trace(build, *inputs)


def weights(*shape):
    return Value.constant(np.ones(shape), INT8, qparam=QParam(0.5, 0))


def test_wrong_shapes_and_types_are_replaced_in_one_sweep():
    graph = trace(lambda g, x: g.less(g.mean(g.neg(x), [1]), 0), f32(None, 3, 4))
    right = str(graph)
    for node in graph:
        node.result.dtype, node.result.shape = INT32, (1, 1)
    assert INFERENCE.run(graph.module).changes == ["infer_types", "infer_shapes"]
    assert str(graph) == right
    assert_unchanged(INFERENCE, graph)


@pytest.mark.parametrize(
    "case",
    [
        (ops.FullyConnected, lambda x: (x, weights(2, 4)), tensor(INT16, 1, 2), quantized(INT8, 1, 4)),
        (ops.FullyConnected, lambda x: (x, weights(2, 4)), f32(1, 2), f32(1, 4)),
        (ops.BatchMatMul, lambda x: (x, weights(4, 2)), i32(1, 2), quantized(INT8, 1, 4)),
        (ops.Softmax, lambda x: (x,), tensor(INT16, 4), quantized(INT8, 4)),
        (ops.Mul, lambda x: (x, x), tensor(INT8, 4), quantized(INT16, 4)),
        (ops.EmbeddingLookup, lambda x: (x, weights(5, 4)), f32(2, 4), i32(2)),
        (ops.Cast, lambda x: (x,), i32(2), f32(2)),
    ],
)  # fmt: skip
def test_a_type_that_may_differ_from_the_operands_stands(case):
    assert_unchanged(INFERENCE, declared(*case))


@pytest.mark.parametrize(
    "case",
    [
        (ops.Reshape, lambda x, s: (x, s), f32(None, 8), f32(None, 2, 4), i32(2)),
        (ops.Slice, lambda x, s: (x, s, s), f32(1, 2), f32(3, 4), i32(2)),
        (ops.StridedSlice, lambda x, s: (x, s, [3], [1]), f32(2, 4), f32(3, 4), i32(1)),
        (ops.Pad, lambda x, s: (x, s), f32(7), f32(3), i32(1, 2)),
        (ops.Mean, lambda x, s: (x, s), f32(3), f32(3, 4), i32(1)),
        (ops.Range, lambda x: (0, x, 1), i32(5), i32()),
        (ops.Reshape, lambda x: (x,), f32(6), f32(2, 3)),
        (ops.Squeeze, lambda x: (x,), f32(3), f32(None, 1, 3)),
        (ops.ExpandDims, lambda x: (x, 1), f32(4, 1), f32()),
        (ops.Where, lambda x: (x,), tensor(DType.INT64, 3, 1), tensor(DType.BOOL, 5)),
        (ops.Custom, lambda x: (x,), i32(9), f32(2)),
    ],
)
def test_the_files_shape_stands_where_the_operands_do_not_tell(case):
    assert_unchanged(INFERENCE, declared(*case))


@pytest.mark.parametrize(
    ("operator", "others", "options", "complaint"),
    [
        (ops.Add, [randn(3)], {}, "don't broadcast"),
        (ops.Add, [Value.constant([1])], {}, "mixes the types float32 and int32"),
        (ops.Conv2D, [randn(2, 1, 1, 3)], {}, "doesn't fit the filter"),
        (ops.Conv2D, [randn(2, 1, 1, 4), randn(3)], {}, "doesn't fit 2 output channels"),
        (ops.Conv2D, [randn(2, 1, 1, 4)], {"stride_h": 0}, "stride 0"),
        (ops.FullyConnected, [randn(2, 5)], {}, "doesn't fit the filter"),
        (ops.BatchMatMul, [randn(5, 2)], {}, "cannot be multiplied"),
        (ops.Reshape, [[5, 5]], {}, "cannot take the shape"),
        (ops.Reshape, [[2.0, 12.0]], {}, "should hold integers"),
        (ops.Transpose, [[0, 1, 1, 2]], {}, "no permutation"),
        (ops.Concatenation, [randn(1, 2, 2, 4)], {"axis": 1}, "should agree"),
        (ops.Slice, [[0, 0, 2, 0], [1, 1, 2, 1]], {}, "don't fit a dimension of 3"),
        (ops.StridedSlice, [[1], [2], [1]], {"shrink_axis_mask": 1}, "has no index 1"),
        (ops.SplitV, [[3], 3], {}, "don't divide a dimension of 4"),
        (ops.Mean, [[4]], {}, "out of range"),
        (ops.Tile, [[1, 1, 1, 2**30]], {}, "would have the shape"),
    ],
)
def test_operands_that_do_not_fit_are_refused_by_name(operator, others, options, complaint):
    graph = declared(operator, lambda x: (x, *others), f32(1), f32(1, 2, 3, 4), name="y", **options)
    with pytest.raises(ModelError, match=f"{operator.__name__} 'y': .*{complaint}"):
        INFERENCE.run(graph.module)


def test_control_flow_without_a_shape_takes_after_its_subgraphs():
    def build(g, condition, x):
        chosen = g.node(ops.If, condition, x, then_subgraph_index=1, else_subgraph_index=2).result
        return chosen, g.node(ops.While, x, cond_subgraph_index=3, body_subgraph_index=2).result

    main = trace(build, tensor(DType.BOOL), f32(2, 3))
    bodies = [lambda g, x: g.neg(x), lambda g, x: g.tile(x, [2, 1]), lambda g, x: g.less(0.0, 1.0)]
    module = Module([main, *(trace(body, f32(2, 3)) for body in bodies)])
    module.graphs[1].outputs[0].has_rank = False
    INFERENCE.run(module)
    assert [value.type for value in main.outputs] == [f32(None, 3), f32(None, 3)]


def random_operand(rng):
    shape = [
        rng.choice([0, 1, 1, 2, 2, 3, 4]) for _ in range(rng.choice([0, 1, 1, 2, 2, 3, 4, 4, 5]))
    ]
    dtype = rng.choice([INT32, INT32, INT32, DType.FLOAT32, DType.FLOAT32, DType.INT64, DType.BOOL])
    if rng.random() < 0.4:
        return Value(dtype, tuple(None if rng.random() < 0.2 else dim for dim in shape))
    numbers = [-2, -1, 0, 0, 1, 1, 1, 2, 2, 3, 2**31 - 1, *[np.nan, np.inf] * dtype.is_float]
    return Value.constant(np.reshape(rng.choices(numbers, k=int(np.prod(shape))), shape), dtype)


def random_node(operator, rng):
    operands = [
        None if slot.optional and not slot.variadic and rng.random() < 0.3 else random_operand(rng)
        for slot in operator.declared_operands.values()
    ]
    operands += [random_operand(rng) for _ in range(rng.choice([0, 0, 1]))]
    choices = {bool: [False, True], int: [-1, 0, 0, 1, 1, 1, 2, 3, 2**31 - 1]}
    options = {
        name: rng.choice(choices[type(option.default)])
        for name, option in operator.declared_options.items()
        if type(option.default) in choices and not option.subgraph
    }
    results = [Value(DType.FLOAT32, None) for _ in range(rng.choice([1, 1, 1, 2, 3]))]
    return operator(operands, results, **options)


def test_no_node_makes_a_rule_crash():
    inference, rng = Context.standalone().inference, random.Random(0)
    kinds = [
        kind for kind in vars(ops).values() if isinstance(kind, type) and issubclass(kind, Node)
    ]
    outcomes = set()
    for operator in (kind for kind in kinds if kind.code is not None and kind.declared_operands):
        for _ in range(ROUNDS):
            node = Module([Graph()]).main.insert(random_node(operator, rng))
            for update in (inference.update_types, inference.update_shapes):
                try:
                    outcomes.add(update(node))
                except ModelError:
                    outcomes.add("refused")
            dims = [dim for result in node.results for dim in result.shape]
            assert all(dim is None or (type(dim) is int and dim >= 0) for dim in dims), node
    assert outcomes == {True, False, "refused"}
