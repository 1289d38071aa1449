"""The search for an SQNR, judged on LiteRT with samples that it has not seen."""

import os

import numpy as np
import pytest

from circle_core import (
    CircleError,
    DType,
    Module,
    Pipeline,
    Signature,
    TensorType,
    ops,
    save,
    to_bytes,
)
from circle_core._cli.main import main
from circle_core.testing import f32, i32, randn, trace
from circle_interpreter.api import from_real, sqnr, to_real
from litert import run_on_litert
from quantizing import loss_on_litert

SAMPLES, UNSEEN = np.split(np.random.default_rng(0).uniform(-1, 1, (240, 16)).astype("f"), [200])


def dense(g, x, name, seed, scale=1.0, bias=0.0):
    return g.fully_connected(
        x, randn(16, 16, seed=seed) * scale / 4, np.full(16, bias, "f"), name=name
    )


def chain(g, x):
    return dense(g, dense(g, dense(g, x, "a", 0), "b", 1), "c", 2)


def offset(g, x):
    """Between `up` and `down` the signal rides on an offset that takes nearly all of the range."""
    lifted = dense(g, dense(g, x, "first", 0), "up", 1, bias=100.0)
    return dense(g, g.sub(lifted, 100.0, name="down"), "last", 2)


def huge_idle_weight(g, x):
    weights = randn(16, 16) / 4
    weights[:, 0] = 40
    silenced = g.mul(x, np.arange(16).clip(max=1).astype("f"))
    return dense(g, g.fully_connected(silenced, weights, np.zeros(16), name="coarse"), "last", 1)


def detector(g, x):
    features = dense(g, dense(g, x, "stem", 0), "features", 1)
    boxes = g.mul(g.logistic(dense(g, features, "box_logits", 2, 4)), 416.0, name="boxes")
    scores = g.logistic(dense(g, features, "score_logits", 3, 4), name="scores")
    return g.reshape(g.concatenation(boxes, scores, axis=1, name="joined"), [1, 2, 16], name="out")


def quantized(model, target="litert", **options):
    module = trace(model, f32(1, 16)).module
    options = {"quantize": "int8", "data": SAMPLES} | options
    return module, Pipeline(plugins=[], target=target, options=options).run(module)


def on_litert(module, rows=UNSEEN):
    content, (x,), (y,) = to_bytes(module, ".tflite"), module.main.inputs, module.main.outputs
    results = [run_on_litert(content, [from_real(x, row[None])])[0] for row in rows]
    return to_real(y, np.concatenate(results))


def unseen_sqnr(model, module, where=slice(None)):
    expected = on_litert(trace(model, f32(1, 16)).module)
    return sqnr(expected[:, where], on_litert(module)[:, where])


def chosen(report):
    return {layer["name"]: layer["dtype"] for layer in report.facts["mixed_precision"]["layers"]}


@pytest.mark.parametrize(
    ("model", "options", "choice"),
    [
        (offset, {}, {"up": "w8", "down": "float32"}),
        (offset, {"integer_only": True}, {"up": "int16", "down": "int16"}),
        (offset, {"target": "micro"}, {"up": "int16", "down": "int16"}),
        (huge_idle_weight, {"target": "micro"}, {"coarse": "float32"}),
    ],
)
def test_the_harmful_operators_get_the_form_that_is_cheapest_on_the_target(model, options, choice):
    assert unseen_sqnr(model, quantized(model)[0]) < 20
    module, report = quantized(model, min_sqnr=25, **options)
    assert chosen(report) == choice
    assert unseen_sqnr(model, module) > 25


def test_the_search_stops_near_the_budget():
    def deep(g, x):
        for number in range(12):
            x = g.add(x, dense(g, x, f"layer_{number}", number, scale=0.2))
        return x

    module, report = quantized(deep, "micro", min_sqnr=33)
    assert 0 < len(chosen(report)) < 24
    assert 33 < unseen_sqnr(deep, module) < 36


def test_the_budget_holds_for_inputs_beyond_the_calibrated_ranges():
    """Each new record of a long-tailed tensor would be clipped, which no calibration sample is."""

    def long_tailed(g, x):
        return dense(g, g.exp(dense(g, x, "first", 0, scale=3)), "last", 1)

    few = SAMPLES[:16]
    plain, _ = quantized(long_tailed, data=few)
    expected = on_litert(trace(long_tailed, f32(1, 16)).module, few)
    assert sqnr(expected, on_litert(plain, few)) > 25 > 15 > unseen_sqnr(long_tailed, plain)
    assert unseen_sqnr(long_tailed, quantized(long_tailed, data=few, min_sqnr=20)[0]) > 20


