import json
import os

import numpy as np
import pytest

from circle_core import Context, DType, Pipeline, load, ops, save
from circle_core.testing import f32, randn, trace
from circle_interpreter.api import Interpreter
from circle_one_cli import circle_mpqsolver, one_quantize

SAMPLES = randn(12, 1, 16)
FILES = "--input_model recorded.circle --output_model out.circle"
DATA = "--data samples --data_format dir"
NAMES = list("abcdef")


def chain(coarse):
    """Six sums, of which `coarse` and the next have an offset between them that eats the range."""

    def model(g, x):
        offsets = {coarse: 80.0, chr(ord(coarse) + 1): -80.0}
        for name in NAMES:
            x = g.add(x, offsets.get(name, 0.3), name=name)
        return x

    return model


def layer_norm(g, x):
    centred = g.sub(x, g.mean(x, [1], keep_dims=True))
    variance = g.mean(g.mul(centred, centred, name="square"), [1], keep_dims=True, name="variance")
    return g.mul(centred, g.rsqrt(g.add(variance, 1e-5, name="padded"), name="inverse"))


def no_layer_norm(g, x):
    centred = g.sub(x, g.mean(x, [1], keep_dims=True))
    product = g.mean(g.mul(centred, x), [1], keep_dims=True)
    return g.mul(centred, g.rsqrt(g.add(product, 1e-5)))


def softmax(g, x):
    shifted = g.sub(x, g.reduce_max(x, [1], keep_dims=True), name="shifted")
    powers = g.exp(shifted, name="powers")
    return g.div(powers, g.sum(powers, [1], keep_dims=True))


def no_softmax(g, x):
    powers = g.exp(g.sub(x, g.reduce_max(g.abs(x), [1], keep_dims=True)))
    return g.div(powers, g.sum(powers, [1], keep_dims=True))


@pytest.fixture(autouse=True)
def samples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("samples")
    for number, sample in enumerate(SAMPLES):
        sample.tofile(f"samples/{number}")


def record(model):
    module = trace(model, f32(1, 16)).module
    save(module, "float.circle")
    Pipeline(passes="record_minmax", options={"data": "samples"}).run(module)
    save(module, "recorded.circle")


def solve(model, flags):
    record(model)
    assert circle_mpqsolver.main(f"{FILES} {flags}".split()) == 0
    return widened()


def widened():
    nodes = (node for node in load("out.circle").main if not isinstance(node, ops.Quantize))
    wide = (node.result.name for node in nodes if node.result.dtype is DType.INT16)
    return [name.removesuffix("_int16") for name in wide]


def mean_error():
    run = Interpreter(Context.standalone()).run_real
    exact, solved = load("float.circle").main, load("out.circle").main
    return np.mean([np.abs(run(exact, [x])[0] - run(solved, [x])[0]) for x in SAMPLES])


@pytest.mark.parametrize(
    ("coarse", "side", "expected"),
    [
        ("a", "true", "ab"),
        ("a", "auto", "ab"),
        ("e", "false", "ef"),
        ("e", "auto", "ef"),
        ("d", "true", "abcde"),
    ],
)
def test_bisection_stops_just_past_the_coarse_layers(coarse, side, expected):
    assert solve(chain(coarse), f"--bisection {side} {DATA}") == list(expected)


def test_the_ratio_places_the_error_between_both_types():
    errors = {}
    for ratio in (0, 0.05, 1):
        layers = solve(chain("a"), f"--bisection true --qerror_ratio {ratio} {DATA}")
        errors[ratio] = mean_error()
        assert bool(layers) == (ratio < 1)
    assert errors[0] < errors[0.05] <= errors[0] + 0.05 * (errors[1] - errors[0])


def test_visq_s_errors_choose_the_side():
    with open("visq.json", "w") as file:
        json.dump({"error": [{"a": 0.1, "f": 5.0}]}, file)
    assert solve(chain("a"), f"--bisection auto --visq_file visq.json {DATA}") == NAMES


def test_the_recorded_ranges_stay():
    record(chain("a"))
    (SAMPLES[0] * 9).tofile("samples/wider")
    flags = f"{FILES} --bisection false {DATA} --save_min_max --output_dtype float32"
    assert circle_mpqsolver.main(flags.split()) == 0
    graph = load("out.circle").main
    assert graph.inputs[0].qparam.max == (SAMPLES.max(),)
    assert graph.outputs[0].dtype is DType.FLOAT32


@pytest.mark.parametrize(
    ("model", "flag", "expected"),
    [
        (layer_norm, "u8_layernorm_with_s16_variance", ["square", "variance", "padded", "inverse"]),
        (no_layer_norm, "u8_layernorm_with_s16_variance", []),
        (softmax, "u8_softmax_with_s16_sub_exp", ["shifted", "powers"]),
        (no_softmax, "u8_softmax_with_s16_sub_exp", []),
    ],
)
def test_patterns(model, flag, expected, capsys):
    assert solve(model, f"--patterns --{flag}") == expected
    assert ("found nothing" in capsys.readouterr().err) == (not expected)
    assert mean_error() < 0.03


def test_one_quantize_searches():
    record(chain("e"))
    assert (
        one_quantize.main(
            ["-i", "float.circle", "-o", "out.circle", "--ampq", "-d", "samples", "-f", "dir"]
        )
        == 0
    )
    assert widened() == ["e", "f"]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("", "either --bisection or --patterns"),
        ("--patterns", "--patterns goes with"),
        ("--bisection true", "needs --data"),
        (f"--bisection true {DATA} --qerror_ratio 2", "from 0 to 1"),
        (f"--bisection auto {DATA} --visq_file missing", "cannot read missing"),
        (f"--bisection auto {DATA} --visq_file samples/0", "samples/0 is not valid JSON"),
        (f"--bisection true {DATA} --input_model float.circle", "range"),
    ],
)
def test_refusals(flags, complaint, capsys):
    record(chain("a"))
    assert circle_mpqsolver.main(f"{FILES} {flags}".split()) == 255
    assert complaint in capsys.readouterr().err
    assert not os.path.exists("out.circle")
