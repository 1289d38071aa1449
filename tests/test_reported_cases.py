"""Cases that users of other tools have reported: from file to file, with LiteRT as the judge."""

import io
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest

import commands
from circle_core import DType, Signature, load, ops, save
from circle_core.testing import f32, i32, kinds, randn, random_inputs, trace
from litert import assert_same_values, on_litert, run_on_litert
from quantizing import sqnr


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_inputs(graph, sample=None):
    """Writes the files that the commands read, and gives the one sample in them."""
    save(graph.module, "in.tflite")
    save(graph.module, "in.circle")
    sample = sample or random_inputs(graph)
    np.savez("data.npz", *sample)
    return sample


def optimized(graph, flags="", sample=None):
    """The graph after the default run, which must have kept its results."""
    sample = write_inputs(graph, sample)
    assert commands.run(f"circle-run in.tflite -o out.tflite {flags}") == 0
    after = load("out.tflite").main
    assert_same_values(graph, after, inputs=sample)
    return after


def quantized(graph, flags=""):
    """The graph in int8, whose every output must still be close."""
    sample = write_inputs(graph)
    line = "circle-run in.tflite -o out.tflite --quantize int8 --data data.npz"
    assert commands.run(f"{line} --input-type float32 --output-type float32 {flags}") == 0
    after = load("out.tflite")
    assert min(map(sqnr, run_on_litert(graph.module, sample), run_on_litert(after, sample))) > 25
    return after.main


def the(operator, graph):
    (node,) = (node for node in graph if isinstance(node, operator))
    return node


@pytest.mark.parametrize("activation", [ops.Activation.NONE, ops.Activation.RELU])
def test_batch_norm_after_a_transposed_convolution_with_a_tall_kernel(activation):
    def build(g, x):
        y = g.transpose_conv([1, 8, 4, 3], randn(3, 5, 1, 2), x, stride_h=2, stride_w=1)
        return g.add(g.mul(y, randn(3)), randn(3, seed=1), activation=activation)

    assert {"Mul", "Add"}.isdisjoint(kinds(optimized(trace(build, f32(1, 4, 4, 2)))))


def test_a_reshape_with_a_wildcard_still_takes_a_batch_of_three():
    def build(g, x):
        rows = g.reshape(g.reshape(x, [-1, 2, 4]), [-1, 8])
        return g.fully_connected(rows, randn(5, 8), randn(5))

    after = optimized(trace(build, f32(None, 4, 2)), sample=[randn(3, 4, 2)])
    assert after.outputs[0].shape == (None, 5)


def test_a_slice_with_computed_bounds_before_a_concatenation():
    def build(g, x, size):
        return g.concatenation(g.slice(x, [0, 0], size), x, axis=1)

    graph = trace(build, f32(2, 6), i32(2))
    after = optimized(graph, sample=[randn(2, 6), np.int32([2, 6])])
    assert_same_values(graph, after, inputs=[randn(2, 6), np.int32([2, 1])])


@pytest.mark.parametrize("keep_dims", [False, True])
@pytest.mark.parametrize("flags", ["", "--plugins default --passes convert_nchw_to_nhwc"])
def test_two_means_in_a_row(flags, keep_dims):
    def build(g, x):
        return g.mean(g.mean(g.relu(x), [3], keep_dims=keep_dims), [2], keep_dims=keep_dims)

    assert kinds(optimized(trace(build, f32(1, 3, 4, 5)), flags)).count("Mean") == 1


def test_float16_weights_are_not_doubled_in_size():
    def build(g, x):
        halves = g.constant(randn(64, 64), DType.FLOAT16)
        y = g.fully_connected(x, g.dequantize(halves, dtype=DType.FLOAT32), randn(64))
        return g.mul(y, randn(64, seed=1))

    optimized(trace(build, f32(1, 64)))
    assert Path("out.tflite").stat().st_size < 1.1 * Path("in.tflite").stat().st_size


@pytest.mark.parametrize("granularity", ["channel", "layer"])
def test_a_vanishing_filter_keeps_its_bias(granularity):
    def build(g, x):
        return g.conv2d(x, randn(2, 1, 1, 3) * np.float32(1e-20), np.float32([-1.2, -1.2]))

    quantized(trace(build, f32(1, 4, 4, 3)), f"--granularity {granularity}")