def test_every_signature_that_has_data_reaches_the_budget():
    def two_signatures():
        graphs = [trace(model, f32(1, 16)).module.main.copy() for model in (chain, offset)]
        module = Module(graphs)
        module.signatures = [
            Signature(key, index, {"x": 0}, {"y": 0}) for index, key in enumerate(["easy", "hard"])
        ]
        return module

    def hard(module):
        graph = module.graphs[1]
        return Module([graph.copy()])

    module = two_signatures()
    options = {"quantize": "int8", "data": {"easy": SAMPLES, "hard": SAMPLES}, "min_sqnr": 25}
    report = Pipeline(plugins=[], target="litert", options=options).run(module)
    assert chosen(report).keys() == {"up", "down"}
    assert unseen_sqnr(offset, hard(module)) > 25


def twin_signatures():
    module = Module([trace(offset, f32(1, 16)).module.main.copy() for _ in range(2)])
    module.signatures = [Signature(key, n, {"x": 0}, {"y": 0}) for n, key in enumerate("ab")]
    return module


@pytest.mark.parametrize(
    "options",
    [
        {"min_sqnr": 25},
        {"min_sqnr": 25, "integer_only": True},
        {"layers": [{"names": ["up", "down"], "dtype": "int16"}]},
    ],
)
def test_a_float_signature_stays_float_though_another_has_its_names(options):
    module = twin_signatures()
    options = {"quantize": "int8", "data": {"a": SAMPLES}, "float_signatures": ["b"]} | options
    Pipeline(plugins=[], target="litert", options=options).run(module)
    assert unseen_sqnr(offset, Module([module.graphs[0].copy()])) > 25
    assert {value.dtype for value in module.graphs[1].values()} == {DType.FLOAT32}


@pytest.mark.parametrize("layers", [[], [{"operator": "AssignVariable", "dtype": "int8"}]])
def test_a_model_with_state_reaches_the_budget(layers):
    def streaming(g, x):
        past = g.var_handle(shared_name="past", types=[TensorType(DType.RESOURCE, ())])
        g.call_once(init_subgraph_index=1)
        result = g.add(g.read_variable(past, types=[x.type]), offset(g, x))
        g.assign_variable(past, g.tanh(x))
        return result

    def start(g):
        past = g.var_handle(shared_name="past", types=[TensorType(DType.RESOURCE, ())])
        g.assign_variable(past, np.zeros((1, 16), "f"))
        return []

    module = trace(streaming, f32(1, 16)).module
    module.add(trace(start))
    stream = [[row[None]] for row in SAMPLES]
    loss, report = loss_on_litert(module, "int8", stream, min_sqnr=25, layers=layers)
    assert loss > 25
    assert {"up", "down"} <= {
        each.get("name") for each in report.facts["mixed_precision"]["layers"]
    }


def test_a_budget_that_is_met_changes_nothing():
    assert to_bytes(quantized(chain, min_sqnr=20)[0], ".tflite") == to_bytes(
        quantized(chain)[0], ".tflite"
    )


@pytest.mark.parametrize(
    ("options", "budget"),
    [({}, 40), ({"quantize": "int16x8"}, 45), ({"quantize": "w4"}, 25), ({"effort": "high"}, 40)],
)
def test_the_budget_holds_in_each_scheme(options, budget):
    module, report = quantized(chain, min_sqnr=budget, **options)
    assert chosen(report)
    assert unseen_sqnr(chain, module) > budget


def test_an_embedding_table_is_widened_too():
    ids = np.arange(64, dtype=np.int32).reshape(16, 4)
    module = trace(lambda g, ids: g.gather(randn(64, 32), ids, name="rows"), i32(4)).module
    options = {"quantize": "w4", "data": [[row] for row in ids], "min_sqnr": 30}
    report = Pipeline(plugins=[], options=options).run(module)
    assert chosen(report) == {"rows": "w8"}
    assert sqnr(randn(64, 32)[:4], run_on_litert(module, [ids[0]])[0]) > 30


