"""Each model here has one known flaw, which the report must find and name."""

import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest

from circle_core import CircleError, Context, Pipeline, UsageError, Value, load, ops, save
from circle_core._cli.main import main
from circle_core.testing import f32, randn, trace
from circle_interpreter.api import Interpreter, from_real, sqnr, to_real
from circle_report import harm
from litert import run_on_litert

SAMPLES = randn(48, 16)
HOSTILE = '</script><img src=x onerror="document.title=1">&\x1b[31m\udcff'


def dense(g, x, name, weights=None, seed=0):
    weights = randn(16, 16, seed=seed) / 4 if weights is None else weights
    return g.fully_connected(x, weights, np.zeros(16), name=name)


def healthy(g, x):
    return dense(g, dense(g, x, "first"), "last", seed=1)


def huge_idle_weight(g, x):
    weights = randn(16, 16) / 4
    weights[:, 0] = 40
    silenced = g.mul(x, np.arange(16).clip(max=1).astype("f"), name="silenced")
    return dense(g, dense(g, silenced, "culprit", weights), "last", seed=1)


def narrow_among_wide(g, x):
    wide, narrow = dense(g, x, "wide", randn(16, 16) * 50), dense(g, x, "culprit", seed=1)
    return g.concatenation(wide, narrow, axis=1, name="joined")


def faint_probabilities(g, x):
    return g.logistic(g.fully_connected(x, randn(16, 16) / 8, np.full(16, -5.0)), name="culprit")


def hostile(g, x):
    return dense(g, g.tanh(dense(g, x, HOSTILE), name="squash"), "last", seed=1)


def reported(model, data=SAMPLES, **options):
    module = trace(model, f32(1, *data.shape[1:])).module
    options = {"quantize": "int8", "data": data, "errors": True} | options
    return module, Pipeline(plugins=[], target="litert", options=options).run(module)


def worst(report):
    return max(report.facts["errors"]["layers"], key=lambda layer: layer["share"])


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (huge_idle_weight, {}, "coarse weights"),
        (huge_idle_weight, {"quantize": "w8"}, "coarse weights"),
        (narrow_among_wide, {}, "range shared with a wider tensor"),
        (faint_probabilities, {}, "range fixed by the kernel"),
    ],
)
def test_finds_the_culprit_and_the_cause(model, options, cause):
    _, report = reported(model, **options)
    assert (worst(report)["name"], worst(report)["cause"]) == ("culprit", cause)
    assert worst(report)["share"] > 0.8
    assert any("culprit" in line and cause in line for line in report.notes)


def test_ranges_that_are_too_narrow_are_clipping():
    _, report = reported(healthy, ranges="percentile", min_percentile=95, max_percentile=5)
    assert worst(report)["cause"] == "clipping"


def test_one_wild_number_is_an_outlier():
    data = randn(200, 16)
    data[3, 3] = 300
    _, report = reported(lambda g, x: g.tanh(x), data)
    assert (worst(report)["operator"], worst(report)["cause"]) == (
        "Input",
        "outliers stretch the range",
    )


def test_a_healthy_model_only_rounds():
    _, report = reported(healthy)
    layers = report.facts["errors"]["layers"]
    assert {layer["cause"] for layer in layers} == {"rounding"}
    assert sum(layer["share"] for layer in layers) == pytest.approx(1)
    assert layers[-1]["accumulated_sqnr"] < layers[-1]["own_sqnr"] - 2


def test_noise_that_never_reaches_an_output_is_harmless():
    def model(g, x):
        faint = g.mul(dense(g, x, "noisy", randn(16, 16) ** 5), 1e-6)
        return g.add(dense(g, x, "clean"), faint)

    layers = {layer["name"]: layer for layer in reported(model)[1].facts["errors"]["layers"]}
    assert layers["noisy"]["own_sqnr"] < layers["clean"]["own_sqnr"]
    assert layers["noisy"]["share"] < 1e-3 < layers["clean"]["share"]


def test_a_rounding_is_counted_once():
    layers = [{"name": "joined", "dtype": "int16"}]
    _, report = reported(narrow_among_wide, layers=layers, output_type="int16")
    shares = {layer["name"]: layer["share"] for layer in report.facts["errors"]["layers"]}
    assert shares["joined"] == 0 < shares["culprit"]


def test_an_attention_mask_is_no_error():
    mask = np.where(np.arange(16) < 10, 0, -1e9).astype("f")
    _, report = reported(lambda g, x: g.softmax(g.add(x, mask)))
    assert min(layer["accumulated_sqnr"] for layer in report.facts["errors"]["layers"]) > 20


