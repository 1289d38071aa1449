import zlib

import attrs
import numpy as np
import pytest

from circle_core import DType, Graph, ModelError, NodeVisitor, NotStatic, QParam, Value, ops, visits
from circle_core.testing import assert_text, f32, kinds, quantized, randn, tensor, trace


def test_edits_keep_the_users_right():
    graph = trace(lambda g, x, y: g.abs(g.mul(x, x)), f32(2), f32(2))
    (x, y), (mul, absolute) = graph.inputs, graph.nodes
    assert x.sole_user is mul
    mul.y = y
    assert (list(x.users), list(y.users)) == ([mul], [mul])
    graph.replace_uses(mul.result, x)
    assert set(x.users) == {mul, absolute}
    assert graph.remove_dead_nodes() == [mul]
    assert (list(x.users), list(y.users)) == ([absolute], [])


def test_being_an_output_is_a_use():
    graph = trace(lambda g, x: [inner := g.neg(x), g.abs(inner)], f32(2))
    assert graph.outputs[0].sole_user is None
    with pytest.raises(ValueError, match="in use"):
        graph.erase(graph.nodes[1])


def test_dead_nodes_go_and_effects_stay():
    def build(g, x):
        state = Value(DType.FLOAT32, (1, 2), is_variable=True)
        g.abs(g.neg(x))
        g.custom(g.exp(x), custom_code="Log", types=[x.type])
        g.rnn(x, randn(2, 2), randn(2, 2), randn(2), state, types=[x.type])
        g.node(ops.Split, 1, g.sin(x), num_splits=2)
        return g.node(ops.Split, 1, x, num_splits=2).results[1]

    graph = trace(build, f32(1, 2))
    graph.remove_dead_nodes()
    assert kinds(graph) == ["Exp", "Log", "RNN", "Split"]


@pytest.mark.parametrize(("operator", "left"), [(ops.Neg, []), (ops.RandomUniform, ["If"])])
def test_an_unused_branch_stays_only_if_its_body_has_effects(operator, left):
    def build(g, condition, x):
        g.node(ops.If, condition, x, then_subgraph_index=1, else_subgraph_index=1, types=[x.type])
        return x

    graph = trace(build, tensor(DType.BOOL, 1), f32(2))
    graph.module.add(trace(lambda g, x: g.node(operator, x, types=[x.type]).result, f32(2)))
    graph.remove_dead_nodes()
    assert kinds(graph) == left


def test_depth_is_no_limit():
    def build(g, x):
        y = x
        for _ in range(5000):
            y = g.neg(y)
        return x

    graph = trace(build, f32(1))
    assert len(graph.copy()) == len(str(graph).splitlines()) - 2 == 5000
    assert len(graph.remove_dead_nodes()) == 5000


def test_a_copy_is_independent():
    graph = trace(lambda g, x: g.add(x, 1), f32(2))
    twin, text = graph.copy(), str(graph)
    twin.nodes[0].activation = ops.Activation.RELU
    twin.inputs[0].shape = (3,)
    assert str(graph) == text != str(twin)


def test_constants_are_read_only_and_apart_from_their_source():
    source = np.float32([1, 2])
    value = Value.constant(source)
    source[0] = 9
    assert value.data.tolist() == [1, 2]
    with pytest.raises(ValueError, match="read-only"):
        value.data[0] = 3


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        (0.5, DType.FLOAT32),
        ([1, 2], DType.INT32),
        ([2**40], DType.INT64),
        (np.int8([1]), DType.INT8),
    ],
)
def test_a_constants_type_follows_from_its_data(data, dtype):
    assert Value.constant(data).dtype is dtype


def test_a_large_derived_constant_is_computed_only_when_read():
    calls = []
    value = Value.constant(np.ones(100_000)).derive(lambda data: calls.append(1) or data * 2)
    assert not calls
    for _ in range(2000):
        value = value.derive(lambda data: data + 1)
    assert value.data[-1] == 2002


def test_what_is_computed_is_not_static():
    (x,) = trace(lambda g, x: x, f32(None, 2)).inputs
    for name in ("data", "static_shape", "size"):
        with pytest.raises(NotStatic):
            getattr(x, name)


def test_the_builder_infers_types_and_carries_quantization_through_moves():
    graph = trace(lambda g, x: g.dequantize(g.transpose(x, [1, 0])), quantized(DType.INT8, None, 2))
    assert_text(
        graph,
        """
        graph(%0: i8[?,2]<s=0.1 z=0>)
          %1: i8[2,?]<s=0.1 z=0> = Transpose(%0, [1,0])
          %2: f32[2,?] = Dequantize(%1)
          return %2
        """,
    )


@pytest.mark.parametrize("number", [2**40, 0.5])
def test_the_builder_refuses_a_number_that_the_other_operands_type_would_change(number):
    with pytest.raises(ModelError, match=f"int32 cannot hold {number}"):
        trace(lambda g, x: g.add(g.cast(x, dtype=DType.INT32), number), f32(2))


def test_the_builder_refuses_what_does_not_fit():
    with pytest.raises(ModelError, match=r"Add 'add_0'.*broadcast"):
        trace(lambda g, x: g.add(x, [1.0, 2.0]), f32(3))
    with pytest.raises(TypeError, match="no option stride"):
        trace(lambda g, x: g.add(x, x, stride=2), f32(3))
    with pytest.raises(AttributeError, match="convolve"):
        trace(lambda g, x: g.convolve(x), f32(3))


def test_a_module_knows_which_graphs_call_which():
    def calling(*indices):
        return trace(lambda g, x: [g.call(x, subgraph=n, types=[x.type]) for n in indices], f32(1))

    module = calling(3, 1).module
    for graph in (calling(2, 3), calling(), calling(), calling(2)):
        module.add(graph)
    main, first, second, third, spare = module.graphs
    assert module.entry_graphs == [main, spare]
    assert module.called_by(main) == [third, first, second]
    assert module.called_by(main.nodes[:1]) == [third]


def test_the_text_form():
    graph = trace(
        lambda g, x: g.conv2d(x, np.ones((3, 2, 2, 1)), None, stride_h=2, name="a\n\udcff"),
        f32(1, 4, 4, 1),
    )
    assert str(graph) == (
        "graph main(%input_0: f32[1,4,4,1])\n"
        '  %"a\\n\\udcff": f32[1,2,4,3] = Conv2D(%input_0, f32[3,2,2,1]#CRC, none, stride_h=2)\n'
        '  return %"a\\n\\udcff"'
    ).replace("CRC", f"{zlib.crc32(np.ones(12, 'f4')):08x}")
    assert str(Graph()) == "graph main()\n  return "


def test_a_visitor_takes_the_most_specific_method():
    @attrs.frozen
    class Describe(NodeVisitor[str]):
        otherwise: str

        @visits(ops.Elementwise)
        def elementwise(self, node):
            return "elementwise"

        @visits(ops.Floor, ops.Ceil)
        def whole(self, node):
            return "whole"

        def default(self, node):
            return self.otherwise

    class Louder(Describe):
        def whole(self, node):
            return "WHOLE"

    graph = trace(lambda g, x: g.softmax(g.floor(g.neg(x))), f32(2))
    assert list(map(Describe("other").visit, graph)) == ["elementwise", "whole", "other"]
    assert list(map(Louder("other").visit, graph)) == ["elementwise", "WHOLE", "other"]


def test_dequantizing_follows_the_axis():
    qparam = QParam([0.5, 2], [1], axis=1)
    assert qparam.dequantize(np.int8([[3, 3], [-128, 127]])).tolist() == [[1, 4], [-64.5, 252]]