def test_a_plain_run_warns_of_a_detector_s_scores():
    module, report = quantized(detector)
    assert unseen_sqnr(detector, module) > 25  # which hides that the scores are gone
    assert unseen_sqnr(detector, module, 1) < 6
    assert any("'scores'" in warning and "levels" in warning for warning in report.warnings)


def test_the_search_saves_a_detector_s_scores():
    module, report = quantized(detector, min_sqnr=20)
    assert unseen_sqnr(detector, module, 1) > 20
    assert chosen(report).keys() <= {"boxes", "scores", "joined", "out"}
    assert report.warnings == ["the output 'out' becomes float32; --output-type would hold it"]


def test_the_user_s_settings_stay():
    layers = [{"glob": "fir*", "dtype": "float32"}, {"name": "last", "dtype": "int8"}]
    module, report = quantized(offset, min_sqnr=25, layers=layers, input_type="float32")
    types = [node.result.dtype for node in module.main if isinstance(node, ops.FullyConnected)]
    assert types == [DType.FLOAT32, DType.FLOAT32, DType.INT8]
    assert module.main.inputs[0].dtype is DType.FLOAT32
    assert report.facts["mixed_precision"]["layers"] == [
        *layers,
        {"name": "up", "dtype": "w8"},
        {"name": "down", "dtype": "float32"},
    ]


def test_operators_of_one_name_move_together():
    def namesakes(g, x):
        result = offset(g, x)
        for node in g.graph:
            node.result.name = "same"
        return result

    module, _ = quantized(namesakes, min_sqnr=25)
    assert unseen_sqnr(namesakes, module) > 25


@pytest.mark.parametrize(
    ("model", "options", "complaint"),
    [
        (huge_idle_weight, {"min_sqnr": 25, "integer_only": True}, "loosen --integer-only"),
        (detector, {"min_sqnr": 20, "output_type": "int8"}, "'scores in out' has .* --output-type"),
        (offset, {"min_sqnr": 25, "layers": [{"name": "up", "dtype": "int8"}]}, "loosen --layers"),
        (chain, {"min_sqnr": 200}, "unless the whole model stays float"),
    ],
)
def test_says_so_if_the_budget_is_out_of_reach(model, options, complaint):
    with pytest.raises(CircleError, match=f"dB cannot be reached.*{complaint}"):
        quantized(model, **options)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(trace(detector, f32(1, 16)).module, "in.tflite")
    np.save("data.npy", SAMPLES)
    return tmp_path


@pytest.mark.parametrize("effort", ["normal", "high"])
def test_the_saved_choice_gives_the_same_file_without_a_search(files, effort):
    search = f"--quantize int8 --data data.npy --min-sqnr 20 --save-choice c.toml --effort {effort}"
    assert main(f"in.tflite -o searched.tflite {search}".split()) == 0
    assert main(["in.tflite", "-o", "replayed.tflite", "--pipeline", "c.toml"]) == 0
    assert (files / "searched.tflite").read_bytes() == (files / "replayed.tflite").read_bytes()
    assert "meet_sqnr" not in [step.name for step in Pipeline.load("c.toml").plan()]


@pytest.mark.parametrize(
    ("flags", "status", "complaint"),
    [
        ("--min-sqnr 20 --data data.npy", 2, "--quantize"),
        ("--min-sqnr 20 --quantize int8", 2, "--data"),
        ("--min-sqnr nan --quantize int8 --data data.npy", 2, "finite"),
        ("--save-choice c.toml --quantize int8 --data data.npy", 2, "needs --min-sqnr"),
        ("--min-sqnr 20 --save-choice in.tflite --quantize int8 --data data.npy", 2, ".toml"),
        ("--min-sqnr 200 --save-choice c.toml --quantize int8 --data data.npy", 1, "cannot be"),
        ("--bisection front --quantize int16x8 --data data.npy", 2, "only int8 and uint8"),
        ("--bisection front --quantize uint8 --data data.npy", 2, "litert has no 16-bit scheme"),
    ],
)
def test_refusals(files, capsys, flags, status, complaint):
    assert main(["in.tflite", "-o", "out.tflite", *flags.split()]) == status
    assert complaint in capsys.readouterr().err
    assert sorted(os.listdir()) == ["data.npy", "in.tflite"]