def test_one_zero_constant_is_a_bias_and_an_operand_of_an_add():
    def build(g, x):
        zeros = g.constant(np.zeros(3, np.float32))
        return g.mul(g.conv2d(x, randn(3, 1, 1, 3), zeros), randn(3)), g.add(x, zeros)

    graph = trace(build, f32(1, 4, 4, 3))
    optimized(graph)
    after = quantized(graph, "--plugins none")
    assert the(ops.Conv2D, after).bias.dtype is DType.INT32
    assert the(ops.Add, after).y.dtype is DType.INT8


def test_one_hot_split_and_pad_in_a_quantized_model():
    def build(g, x, labels):
        left, right = g.node(ops.Split, 1, g.tanh(x), num_splits=2).results
        hot = g.one_hot(labels, 4, np.float32(1), np.float32(0), axis=-1)
        return g.add(g.pad(left, [[0, 0], [1, 1]]), hot), right

    after = quantized(trace(build, f32(1, 4), i32(1)))
    assert the(ops.Split, after).input.is_quantized
    assert the(ops.Pad, after).result.is_quantized


@pytest.mark.parametrize("name", ["product", "scaled", "rectified"])
def test_a_setting_names_a_tensor_that_a_fusion_absorbs(name):
    def build(g, x):
        y = g.fully_connected(x, randn(8, 8), randn(8), name="product")
        return g.tanh(g.relu(g.mul(y, randn(8, seed=1), name="scaled"), name="rectified"))

    Path("layers.json").write_text(json.dumps({"layers": [{"name": name, "dtype": "float32"}]}))
    after = quantized(trace(build, f32(1, 8)), "--layers layers.json")
    assert "Mul" not in kinds(after)
    assert not the(ops.FullyConnected, after).result.is_quantized
    assert the(ops.Tanh, after).result.is_quantized


def test_a_tile_of_one_number_is_not_folded():
    graph = trace(lambda g, x: g.add(x, g.tile([[1.5]], [4096, 4096])), f32(1, 1))
    write_inputs(graph)
    assert commands.run("circle-run in.tflite -o out.tflite") == 0
    assert Path("out.tflite").stat().st_size < 2000
    (sums,) = run_on_litert(load("out.tflite"), [np.float32([[1]])])
    assert sums.shape == (4096, 4096)
    assert (sums == 2.5).all()


def three_heads(g, x):
    def layer(y, size, seed):
        return g.fully_connected(y, randn(size, 8, seed=seed) / 3, randn(size, seed=seed))

    body = g.relu(layer(g.relu(layer(x, 8, 0)), 8, 1))
    return [layer(body, 6, seed) for seed in (2, 3, 4)]


def call_signature(module, x):
    """Real numbers in and out, by the names that an application uses."""
    runner = on_litert(module).get_signature_runner("serve")
    feed = runner.get_input_details()["x"]
    scale, zero_point = feed["quantization"]
    if scale:
        limits = np.iinfo(feed["dtype"])
        x = np.clip(np.rint(x / scale) + zero_point, limits.min, limits.max)
    results = runner(x=x.astype(feed["dtype"]))
    grids = {name: each["quantization"] for name, each in runner.get_output_details().items()}
    return {
        name: (results[name].astype(float) - zero_point) * (scale or 1)
        for name, (scale, zero_point) in grids.items()
    }


RECORD = "record-minmax --input_model in.circle --output_model in.circle && "
WRITING = [
    *commands.FLOAT,
    *commands.QUANTIZING,
    RECORD + "circle-quantizer --quantize_with_minmax float32 uint8 layer in.circle out.circle",
    RECORD + "circle-mpqsolver --input_model in.circle --output_model out.circle"
    " --patterns --u8_softmax_with_s16_sub_exp",
    "fm-equalize -i in.circle -o other.circle -f pairs.json"
    " && fme-apply --input in.circle --fme_patterns pairs.json --output out.circle",
]


def written_by(lines):
    for line in lines.split(" && "):
        assert commands.run(line) == 0
    return Path("out.tflite" if "out.tflite" in lines else "out.circle")


