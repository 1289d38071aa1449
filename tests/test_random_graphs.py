"""On random graphs, no lossless pass changes the results, and the default run leaves nothing to do.

Rules that never come to an end are an error of the driver. Quantized, they do on LiteRT what our
interpreter says that they do.
"""

from functools import cache

import numpy as np
import pytest

from circle_core import Context, Pipeline, Registry, load, save
from circle_core.testing import random_inputs
from circle_interpreter.api import Interpreter
from litert import run_on_litert
from random_graphs import random_graph, seeds

SEEDS = seeds(60)
PLUGINS = ["simplify", "fold", "fuse", "layout", "lower"]
QUANTIZED = [
    ("litert", "int8"), ("litert", "int16x8"), ("xnnpack", "int8"), ("litert", "w8"), ("xnnpack", "w8"),
]  # fmt: skip
NEED_OPTIONS = {"sparsify_tensor"}


@cache
def single_passes():
    return [
        kind(Context.standalone(kind.name, target="litert"))
        for plugin in PLUGINS
        for kind in Registry.default().passes(plugin)
        if not kind.lossy and kind.name not in NEED_OPTIONS
    ]


def interface(module):
    return [(value.name, value.type) for value in (*module.main.inputs, *module.main.outputs)]


def judge_of(before, *, in_place):
    """A function that asserts that a module does what `before` does.

    With `in_place`, LiteRT runs that module as it would for a user, its own faults included.
    """
    inputs = random_inputs(before.main)
    expected = run_on_litert(before, inputs, preserve_all_tensors=True)

    def judge(after, culprit):
        story = f"{culprit} turned\n{before}\ninto\n{after}"
        assert interface(after) == interface(before), story
        actual = run_on_litert(after, inputs, preserve_all_tensors=not in_place)
        for found, wanted in zip(actual, expected, strict=True):
            assert found.shape == wanted.shape, story
            # A result near 0 may be what is left of larger numbers, and has their rounding errors.
            tolerance = 2e-4 * np.abs(wanted).max(initial=1)
            np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance, err_msg=story)

    return judge


@pytest.mark.parametrize("seed", SEEDS)
def test_each_pass_alone_keeps_the_results(seed):
    before = random_graph(seed).module
    judge, module = judge_of(before, in_place=False), before.copy()
    for single in single_passes():
        if single.run_module(module):
            judge(module, single.name)
            module = before.copy()
    assert str(module) == str(before), "a pass changed the graph, but returned False"


@pytest.mark.parametrize("target", ["litert", "circle"])
@pytest.mark.parametrize("seed", SEEDS)
def test_default_run_keeps_the_results_and_leaves_nothing_to_do(seed, target, tmp_path):
    before = random_graph(seed).module
    module, default = before.copy(), Pipeline(target=target)
    changes = default.run(module).changes
    save(module, tmp_path / "once.circle")
    once = load(tmp_path / "once.circle")

    again = default.run(once.copy()).changes
    assert not again, f"a second run did {again} to\n{once}\nwhich came from\n{before}"
    Pipeline(plugins="lower", target="litert").run(once)
    judge_of(before, in_place=True)(once, changes)


def noise(expected, actual):
    """Of each output, over all samples."""
    errors = [
        [np.sum((a - b) ** 2) for a, b in zip(*each, strict=True)]
        for each in zip(expected, actual, strict=True)
    ]
    return np.sum(errors, 0)


@pytest.mark.parametrize("seed", SEEDS)
def test_quantized_graphs_lose_no_more_on_litert_than_we_simulate(seed, builtin, xnnpack):
    target, scheme = QUANTIZED[seed % len(QUANTIZED)]
    before = random_graph(seed).module
    samples = [random_inputs(before.main, seed=number) for number in range(4)]
    expected = [run_on_litert(before, sample, preserve_all_tensors=True) for sample in samples]
    module, options = before.copy(), {"quantize": scheme}
    if scheme != "w8":
        options |= {"data": samples, "input_type": "float32", "output_type": "float32"}
    Pipeline(target=target, options=options).run(module)

    simulator = Interpreter(Context.standalone(target=target), like_target=True)
    simulated = noise(expected, [simulator.run(module.main, sample) for sample in samples])
    signal = noise(expected, [[0] * len(each) for each in expected])
    # Kernels round otherwise than we do, and some interpolate in tables: 10 dB more, or 30 dB.
    allowed = 10 * simulated + signal / 1000 + 1e-6
    for engine in builtin, xnnpack:
        found = noise(expected, [engine.run(module, sample) for sample in samples])
        assert all(found <= allowed), (
            f"{engine.name} {found} {simulated} {signal}: {scheme} turned\n{before}\ninto\n{module}"
        )


def test_the_graphs_give_many_passes_work():
    """Or else the tests above would prove little. The bound is about 5/6 of those that act."""
    modules = [random_graph(seed).module for seed in range(60)]
    at_work = [
        single
        for single in single_passes()
        if any(single.run_module(module.copy()) for module in modules)
    ]
    assert len(at_work) >= 60
