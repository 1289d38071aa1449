import struct

import numpy as np
import pytest

from circle_core import Pipeline, ops
from circle_core.testing import assert_rewrites, assert_unchanged, f32, kinds, randn, trace
from litert import run_on_litert

RESOLVE = Pipeline(plugins=["mediapipe"])
SAME, VALID = 1, 2


def custom(g, code, options, *operands, types):
    packed = struct.pack(f"<{len(options)}i", *options)
    return g.node(ops.Custom, *operands, custom_code=code, custom_options=packed, types=types)


def upsampling(options, size, result):
    def body(g, x):
        operands = x, randn(3, size, size, 2), randn(3)
        types = [f32(1, *result, 3)]
        return custom(g, "Convolution2DTransposeBias", options, *operands, types=types).result

    return trace(body, f32(1, 4, 5, 2))


@pytest.fixture
def xnnpack(xnnpack):
    """Only the delegate has MediaPipe's operators."""
    return xnnpack.run


@pytest.mark.parametrize(
    ("options", "size", "result"),
    [((SAME, 2, 2), 2, (8, 10)), ((SAME, 3, 2), 4, (8, 15)), ((VALID, 2, 2), 3, (9, 11))],
)
def test_transposed_convolution(xnnpack, options, size, result):
    for judge in (xnnpack, None):  # None is our interpreter
        graph = upsampling(options, size, result)
        assert_rewrites(RESOLVE, graph, into=["TransposeConv"], evaluate=judge)


@pytest.mark.parametrize("options", [(SAME, 2), (7, 2, 2), (SAME, 0, 2), (SAME, 3, 3)])
def test_damaged_options_are_left_alone(options):
    assert_unchanged(RESOLVE, upsampling(options, 2, (8, 10)))


def pool_and_unpool(stride=2, shows_indices=False):
    window, small = (SAME, stride, stride, 2, 2, 0, 0, 0, 0, 0), f32(1, 4 // stride, 4 // stride, 3)

    def body(g, x):
        pooled, indices = custom(g, "MaxPoolingWithArgmax2D", window, x, types=[small] * 2).results
        operands = g.neg(pooled), indices
        y = custom(g, "MaxUnpooling2D", window, *operands, types=[f32(1, 4, 4, 3)]).result
        return [y, indices] if shows_indices else y

    return trace(body, f32(1, 4, 4, 3))


def test_unpooling_puts_each_number_where_the_first_maximum_was():
    graph, x = pool_and_unpool(), np.rint(randn(1, 4, 4, 3))
    RESOLVE.run(graph.module)
    assert not {"MaxPoolingWithArgmax2D", "MaxUnpooling2D"} & {*kinds(graph)}
    expected = np.zeros_like(x)
    for row, column, channel in np.ndindex(2, 2, 3):
        place = 0, slice(2 * row, 2 * row + 2), slice(2 * column, 2 * column + 2), channel
        expected[place].flat[x[place].argmax()] = -x[place].max()
    np.testing.assert_array_equal(run_on_litert(graph.module, [x])[0], expected)


@pytest.mark.parametrize("variant", [{"stride": 1}, {"shows_indices": True}], ids=str)
def test_other_uses_of_the_indices_stay(variant):
    assert_unchanged(RESOLVE, pool_and_unpool(**variant))