@pytest.mark.parametrize("lines", WRITING)
def test_a_signature_in_another_order_with_metadata_and_a_zip(lines):
    graph, archive = trace(three_heads, f32(1, 8)), io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("labels.txt", "cat")
    before = graph.module
    before.archive, before.metadata = archive.getvalue(), [("TFLITE_METADATA", b"about")]
    before.signatures = [Signature("serve", 0, {"x": 0}, {"scores": 1, "boxes": 2, "count": 0})]
    (x,) = write_inputs(graph, [randn(1, 8)])

    path = written_by(lines)
    after = load(path)
    assert dict(after.metadata)["TFLITE_METADATA"] == b"about"
    with zipfile.ZipFile(path) as members:
        assert members.read("labels.txt") == b"cat"
    if "mpqsolver" in lines:  # LiteRT has no kernel for uint8 with a scale for each channel
        assert commands.run("circle-quantizer --fake_quantize out.circle out.circle") == 0
        after = load(path)
    expected, actual = call_signature(before, x), call_signature(after, x)
    assert actual.keys() == expected.keys()
    assert min(sqnr(expected[name], actual[name]) for name in expected) > 20


ODD_NAMES = [
    "\x1b[2J\x07line\nbreak\r\x9b",
    "</title></script><img src=x>&amp;\"'",
    "../../up/C:\\dir\\%s{0}[*], ",
    b"latin \xe9 \xff\xfe".decode(errors="surrogateescape"),
]


@pytest.fixture
def oddly_named():
    """A graph in whose every name, the graph's own too, there is every oddity."""
    graph = trace(three_heads, f32(1, 8))
    graph.name = "".join(ODD_NAMES)
    for number, value in enumerate(graph.values()):
        value.name = f"{graph.name}{number}"
    write_inputs(graph, [randn(1, 8)])
    return graph


def assert_plain_text(text):
    assert not re.search("[\0-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]|^break", text, re.MULTILINE)


@pytest.mark.parametrize("lines", [*WRITING, *commands.READING])
def test_odd_names_stay_text_and_survive(oddly_named, lines, capsys):
    verbose = " -v" if lines.startswith("circle-run") else " -V"
    if lines in commands.READING:
        assert commands.run(lines + verbose) == 0
    else:
        after = load(written_by(lines + verbose)).main
        for side in ("inputs", "outputs"):
            names = ([value.name for value in getattr(g, side)] for g in (oddly_named, after))
            assert next(names) == next(names)
    assert_plain_text("".join(capsys.readouterr()))


def test_a_cut_at_a_name_with_a_comma(oddly_named):
    inner = oddly_named.nodes[1].result.name
    line = ["circle-run", "in.tflite", "-o", "out.tflite", "--change-outputs", inner]
    assert commands.run(line) == 0
    assert [value.name for value in load("out.tflite").main.outputs] == [inner]


QUANTIZE = "circle-run in.tflite --quantize int8"


def test_odd_names_in_listings_pages_and_dumps(oddly_named, capsys):
    flags = "--errors --report page.html --dump steps --print --explain fuse_activation_function"
    assert commands.run(f"{QUANTIZE} --data data.npz --check --metrics mae {flags}") == 0
    assert_plain_text("".join(capsys.readouterr()))
    page = Path("page.html").read_text(encoding="utf-8")
    assert_plain_text(page)
    assert "&lt;img src=x&gt;" in page
    assert "<img src=x>" not in page
    dumps = list(Path("steps").iterdir())
    assert dumps
    for dump in dumps:
        assert re.fullmatch(r"[\w.+-]+", dump.name)
        assert_plain_text(dump.read_text(encoding="utf-8"))


def test_odd_names_in_json(oddly_named, capsys):
    assert commands.run(f"{QUANTIZE} --data data.npz --check --errors --json") == 0
    printed = capsys.readouterr().out
    assert_plain_text(printed)
    names = [output["name"] for output in json.loads(printed)["facts"]["check"]["lossy_outputs"]]
    assert names == [value.name for value in oddly_named.outputs]


@pytest.mark.parametrize(
    ("saving", "reusing"),
    [
        ("--save-statistics ranges.json", "--statistics ranges.json"),
        ("--min-sqnr 45 --save-choice choice.toml", "--pipeline choice.toml"),
    ],
)
def test_odd_names_in_stored_files_find_their_tensors_again(oddly_named, saving, reusing):
    assert commands.run(f"{QUANTIZE} --data data.npz -o first.tflite {saving}") == 0
    assert commands.run(f"{QUANTIZE} -o second.tflite {reusing}") == 0
    assert Path("first.tflite").read_bytes() == Path("second.tflite").read_bytes()
