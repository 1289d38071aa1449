import pytest

from circle_core import DType, Pipeline, ops
from circle_core.ops import Activation, Padding
from circle_core.testing import assert_unchanged, f32, i32, quantized, randn, trace
from litert import assert_rewrites

BORDER = [[0, 0], [1, 1], [1, 1], [0, 0]]
IMAGE = f32(1, 4, 4, 2)


@pytest.mark.parametrize("x", [IMAGE, quantized(DType.INT8, 1, 4, 4, 2)])
def test_paddings_become_int32(x):
    graph = trace(lambda g, x: g.pad(x, g.constant(BORDER, DType.INT64)), x)
    assert Pipeline(passes="canonicalize").run(graph.module).changes == ["canonicalize"]
    paddings = graph.nodes[0].paddings
    assert (paddings.dtype, paddings.data.tolist()) == (DType.INT32, BORDER)
    assert graph.outputs[0].qparam == graph.inputs[0].qparam


def test_paddings_that_need_int64_stay():
    graph = trace(lambda g, x: g.pad(x, [[2**40, 0]]), f32(None))
    assert_unchanged(Pipeline(passes="canonicalize"), graph)


def test_only_a_pad_value_of_zero_is_dropped():
    graph = trace(lambda g, x: g.pad_v2(g.pad_v2(x, BORDER, 0.0), BORDER, 1.0), IMAGE)
    assert_rewrites(Pipeline(plugins="simplify"), graph, into=["Pad", "PadV2"])


def pooled(rectify="relu", paddings=BORDER, value=-100.0, size=2, padding=Padding.VALID):
    def model(g, x):
        padded = g.pad_v2(getattr(g, rectify)(x), paddings, value)
        return g.max_pool2d(padded, filter_h=size, filter_w=size, padding=padding)

    return trace(model, IMAGE)


@pytest.mark.parametrize("how", [{}, {"rectify": "relu6"}, {"size": 3, "padding": Padding.SAME}])
def test_pool_pads_with_zeros(how):
    graph = pooled(**how)
    left = [graph.nodes[0].kind, "Pad", "MaxPool2D"]
    assert_rewrites(Pipeline(passes="substitute_padv2_to_pad"), graph, into=left)


def test_pool_pads_with_zeros_through_transposes():
    def model(g, x):
        nchw = g.transpose(g.add(x, 1, activation=Activation.RELU), [0, 3, 1, 2])
        padded = g.pad_v2(nchw, [[0, 0], [0, 0], [1, 1], [1, 1]], -1e30)
        return g.max_pool2d(g.transpose(padded, [0, 2, 3, 1]), filter_h=3, filter_w=3)

    left = ["Add", "Transpose", "Pad", "Transpose", "MaxPool2D"]
    assert_rewrites(Pipeline(passes="substitute_padv2_to_pad"), trace(model, IMAGE), into=left)


@pytest.mark.parametrize(
    "how",
    [
        {"rectify": "neg"},
        {"value": 1.0},
        {"size": 1},
        {"padding": Padding.SAME},
        {"paddings": [[0, 0], [0, 0], [0, 0], [1, 0]]},
    ],
)
def test_pad_value_that_reaches_the_result_stays(how):
    assert_unchanged(Pipeline(passes="substitute_padv2_to_pad"), pooled(**how))


def split_v(sizes, x):
    return trace(lambda g, x: g.node(ops.SplitV, x, sizes, -1, num_splits=2).results, x)


@pytest.mark.parametrize("x", [f32(3, 4), quantized(DType.INT8, 3, 4)])
@pytest.mark.parametrize("sizes", [[2, 2], [2, -1]])
def test_even_splitv_becomes_split(sizes, x):
    assert_rewrites(
        Pipeline(passes="substitute_splitv_to_split"), split_v(sizes, x), into=["Split"]
    )


@pytest.mark.parametrize(("sizes", "x"), [([1, 3], f32(4)), ([2, -1], f32(None))])
def test_uneven_splitv_stays(sizes, x):
    assert_unchanged(Pipeline(passes="substitute_splitv_to_split"), split_v(sizes, x))


@pytest.mark.parametrize("x", [f32(5, 2), i32(5, 2)])
def test_sub_becomes_add(x):
    flag = Pipeline(passes="replace_sub_with_add")
    graph = trace(lambda g, x: g.sub(x, [1, -2], activation=Activation.RELU), x)
    assert_rewrites(flag, graph, into=["Add"])
    assert_unchanged(flag, trace(lambda g, x: g.sub([1, -2], x), x))


def test_division_by_a_root_becomes_a_product():
    flag = Pipeline(passes="transform_sqrt_div_to_rsqrt_mul")
    graph = trace(lambda g, x: g.div(x, g.sqrt(g.abs(x)), activation=Activation.RELU), f32(8))
    assert_rewrites(flag, graph, into=["Abs", "Rsqrt", "Mul"])
    assert_unchanged(flag, trace(lambda g, x: g.div(randn(8), g.sqrt(x)), f32(8)))
