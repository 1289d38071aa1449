"""`--info` describes the model as it is, for people and for programs."""

import json
import re
from pathlib import Path

import pytest

from circle_core import DType, Signature, from_text, save
from circle_core.testing import f32, quantized, randn, trace
from commands import run


@pytest.fixture
def info(tmp_path, capsys):
    def info(module, *flags):
        save(module, path := tmp_path / "model.circle")
        assert run(["circle-run", str(path), "--info", *flags]) == 0
        printed = capsys.readouterr().out
        return json.loads(printed)["facts"]["info"] if "--json" in flags else printed

    return info


def classifier():
    def layers(g, x):
        features = g.neg(g.neg(g.conv2d(x, randn(4, 3, 3, 2), randn(4))))
        return g.tile(features, [1, 1, 1, 2], name="y")

    module = trace(layers, f32(1, 8, 8, 2)).module
    module.signatures = [Signature("serve", 0, {"image": 0}, {"scores": 0})]
    return module


def test_the_facts(info, tmp_path):
    facts = info(classifier(), "--json")
    assert facts["inputs"] == [{"name": "input_0", "type": "float32", "shape": [1, 8, 8, 2]}]
    assert facts["signatures"][0]["outputs"][0] == {**facts["outputs"][0], "name": "scores"}
    assert facts["operators"] == {"Neg": 2, "Conv2D": 1, "Tile": 1}
    assert facts["file_bytes"] == (tmp_path / "model.circle").stat().st_size
    assert facts["constant_bytes"] == 4 * (72 + 4 + 4)
    assert facts["multiply_adds"] == 64 * 72
    assert facts["peak_ram"] == 4 * 64 * (4 + 8)
    assert facts["targets"]["litert"]["runs"]
    assert not facts["targets"]["micro"]["runs"]
    assert facts["targets"]["micro"]["obstacles"] == [
        {"operator": "Tile", "reason": "no kernel", "count": 1}
    ]


def test_what_falls_off_a_delegate_is_slow(info):
    targets = info(classifier(), "--json")["targets"]
    assert [each["operator"] for each in targets["xnnpack"]["slow"]] == ["Tile"]
    assert targets["micro"]["slow"] == []


def test_the_text(info):
    printed = info(classifier())
    assert "output y: float32[1,8,8,8]\nsignature serve\n  input  image: " in printed
    assert re.search(r"4,608 +multiply-adds", printed)
    assert re.search(r"micro +cannot run it as it is\n +no kernel: 1 Tile\n", printed)


def test_with_passes_it_describes_their_result(info):
    facts = info(classifier(), "--json", "--plugins", "default")
    assert "Neg" not in facts["operators"]
    assert facts["file_bytes"] is None


@pytest.mark.parametrize(
    ("layer", "shape", "count"),
    [
        (lambda g, x: g.depthwise_conv2d(x, randn(1, 3, 3, 2), stride_h=2), (1, 8, 8, 2), 32 * 18),
        (lambda g, x: g.fully_connected(x, randn(5, 3)), (None, 3), 15),
        (lambda g, x: g.batch_matmul(x, randn(3, 5), adj_x=True), (2, 3, 4), 2 * 4 * 3 * 5),
        (
            lambda g, x: g.transpose_conv(
                [1, 8, 8, 3], randn(3, 2, 2, 5), x, stride_h=2, stride_w=2
            ),
            (1, 4, 4, 5),
            16 * 60,
        ),
    ],
)
def test_multiply_adds(info, layer, shape, count):
    assert info(trace(layer, f32(*shape)).module, "--json")["multiply_adds"] == count


def test_open_shapes_odd_names_and_quantization(info):
    module = trace(lambda g, x: g.relu(x), quantized(DType.INT8, None, 3, scale=0.5)).module
    module.main.inputs[0].name = "a\x1b[2J\nb"
    printed = info(module)
    assert r"input  a\x1b[2J\nb: int8[?,3], scale 0.5, zero point 0" in printed
    assert "with each unknown dimension as 1" in printed


def test_a_model_without_operators(info):
    assert "0 operators" in info(from_text("graph() return"))


def test_the_manual_lists_every_key(info):
    def keys(facts):
        if isinstance(facts, dict):
            return {*facts, *keys(list(facts.values()))}
        return {key for each in facts for key in keys(each)} if isinstance(facts, list) else set()

    facts = info(classifier(), "--json")
    scaled = info(trace(lambda g, x: x, quantized(DType.INT8, 3)).module, "--json")
    manual = (Path(__file__).parents[2] / "docs/info.md").read_text(encoding="utf-8")
    fixed_keys = keys([facts, scaled]) - {*facts["operators"], *facts["targets"]}
    assert {key for key in fixed_keys if f"`{key}`" not in manual} == set()