@pytest.mark.parametrize(
    "options", [{}, {"quantize": "w8"}, {"input_type": "float32", "output_type": "float32"}]
)
def test_the_figure_is_litert_s(options):
    module, report = reported(healthy, **options)
    original, graph = trace(healthy, f32(1, 16)).module, module.main
    expected = [run_on_litert(original, [x[None]])[0] for x in SAMPLES]
    actual = [run_on_litert(module, [from_real(graph.inputs[0], x[None])])[0] for x in SAMPLES]
    measured = sqnr(np.array(expected), to_real(graph.outputs[0], np.array(actual)))
    errors = report.facts["errors"]
    (output,) = errors["outputs"]
    assert (output["name"], output["sqnr"]) == ("last", pytest.approx(measured, abs=0.2))
    assert errors["layers"][-1]["accumulated_sqnr"] == pytest.approx(measured, abs=0.2)


def test_a_class_index_is_judged_by_its_scores():
    _, report = reported(lambda g, x: g.arg_max(healthy(g, x), 1))
    assert [output["name"] for output in report.facts["errors"]["outputs"]] == ["last"]


def test_a_model_too_large_to_probe_layer_by_layer(monkeypatch):
    def deep(g, x):
        for number in range(40):
            x = g.add(x, {20: 90.0, 21: -90.0}.get(number, 0.01), name=f"sum{number}")
        return x

    monkeypatch.setattr(harm, "_WORK", 1)
    _, report = reported(deep)
    assert worst(report)["name"] in ("sum20", "sum21")


def test_samples_of_different_lengths():
    module = trace(healthy, f32(None, 16)).module
    options = {"quantize": "int8", "data": [[randn(n, 16)] for n in (1, 3, 3, 5)], "errors": True}
    report = Pipeline(plugins=[], options=options).run(module)
    assert 30 < report.facts["errors"]["outputs"][0]["sqnr"] < 45


def large_ones(g, x):
    y = healthy(g, x)
    return g.gather_nd(y, g.node(ops.Where, g.greater(y, 0.5)).result)


def test_shapes_inside_the_model_may_depend_on_the_numbers():
    _, report = reported(lambda g, x: g.sum(g.tanh(large_ones(g, x)), [0]), metrics="mae")
    (output,) = report.facts["errors"]["outputs"]
    assert 15 < output["sqnr"] < 45
    assert worst(report)["name"] in ("input_0", "first", "last")


@pytest.mark.parametrize("options", [{}, {"errors": False, "metrics": "mae"}, {"min_sqnr": 20}])
def test_an_output_whose_shape_depends_on_the_numbers_is_refused(options):
    with pytest.raises(CircleError, match=r"shape depends on the numbers.*\[\d+\] in float"):
        reported(large_ones, **options)


def test_a_model_with_control_flow():
    def branching(g, x):
        branch = g.graph.module.add(trace(lambda g, x: g.tanh(x), f32(1, 16)).copy())
        options = {"then_subgraph_index": branch, "else_subgraph_index": branch}
        chosen = g.node(ops.If, Value.constant([True]), x, types=[x.type], **options).result
        return huge_idle_weight(g, chosen)

    assert worst(reported(branching)[1])["name"] == "culprit"


def test_the_model_is_the_same_with_and_without_a_report():
    assert str(reported(healthy)[0]) == str(reported(healthy, errors=False)[0])


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(trace(huge_idle_weight, f32(1, 16)).module, "float.tflite")
    save(trace(narrow_among_wide, f32(1, 16)).module, "other.tflite")
    np.save("data.npy", SAMPLES)
    save(reported(huge_idle_weight, errors=False)[0], "int8.tflite")


def test_a_model_that_is_quantized_already(files, capsys):
    command = "int8.tflite --plugins none --reference float.tflite --data data.npy --errors --json"
    assert main(command.split()) == 0
    layers = json.loads(capsys.readouterr().out)["facts"]["errors"]["layers"]
    assert max(layers, key=lambda layer: layer["share"])["name"] == "culprit"


def test_a_reference_is_optimised_as_the_model_was(files):
    def scaled(g, x):
        return dense(g, g.relu(g.mul(dense(g, x, "first"), 2.0)), "last", seed=1)

    module = trace(scaled, f32(1, 16)).module
    save(module, "original.tflite")
    options = {"data": "data.npy", "errors": True}
    direct = Pipeline(target="litert", options=options | {"quantize": "int8"}).run(module)
    afterwards = Pipeline(
        plugins=[], target="litert", options=options | {"reference": "original.tflite"}
    )
    assert afterwards.run(module).facts["errors"] == direct.facts["errors"]
    (warning,) = afterwards.replace(options={"reference": "float.tflite"}).run(module).warnings
    assert "leaves out 1 of the float layers" in warning


