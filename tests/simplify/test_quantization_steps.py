import pytest

from circle_core import DType, Pipeline, QParam
from circle_core.testing import assert_unchanged, f32, quantized, randn, trace
from litert import assert_rewrites

SIMPLIFY = Pipeline(plugins="simplify")
BYTES = quantized(DType.INT8, 64, scale=0.1, zero_point=3)


def quantize(g, x, scale, zero_point=0, dtype=DType.INT8):
    return g.quantize(x, dtype=dtype, qparam=QParam(scale, zero_point))


def qdq(g, x, scale=0.1, dtype=DType.INT8):
    return g.dequantize(quantize(g, x, scale, dtype=dtype))


@pytest.mark.parametrize("name", ["remove_unnecessary_quantize", "remove_redundant_quantize"])
@pytest.mark.parametrize("detour", [lambda g, x: x, lambda g, x: g.dequantize(x)])
def test_quantize_to_the_same_grid_goes(name, detour):
    graph = trace(lambda g, x: g.dequantize(quantize(g, detour(g, x), 0.1, 3)), BYTES)
    assert_rewrites(Pipeline(passes=name), graph, into=["Dequantize"], tolerance=0)


@pytest.mark.parametrize("grid", [(0.2, 3), (0.1, 4), (0.1, 3, DType.UINT8)])
def test_quantize_to_another_grid_stays(grid):
    assert_unchanged(SIMPLIFY, trace(lambda g, x: g.dequantize(quantize(g, x, *grid)), BYTES))


def test_dequantize_of_floats_goes():
    graph = trace(lambda g, x: g.abs(g.dequantize(x)), f32(2))
    assert_rewrites(SIMPLIFY, graph, into=["Abs"], same_values=False)


@pytest.mark.parametrize(
    ("name", "model", "left"),
    [
        ("remove_fakequant", lambda g, x: g.abs(g.fake_quant(x, min=-9.0, max=9.0)), ["Abs"]),
        ("remove_quantdequant", lambda g, x: g.abs(qdq(g, x)), ["Abs"]),
        (
            "remove_redundant_quantize",
            lambda g, x: g.dequantize(quantize(g, quantize(g, x, 0.1), 0.08)),
            ["Quantize", "Dequantize"],
        ),
        (
            "remove_qdq_for_mpo",
            lambda g, x: qdq(g, qdq(g, g.fully_connected(x, randn(4, 8) / 4)), 1e-3, DType.INT16),
            ["FullyConnected", "Quantize", "Dequantize"],
        ),
    ],
)
def test_rounding_goes_only_on_request(name, model, left):
    graph = trace(model, f32(2, 8))
    assert_unchanged(SIMPLIFY, graph)
    assert_rewrites(Pipeline(passes=name), graph, into=left, tolerance=0.05)


def test_integers_never_reach_a_float_consumer():
    graph = trace(lambda g, x: g.abs(qdq(g, x, 0.3)), BYTES)
    assert_unchanged(Pipeline(passes="remove_quantdequant"), graph)


def test_double_rounding_stays_after_other_operators():
    graph = trace(lambda g, x: qdq(g, qdq(g, g.abs(x)), 1e-3, DType.INT16), f32(4))
    assert_unchanged(Pipeline(passes="remove_qdq_for_mpo"), graph)
