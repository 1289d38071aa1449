import numpy as np
import pytest

from circle_core import Pipeline
from circle_core.testing import assert_unchanged, f32, kinds, randn, trace
from quantizing import fidelity_on_litert, quantize, with_ranges

SCORES = randn(2, 8, 8)
VISIBLE = np.tri(8, dtype=bool)
LOWEST = float(np.finfo(np.float32).min)

SPELLINGS = {
    "constant": lambda g, x, flags, mask, big: g.add(x, np.where(VISIBLE, 0, big)),
    "input": lambda g, x, flags, mask, big: g.add(x, g.expand_dims(mask, 0)),
    "selected": lambda g, x, flags, mask, big: g.add(
        x, g.select_v2(g.greater(flags, 0.5), 0.0, big)
    ),
    "filled": lambda g, x, flags, mask, big: g.select_v2(VISIBLE, x, big),
    "multiplied": lambda g, x, flags, mask, big: g.add(g.mul(g.sub(1.0, flags), big), x),
    "subtracted": lambda g, x, flags, mask, big: g.sub(x, g.mul(g.sub(1.0, flags), -big)),
    "reshaped": lambda g, x, flags, mask, big: g.reshape(
        g.add(x, np.where(VISIBLE, 0, big)), [16, 8]
    ),
    "twice": lambda g, x, flags, mask, big: g.add(
        g.select_v2(VISIBLE, x, big), g.mul(g.sub(1.0, flags), -1e4)
    ),
}


def attention(build, big):
    graph = trace(lambda g, *inputs: build(g, *inputs, big), f32(2, 8, 8), f32(8, 8), f32(8, 8))
    return graph, [SCORES, VISIBLE.astype(np.float32), np.where(VISIBLE, 0, big).astype(np.float32)]


@pytest.mark.parametrize(("scheme", "decibels"), [("int8", 30), ("int16x8", 55)])
@pytest.mark.parametrize("big", [-1e4, -1e9, LOWEST])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_mask_does_not_flatten_the_scores(spelling, big, scheme, decibels):
    graph, inputs = attention(lambda g, *rest: g.softmax(SPELLINGS[spelling](g, *rest)), big)
    assert fidelity_on_litert(graph, scheme, inputs) > decibels
    assert kinds(graph).count("Dequantize") == 1


def test_a_mask_that_others_read_stays_float():
    def build(g, x, flags, mask, big):
        masked = g.add(x, np.where(VISIBLE, 0, big))
        return g.softmax(masked), g.tanh(g.mul(masked, 1e-9))

    graph, inputs = attention(build, -1e9)
    assert fidelity_on_litert(graph, "int8", inputs) > 30
    assert next(node for node in graph if node.kind == "Add").result.dtype.is_float


@pytest.mark.parametrize(
    "build",
    [
        lambda g, x: g.softmax(g.mul(x, -1e4)),
        lambda g, x: g.softmax(g.add(x, np.where(VISIBLE, 0, 1e4))),
        lambda g, x: g.tanh(g.add(x, np.where(VISIBLE, 0, -1e4))),
        lambda g, x: g.softmax(g.add(x, np.where(VISIBLE, 0, -100.0))),
    ],
)
def test_other_large_numbers_stay(build):
    narrow = Pipeline(passes="narrow_masks", options={"quantize": "int8"})
    assert_unchanged(narrow, with_ranges(trace(build, f32(8, 8))))


def test_a_mask_that_is_not_narrowed_is_warned_of():
    graph, _ = attention(lambda g, *rest: g.softmax(SPELLINGS["constant"](g, *rest)), -1e9)
    report = quantize(with_ranges(graph), "uint8", skip="narrow_masks")
    assert any("flattens" in warning for warning in report.warnings)
