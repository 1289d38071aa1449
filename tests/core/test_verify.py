"""No pass gets an unsound module written."""

import pytest

from circle_core import DType, ModelError, Pass, Pipeline, Plugin, Value, ops, save, verify
from circle_core.testing import assert_rewrites, f32, randn, trace


def network():
    return trace(lambda g, x: g.exp(g.fully_connected(x, randn(4, 8), randn(4))), f32(1, 8))


def wrong_filter(layer, last):
    layer.filter = Value.constant(randn(4, 7))


def wrong_shape(layer, last):
    last.result.shape = (9, 9)


def wrong_type(layer, last):
    last.result.dtype = DType.INT32


def forgotten_node(layer, last):
    last.input = ops.Relu([layer.result], [Value(DType.FLOAT32, (1, 4), "forgotten")]).result


FAULTS = {
    wrong_filter: "FullyConnected",
    wrong_shape: r"gives \[1,4\], but .* is f32\[9,9\]",
    wrong_type: "gives float32, but .* is int32",
    forgotten_node: "reads 'forgotten', which nothing computes",
}


def careless(fault):
    def run(self, graph):
        fault(*graph.nodes)
        return True

    return type("Careless", (Pass,), {"name": "careless", "run": run})


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_stops_the_run_the_kit_and_verify(registry_of, tmp_path, fault):
    save(network().module, tmp_path / "in.tflite")
    pipeline, registry = Pipeline(plugins="a"), registry_of(a=[Plugin(), careless(fault)])
    with pytest.raises(ModelError, match=FAULTS[fault]):
        pipeline.run_file(tmp_path / "in.tflite", tmp_path / "out.tflite", registry=registry)
    assert not (tmp_path / "out.tflite").exists()
    with pytest.raises(ModelError, match="not sound after careless"):
        pipeline.run(network().module, registry=registry, verify_each=True)
    with pytest.raises(ModelError, match=FAULTS[fault]):
        assert_rewrites(careless(fault)(), network())
    graph = network()
    verify(graph.module)
    fault(*graph.nodes)
    with pytest.raises(ModelError, match=FAULTS[fault]):
        verify(graph.module)


def test_a_fault_that_the_input_had_is_not_held_against_the_passes():
    graph = trace(lambda g, x: g.relu(g.add(x, Value(DType.FLOAT32, (2,), "dangling"))), f32(2))
    assert Pipeline().run(graph.module).changes == ["fuse_activation_function"]
