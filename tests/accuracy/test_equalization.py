import json

import numpy as np
import pytest

from circle_core import load, save
from circle_core.ops import Activation
from circle_core.testing import assert_same_values, f32, randn, trace
from circle_one_cli.fm_equalize import apply_main, detect_main, main
from litert import assert_same_values as assert_same_on_litert
from litert import run_on_litert

UNEVEN = np.array([0.01, 1, 30, 0.2], np.float32)
IMAGE = f32(1, 6, 6, 4)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def conv(g, x, **options):
    return g.conv2d(x, randn(4, 3, 3, 4) * UNEVEN[:, None, None, None], UNEVEN, **options)


def back(g, x):
    return g.conv2d(x, randn(2, 1, 1, 4), randn(2))


def transposed(g, x, **options):
    return g.transpose_conv([1, 6, 6, 4], randn(4, 3, 3, 4), x, **options)


def pad(g, x, channels=0):
    return g.pad(x, [[0, 0], [1, 1], [1, 1], [0, channels]])


PAIRS = {
    "fused Relu": lambda g, x: back(g, conv(g, x, activation=Activation.RELU)),
    "separate Relu": lambda g, x: back(g, g.relu(conv(g, x))),
    "two between": lambda g, x: back(g, g.max_pool2d(pad(g, conv(g, x)), filter_h=2, filter_w=2)),
    "depth multiplier": lambda g, x: g.depthwise_conv2d(conv(g, x), randn(1, 3, 3, 8), randn(8)),
    "from depthwise": lambda g, x: back(g, g.depthwise_conv2d(x, randn(1, 3, 3, 4), randn(4))),
    "grouped": lambda g, x: g.conv2d(conv(g, x), randn(6, 1, 1, 2), randn(6)),
    "transposed, without bias": lambda g, x: transposed(g, transposed(g, x)),
    "fully connected": lambda g, x: g.fully_connected(
        g.fully_connected(x, randn(5, 4)), randn(3, 5)
    ),
    "instance norm": lambda g, x: back(g, g.instance_norm(x, UNEVEN, randn(4), epsilon=1e-3)),
}

NEAR_MISSES = {
    "Relu6": lambda g, x: back(g, conv(g, x, activation=Activation.RELU6)),
    "transposed with Relu6": lambda g, x: back(g, transposed(g, x, activation=Activation.RELU6)),
    "pool with Relu6": lambda g, x: back(g, g.max_pool2d(conv(g, x), activation=Activation.RELU6)),
    "Gelu": lambda g, x: back(g, g.gelu(conv(g, x))),
    "three between": lambda g, x: back(g, g.relu(pad(g, g.relu(conv(g, x))))),
    "padded channels": lambda g, x: g.conv2d(pad(g, conv(g, x), 4), randn(2, 1, 1, 8), randn(2)),
    "also an output": lambda g, x: [y := conv(g, x), back(g, y)],
    "flattened": lambda g, x: g.fully_connected(conv(g, x), randn(3, 144)),
    "into the filter": lambda g, x: g.fully_connected(x, g.fully_connected(x, randn(4, 4))),
    "computed bias": lambda g, x: back(g, g.conv2d(x, randn(4, 1, 1, 4), g.mean(x, [0, 1, 2]))),
    "channels first": lambda g, x: g.fully_connected(
        g.instance_norm(g.reshape(x, [9, 4, 4]), UNEVEN, UNEVEN), randn(3, 4)
    ),
}


def saved(body):
    graph = trace(body, IMAGE)
    save(graph.module, "in.circle")
    return graph


def patterns():
    with open("patterns.json") as file:
        return json.load(file)


@pytest.mark.parametrize("name", PAIRS)
def test_equalizing_keeps_the_results(name):
    before = saved(PAIRS[name])
    assert main(["-i", "in.circle", "-o", "out.circle", "-f", "patterns.json"]) == 0
    after = load("out.circle").main
    assert len(patterns()) == 1
    assert str(after) != str(before)
    (assert_same_values if name == "instance norm" else assert_same_on_litert)(before, after)


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_what_is_no_pair(name):
    saved(NEAR_MISSES[name])
    assert detect_main(["--input", "in.circle", "--output", "patterns.json"]) == 0
    assert patterns() == []


def test_activations_and_weights_end_with_equal_peaks():
    saved(PAIRS["fused Relu"])
    np.save("data.npy", sample := randn(1, 6, 6, 4))
    assert main(["-i", "in.circle", "-o", "out.circle", "-d", "data.npy"]) == 0
    module = load("out.circle")
    front, last = module.main.nodes
    module.main.outputs = [front.result]
    peaks = run_on_litert(module, [sample])[0].max(axis=(0, 1, 2))
    np.testing.assert_allclose(peaks, np.abs(last.filter.data).max(axis=(0, 1, 2)), rtol=1e-4)


def applied(*changes):
    front, last = saved(PAIRS["fused Relu"]).nodes
    entry = {"front": front.result.name, "back": last.result.name, "type": "ScaleOnly"}
    with open("patterns.json", "w") as file:
        json.dump([entry | change for change in changes], file)
    return apply_main(
        ["--input", "in.circle", "--fme_patterns", "patterns.json", "--output", "out"]
    )


def test_the_last_entry_for_a_pair_counts():
    assert applied({"act_scale": [9] * 4}, {"act_scale": [1] * 4}) == 0
    twice = str(load("out"))
    assert applied({"act_scale": [1] * 4}) == 0
    assert str(load("out")) == twice


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({}, "no act_scale"),
        ({"act_scale": [1, 2]}, "must be 4 numbers"),
        ({"act_scale": [1, 2, 3, -4]}, "not negative"),
        ({"act_scale": [1] * 4, "type": "ScaleShift"}, "ScaleOnly"),
        ({"act_scale": [1] * 4, "front": "stranger"}, "stranger"),
        ({"act_scale": [1] * 4, "back": "conv2d_0"}, "leads to"),
    ],
)
def test_bad_patterns(change, complaint, capsys, tmp_path):
    assert applied(change) == 255
    assert complaint in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
