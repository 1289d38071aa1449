import pytest

from circle_core import Pipeline
from circle_core.testing import assert_unchanged, f32, trace
from litert import assert_rewrites

LITERT = Pipeline(target="litert")
INPUTS = f32(2, 1, 4), f32(1, 2, 4)


@pytest.mark.parametrize("writer", [lambda g, x, z: g.div(z, x), lambda g, x, z: g.mul(x, z)])
def test_a_new_reshape_lets_litert_overwrite_nothing(writer):
    def model(g, x, z):
        shared = g.add(g.exp(x), x)
        return g.cumsum(writer(g, g.transpose(shared, [1, 0, 2]), z), 0), g.cumsum(shared, 0)

    graph = trace(model, *INPUTS)
    assert_rewrites(LITERT, graph)
    assert_unchanged(LITERT, graph)


def test_no_copy_if_the_other_reader_has_run():
    def model(g, x, z):
        shared = g.add(g.exp(x), x)
        return g.cumsum(shared, 0), g.cumsum(g.mul(g.reshape(shared, [1, 2, 4]), z), 0)

    assert_unchanged(LITERT, trace(model, *INPUTS))


@pytest.mark.parametrize(("maker", "target"), [("maximum", "litert"), ("add", "circle")])
def test_no_copy_where_memory_is_not_shared(maker, target):
    def model(g, x, z):
        shared = getattr(g, maker)(g.exp(x), x)
        return g.cumsum(g.mul(g.reshape(shared, [1, 2, 4]), z), 0), g.cumsum(shared, 0)

    assert_unchanged(Pipeline(target=target), trace(model, *INPUTS))
