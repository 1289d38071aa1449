"""A vendor's operator is fused, equalized and quantized by declaring what it is like."""

import numpy as np
import pytest

from circle_core import (
    DType,
    Pipeline,
    Plugin,
    QParam,
    QuantizationDetails,
    Rewrite,
    Rounding,
    Value,
    operand,
    ops,
    optional_operand,
)
from circle_core.patterns import Concatenation, LeakyRelu, Relu, each, var
from circle_core.testing import assert_rewrites, assert_unchanged, f32, kinds, randn, trace


class Dense(ops.DeclaredCustom, ops.Linear):
    input = operand()
    filter = operand()
    bias = optional_operand()


def dense(g, x, filter):
    return g.node(Dense, x, filter, randn(len(filter)), types=[f32(1, len(filter))]).result


@pytest.fixture
def run(registry_of):
    def circle_operators():
        return [Dense]

    def circle_shape_rules():
        return {Dense: lambda node: (*node.input.shape[:-1], node.filter.shape[0])}

    def circle_kernels():
        return {Dense: lambda node, x, filter, bias: x @ filter.T + bias}

    registry = registry_of(
        acme=[Plugin(requires="interpreter"), circle_operators, circle_shape_rules, circle_kernels]
    )
    return lambda graph, **options: Pipeline(
        plugins="default,acme", options={"check": True, **options}
    ).run(graph.module, registry=registry)


def test_it_absorbs_what_comes_before_and_after_it(run):
    graph = trace(
        lambda g, x: g.mul(dense(g, g.add(x, randn(8)), randn(4, 8)), randn(4)), f32(1, 8)
    )
    assert "same results" in str(run(graph))
    assert kinds(graph) == ["Dense"]


def test_it_is_equalized_refined_and_quantized_by_channel(run):
    gains = np.geomspace(0.01, 10, 16, dtype=np.float32)

    def build(g, x):
        return dense(g, g.relu(dense(g, x, randn(16, 8) * gains[:, None])), randn(4, 16) / gains)

    graph = trace(build, f32(1, 8))
    report = run(graph, quantize="int8", data=randn(64, 8), effort="high")
    first = graph.nodes[0]
    assert (first.filter.dtype, len(first.filter.qparam.scale), first.bias.dtype) == (
        DType.INT8,
        16,
        DType.INT32,
    )
    assert {"equalize", "gptq"} <= report.facts["refinements"].keys()
    assert report.facts["refinements"]["equalize"]["kept"]


def test_the_one_rounding():
    numbers = np.array([np.nextafter(0.5, 0, dtype=np.float32), 0.5, -0.5, 2.5, 300], np.float32)
    assert QParam(1, 0).quantize(numbers, DType.INT8).tolist() == [0, 1, -1, 3, 127]
    assert QParam(1, 1).quantize(numbers, DType.INT8, rounding=Rounding.HALF_EVEN).tolist() == [
        1,
        1,
        1,
        3,
        127,
    ]


def test_quantizing_by_axis_and_by_block():
    numbers = np.array([[1, 2, 4, 8], [2, 4, 8, 16]], np.float32)
    assert QParam([1, 2], [0, 0], 0).quantize(numbers, DType.INT8).tolist() == [[1, 2, 4, 8]] * 2
    scales = Value.constant(np.array([[1, 4], [2, 8]], np.float16))
    fields = ("scales", scales), ("zero_points", None), ("block_size", 2)
    qparam = QParam(details=QuantizationDetails("Blockwise", fields))
    integers = qparam.quantize(numbers, DType.INT4)
    assert integers.tolist() == [[1, 2, 1, 2]] * 2
    assert (qparam.dequantize(integers) == numbers).all()


def test_an_enumeration_may_be_given_by_name_or_number():
    def padding(given):
        return trace(lambda g, x: g.max_pool2d(x, padding=given), f32(1, 2, 2, 1)).nodes[0].padding

    assert padding("valid") is padding(1) is ops.Padding.VALID
    with pytest.raises(TypeError, match="padding cannot be 'FULL'; choose from SAME, VALID"):
        padding("FULL")


def test_a_float_in_a_pattern_matches_its_float32():
    class Respell(Rewrite):
        name, pattern = "respell", LeakyRelu(var("x"), alpha=0.2)

        def replace(self, build, x):
            return build.maximum(x, build.mul(x, 0.2))

    assert_rewrites(
        Respell(), trace(lambda g, x: g.leaky_relu(x, alpha=float(np.float32(0.2))), f32(4))
    )
    assert_unchanged(Respell(), trace(lambda g, x: g.leaky_relu(x, alpha=0.21), f32(4)))


def test_each_takes_an_operators_pattern():
    class Hoist(Rewrite):
        name, pattern = "hoist", Concatenation(each(Relu(var())))

        def replace(self, build, root):
            return build.relu(build.like(root, *(value.producer.input for value in root.inputs)))

    graph = trace(lambda g, a, b: g.concatenation(g.relu(a), g.relu(b)), f32(2), f32(3))
    assert_rewrites(Hoist(), graph, into=["Concatenation", "Relu"])
    assert_unchanged(
        Hoist(), trace(lambda g, a, b: g.concatenation(g.relu(a), g.abs(b)), f32(2), f32(3))
    )