def test_metrics(files):
    module, original = load("int8.tflite"), load("float.tflite")
    run = Interpreter(Context.standalone()).run_real
    exact = np.array([run_on_litert(original, [row[None]])[0][0] for row in SAMPLES])
    found = [run(module.main, [row[None]])[0][0] for row in SAMPLES]
    error = np.abs(exact - found)
    tops = [np.argsort(-np.array(each), kind="stable")[:, :5] for each in (exact, found)]
    expected = {
        "mae": error.mean(),
        "mse": np.square(error).mean(),
        "mape": 100 * (error / np.abs(exact)).mean(),
        "mpeir": (error.max(axis=1) / np.ptp(exact, axis=1)).mean(),
        "top1_match": (tops[0][:, 0] == tops[1][:, 0]).mean(),
        "top5_match": np.mean([len({*a} & {*b}) / 5 for a, b in zip(*tops, strict=True)]),
    }
    options = {"reference": "float.tflite", "data": "data.npy", "metrics": ",".join(expected)}
    report = Pipeline(plugins=[], options=options).run(module)
    measured = {name: figures["last"] for name, figures in report.facts["metrics"].items()}
    assert measured == pytest.approx(expected, rel=1e-3)
    assert re.fullmatch(r"MAPE for last is [\d.]+%", report.notes[2])


@pytest.mark.parametrize(
    ("flags", "status", "complaint"),
    [
        ("--errors --data data.npy", 2, "give --quantize"),
        ("--errors --quantize w8", 2, "give --data"),
        ("--errors --quantize w8 --data data.npy --reference other.tflite", 2, "leave out"),
        ("--errors --data data.npy --reference missing.tflite", 1, "missing.tflite"),
        ("--errors --data data.npy --reference other.tflite", 1, "gives [1,32], but"),
        ("--metrics mea --quantize w8 --data data.npy", 2, "unknown metric"),
        ("--report float.tflite --quantize w8 --data data.npy", 2, "ends in .html"),
        ("--report no/r.html --quantize w8 --data data.npy", 2, "no folder"),
    ],
)
def test_refusals(files, capsys, flags, status, complaint):
    before = sorted(os.listdir())
    assert main(["float.tflite", "-o", "out.tflite", *flags.split()]) == status
    assert complaint in capsys.readouterr().err
    assert sorted(os.listdir()) == before


def test_outputs_without_signal_are_refused():
    with pytest.raises(CircleError, match="no signal") as caught:
        reported(lambda g, x: g.mul(x, 0.0))
    assert not isinstance(caught.value, UsageError)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def page(tmp_path):
    path = tmp_path / "report.html"
    reported(hostile, report=str(path))
    return path


def test_the_page_escapes_names_and_loads_nothing(page):
    html = page.read_bytes().decode()
    parsed = Page(html)
    names = [tag for tag, _ in parsed.tags]
    assert "img" not in names
    assert names.count("script") == 1
    assert "\x1b" not in html
    shown = '</script><img src=x onerror="document.title=1">&\\x1b[31m\\udcff'
    assert shown in {attributes.get("title") for _, attributes in parsed.tags}
    links = {
        held for _, each in parsed.tags for key, held in each.items() if key in ("src", "href")
    }
    assert links == {f"#{each['id']}" for tag, each in parsed.tags if tag == "tr" and "id" in each}
    assert len(links) == 4
    assert "quantize_weights" in parsed.text


USER = """<script>
const shown = () => [...document.querySelectorAll("#layers tbody tr")]
  .filter((row) => row.offsetHeight).map((row) => row.id);
const headings = [...document.querySelectorAll("th button")];
const field = document.querySelector("input");
const seen = {title: document.title, atFirst: shown()};
seen.bars = [...document.querySelectorAll("#plot a")].map((a) =>
  [...a.querySelectorAll(".weights, .rounding")].reduce((sum, bar) => sum + bar.getBBox().height, 0));
headings.find((button) => button.textContent === "Share").click();
seen.byShare = shown();
field.value = "TANH";
field.dispatchEvent(new Event("input"));
seen.filtered = shown();
document.body.textContent = JSON.stringify(seen);
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_the_page_in_a_browser(page, tmp_path):
    page.write_text(page.read_text("utf-8") + USER, "utf-8")
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
        *(f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", page.as_uri()),
    ]
    dom = subprocess.run(["chromium", *flags], capture_output=True, check=True, timeout=120).stdout
    seen = json.loads(re.search(r"<body>(\{.*\})", dom.decode())[1])
    shares = np.array([layer["share"] for layer in reported(hostile)[1].facts["errors"]["layers"]])
    assert seen["title"] == "Quantization error of int8"
    assert seen["atFirst"] == [f"layer-{number}" for number in range(4)]
    assert seen["byShare"] == [f"layer-{number}" for number in np.argsort(-shares)]
    assert seen["filtered"] == ["layer-2"]
    assert np.divide(seen["bars"], sum(seen["bars"])) == pytest.approx(shares, abs=0.01)
