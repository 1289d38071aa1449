import random

import numpy as np
import pytest

from circle_core import Pipeline
from circle_core.testing import assert_unchanged, f32, kinds, random_inputs, trace
from circle_interpreter.api import sqnr
from circle_litert.aliasing import ProtectReshapedTensors
from litert import assert_rewrites, run_on_litert
from quantizing import quantize
from random_graphs import seeds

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


def test_a_float_operator_of_a_quantized_model_gets_its_copy():
    def model(g, x, z):
        shared = g.div(g.cos(x), 2.0)
        return g.cumsum(g.div(g.reshape(shared, [1, 2, 4]), g.sin(z)), 0), g.cumsum(shared, 0)

    graph = trace(model, *INPUTS)
    layers = [{"operator": "Reshape", "dtype": "float32"}]
    inputs = random_inputs(graph)
    expected = run_on_litert(graph.module, inputs, preserve_all_tensors=True)
    types = {"input_type": "float32", "output_type": "float32"}
    quantize(graph, "int16x8", target="litert", data=[inputs], layers=layers, **types)
    assert "Transpose" in kinds(graph)
    assert min(map(sqnr, expected, run_on_litert(graph.module, inputs))) > 40


def tangle(seed):
    """Views and writers of a few tensors, of which XNNPACK takes only the Reshapes and some others."""
    rng = random.Random(seed)

    def model(g, x):
        shapes = [1, 8], [1, 1, 8], [8]
        steps = [
            lambda a, b: g.reshape(a, rng.choice(shapes)),
            lambda a, b: g.expand_dims(a, 0) if a.rank < 4 else g.squeeze(a),
            lambda a, b: g.squeeze(a),
            lambda a, b: rng.choice([g.add, g.sub, g.mul])(*rng.sample([a, b], 2)),
            lambda a, b: g.softmax(a, beta=rng.choice([1.0, 0.5])),
            lambda a, b: g.softmax(a, beta=0.5),
            lambda a, b: g.maximum(a, b),
            lambda a, b: g.select_v2(np.arange(8) < 4, a, b),
        ]
        values = [g.tanh(x)]
        for _ in range(14):
            values.append(rng.choice(steps)(rng.choice(values[-3:]), rng.choice([x, *values])))
        return [g.cumsum(value, -1) for value in values if not value.users]

    return trace(model, f32(1, 8)).module


def is_right(runtime, module):
    inputs = random_inputs(module.main)
    expected = run_on_litert(module, inputs, preserve_all_tensors=True)
    found = runtime.run(module, inputs)
    return all(np.allclose(*pair, atol=1e-4) for pair in zip(found, expected, strict=True))


@pytest.mark.parametrize("engine", ["builtin", "xnnpack"])
def test_the_guard_mends_every_tangle_that_litert_gets_wrong(engine, request):
    runtime, guard = request.getfixturevalue(engine), ProtectReshapedTensors()
    spoilt = [module for module in map(tangle, seeds(200)) if not is_right(runtime, module)]
    assert len(spoilt) >= 3
    for module in spoilt:
        assert guard.run_module(module), str(module)
        assert is_right(runtime, module), str(module)
        LITERT.run(module)  # which may move or remove the copies
        assert is_right(runtime, module), str(module)
