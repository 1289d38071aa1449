"""`--max-ram`: the model fits on TFLite Micro, gives the same bits, and repeats no work."""

import random
import re
from types import SimpleNamespace

import numpy as np
import pytest

from circle_core import CircleError, Kernel, Pipeline, Registry, UsageError, hookimpl, ops
from circle_core.testing import f32, kinds, randn, random_inputs, trace
from circle_inference.api import multiply_adds
from circle_micro.api import MICRO
from quantizing import quantize
from runtimes import Refused

SAME, VALID = ops.Padding.SAME, ops.Padding.VALID


def fit(module, budget):
    return Pipeline(plugins=[], target="micro", options={"max_ram": budget}).run(module)


def least_arena(module):
    with pytest.raises(CircleError, match="cannot fit") as caught:
        fit(module.copy(), 1)
    return int(re.search(r"least that it can is (\d+) bytes", str(caught.value))[1])


def conv(g, x, channels, size=1, stride=1, **options):
    weights = randn(channels, size, size, x.shape[3]) / size
    return g.conv2d(x, weights, randn(channels), stride_h=stride, stride_w=stride, **options)


def bottleneck(middle):
    """Widens a thin image, applies `middle`, and narrows it again."""
    return trace(lambda g, x: conv(g, middle(g, conv(g, x, 32)), 2), f32(1, 41, 24, 2))


def window(rng):
    stride = rng.choice([1, 1, 2, 3])
    return {
        "stride_h": stride,
        "stride_w": rng.choice([1, 2]),
        "padding": rng.choice([SAME, VALID]),
    }


def depthwise(g, x, rng):
    weights = randn(1, rng.randint(1, 5), rng.randint(1, 3), x.shape[3])
    dilation = {"dilation_h": 2} if rng.random() < 0.3 else {}
    return g.depthwise_conv2d(x, weights, randn(x.shape[3]), **window(rng), **dilation)


def max_pool(g, x, rng):
    return g.max_pool2d(x, filter_h=rng.randint(2, 3), filter_w=2, **window(rng))


def average_pool(g, x, rng):
    return g.average_pool2d(x, filter_h=2, filter_w=2, **window(rng) | {"padding": VALID})


def pad(g, x, rng):
    return g.pad(x, [[0, 0], [rng.randint(0, 2), rng.randint(0, 2)], [1, 0], [0, 0]])


def residual(g, x, rng):
    return g.add(x, g.depthwise_conv2d(x, randn(1, 3, 3, x.shape[3]), randn(x.shape[3])))


def branches(g, x, rng):
    return g.concatenation(conv(g, x, 8, 3), g.logistic(conv(g, x, 24)), axis=-1)


def gain_by_row(g, x, rng):
    return g.mul(x, randn(1, x.shape[1], 1, 1))


LAYERS = depthwise, max_pool, average_pool, pad, residual, branches, gain_by_row


def assert_fits_unchanged(module, budget, micro):
    inputs = random_inputs(module.main)
    expected, work = micro.run(module, inputs), sum(map(multiply_adds, module.main))
    with pytest.raises(Refused):
        micro.run(module, inputs, arena_size=budget)
    assert not fit(module, budget).warnings
    assert all(map(np.array_equal, micro.run(module, inputs, arena_size=budget), expected))
    assert sum(map(multiply_adds, module.main)) <= work


@pytest.mark.parametrize("seed", range(2 * len(LAYERS)))
def test_the_least_budget_is_met_with_the_same_bits(micro, seed):
    rng = random.Random(seed)
    first, second = LAYERS[seed // 2], rng.choice(LAYERS)
    graph = bottleneck(lambda g, x: second(g, first(g, x, rng), rng))
    if seed % 2:
        quantize(
            graph, rng.choice(["int8", "int16x8"]), target="micro", data=[random_inputs(graph)]
        )
    assert_fits_unchanged(graph.module, least_arena(graph.module), micro)


def test_an_inner_image_may_also_be_an_output(micro):
    def layers(g, x):
        thin = conv(g, conv(g, x, 32, 3), 2, 3)
        return thin, conv(g, conv(g, thin, 32), 2, 3, 2)

    module = trace(layers, f32(2, 24, 16, 2)).module
    assert_fits_unchanged(module, least_arena(module), micro)


@pytest.mark.parametrize("most", [3, 5])
def test_stripes_are_joined_as_the_target_allows(most):
    joins = Kernel.narrowed(MICRO.kernels, [(Kernel(max_operands=most), [ops.Concatenation])])
    module = bottleneck(lambda g, x: conv(g, x, 32, 3)).module
    options = {"max_ram": 82_000}
    small = MICRO.derive("small", kernels=joins)
    registry = Registry({"small": SimpleNamespace(circle_targets=hookimpl(lambda: [small]))})
    Pipeline(plugins=[], target="small", options=options).run(module, registry=registry)
    assert max(len(node.operands) for node in module.main if node.kind == "Concatenation") == most


def test_a_looser_budget_takes_fewer_stripes_and_one_that_is_met_takes_none():
    module = bottleneck(lambda g, x: conv(g, x, 32, 3)).module
    counts = []
    for budget in (least_arena(module), 150_000, 300_000):
        trial = module.copy()
        assert fit(trial, budget).facts["arena"]["bytes"] <= budget
        counts.append(kinds(trial.main).count("Conv2D"))
    assert counts[0] > counts[1] > counts[2] == 3


@pytest.mark.parametrize(
    "middle",
    [
        lambda g, x: g.average_pool2d(x, filter_h=3, filter_w=3, padding=SAME),
        lambda g, x: g.reverse_v2(x, [1]),
        lambda g, x: g.mul(x, g.mean(x, [1, 2], keep_dims=True)),
    ],
    ids=["an average over the border", "rows that change places", "a gate from the whole image"],
)
def test_what_stripes_would_change_stays_whole(middle):
    assert least_arena(bottleneck(middle).module) > 4 * 41 * 24 * 32


def test_the_least_budget_is_the_least():
    module = bottleneck(lambda g, x: g.relu(x)).module
    least = least_arena(module)
    with pytest.raises(CircleError, match=f"is {least} bytes"):
        fit(module, least - 1)


@pytest.mark.parametrize(
    ("text", "count"), [("1000", 1000), ("1,000", 1000), ("2K", 2048), ("2 KiB", 2048)]
)
def test_a_budget_is_bytes(text, count):
    with pytest.raises(CircleError, match=f"--max-ram {count};"):
        fit(trace(lambda g, x: g.neg(x), f32(4096)).module, text)


@pytest.mark.parametrize(
    ("target", "budget", "message"),
    [
        ("micro", "1,5M", "takes bytes"),
        ("micro", "-1", "takes bytes"),
        ("litert", "1M", "--target micro"),
    ],
)
def test_a_request_that_makes_no_sense(target, budget, message):
    with pytest.raises(UsageError, match=message):
        Pipeline(target=target, options={"max_ram": budget}).run(bottleneck(lambda g, x: x).module)


def test_the_error_report_sees_the_layers_before_stripes_and_stripping(tmp_path):
    graph = bottleneck(lambda g, x: conv(g, x, 32, 3))
    options = {"max_ram": 50_000, "strip_names": True, "report": tmp_path / "report.html"}
    report = quantize(graph, "int8", target="micro", data=[random_inputs(graph)], **options)
    assert kinds(graph).count("Conv2D") > 3
    assert not [warning for warning in report.warnings if "leaves out" in warning]
