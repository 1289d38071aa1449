"""circle-inspect, circle-interpreter, circle-opselector, one-pack, one-import-tf and the data sets."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from circle_schema.v0_10.circle.BuiltinOperator import BuiltinOperator

from circle_core import from_text, load, ops, save
from circle_core.testing import kinds
from circle_one_cli.circle_inspect import schema_name
from commands import run
from graph_defs import node, placeholder
from litert import run_on_litert

MODEL = """
graph(%x: f32[1,1,1,2], %gain: f32[2])
  const %filter: f32[2,1,1,2] = [1,2,3,4]
  const %bias: f32[2] = [0,1]
  %conv: f32[1,1,1,2] = Conv2D(%x, %filter, %bias)
  %negative: f32[1,1,1,2] = Neg(%conv)
  %scaled: f32[1,1,1,2] = Mul(%negative, %gain)
  %y: f32[1,1,1,2] = Add(%scaled, %conv)
  return %y
"""
X, GAIN = np.float32([[[[1, 2]]]]), np.float32([2, 3])


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(from_text(MODEL), "in.circle")
    for name, array in {"x0": X, "x1": GAIN}.items():
        array.tofile(name)
        np.save(name, array)


@pytest.mark.parametrize(
    ("flags", "lines"),
    [
        ("--operators", ["CONV_2D", "NEG", "MUL", "ADD"]),
        ("--conv2d_weight --constants", ["CONV_2D,CONST", "filter", "bias"]),
        ("--op_version", ["ADD,1", "CONV_2D,1", "MUL,1", "NEG,1"]),
        ("--tensor_dtype", ["x FLOAT32", "gain FLOAT32"]),
        ("--tensor_shape", ["x [1,1,1,2]", "gain [2]"]),
    ],
)
def test_inspecting(flags, lines, capsys):
    assert run(f"circle-inspect {flags} in.circle") == 0
    assert capsys.readouterr().out.splitlines()[: len(lines)] == lines


def test_operators_have_the_schemas_names():
    codes = {name: code for name, code in vars(BuiltinOperator).items() if name.isupper()}
    declared = [kind for kind in vars(ops).values() if getattr(kind, "code", 32) not in (32, None)]
    named = {schema_name(kind([])): kind.code for kind in declared if kind.code in codes.values()}
    assert len(named) > 200
    assert named.items() <= codes.items()


def test_interpreting():
    assert run("circle-interpreter in.circle x y") == 0
    assert np.fromfile("y0", np.float32).tolist() == [5 - 10, 12 - 36]


@pytest.mark.parametrize("choice", ["--by_id 0,2-3", "--by_name 'y, conv,scaled'"])
def test_selecting_operators_that_are_not_neighbours(choice):
    assert run(f"circle-opselector in.circle out.circle {choice}") == 0
    part = load("out.circle")
    assert [value.name for value in part.main.inputs] == ["x", "negative", "gain"]
    conv, y = run_on_litert(part, [X, X, GAIN])
    assert (conv.ravel().tolist(), y.ravel().tolist()) == ([5, 12], [7, 18])


def test_packing():
    Path("a.cfg").write_text(
        "[onecc]\none-pack=True\n[one-pack]\ninput_path=in.circle\noutput_path=out"
    )
    assert run("onecc -C a.cfg") == 0
    manifest = json.loads(Path("out/in/metadata/MANIFEST").read_text())
    assert (manifest["models"], manifest["model-types"]) == (["in.circle"], ["circle"])
    assert Path("out/in/in.circle").read_bytes() == Path("in.circle").read_bytes()


@pytest.mark.parametrize(("kind", "suffix"), [("rawdata", ""), ("numpy", ".npy")])
def test_a_data_set_calibrates(kind, suffix):
    line = f"x0{suffix} x1{suffix}\n"
    Path("list").write_text(f"{line}\n{line}", "utf-8-sig", newline="\r\n")
    assert run(f"one-create-quant-dataset -i {kind} -l list -p data.h5") == 0
    with h5py.File("data.h5") as file:
        assert list(file["value"]) == ["0", "1"]
    assert run("record-minmax --input_model in.circle --input_data data.h5 --output_model out") == 0
    qparam = load("out").main.outputs[0].qparam
    assert (qparam.min, qparam.max) == ((-24,), (-5,))


def test_importing_a_frozen_graph():
    graph = placeholder("x", None, 2) + node(
        "FakeQuantWithMinMaxArgs", "q", "x", min=0.0, max=255.0
    )
    Path("graph.pbtxt").write_text(graph + node("Neg", "y", "q") + node("Abs", "other", "x"))
    assert run("onecc import tf --v2 -i graph.pbtxt -o out -I x -s 1,2 -O y") == 0
    module = load("out")
    assert (module.format, kinds(module.main)) == (".circle", ["FakeQuant", "Neg"])
    assert run_on_litert(module, [np.float32([[1.2, -3]])])[0].tolist() == [[-1, 0]]


@pytest.mark.parametrize(
    ("line", "status", "complaint"),
    [
        ("circle-inspect in.circle", 255, "say what to list"),
        ("circle-inspect --operators x0", 255, "not a Circle or TFLite model"),
        ("circle-interpreter in.circle absent out", 255, "cannot read absent0"),
        ("circle-interpreter in.circle short out", 255, "short0 has 3 bytes, but 'x' takes 8"),
        ("circle-opselector in.circle out", 1, "either --by_id or --by_name"),
        ("circle-opselector in.circle out --by_id 2-4", 1, "the operators are 0-3"),
        ("circle-opselector in.circle out --by_id 1-", 1, "takes numbers and ranges"),
        ("circle-opselector in.circle out --by_name scald", 1, "did you mean 'scaled'"),
        ("one-pack -i x0 -o out", 255, "not a Circle or TFLite model"),
        ("one-pack -i in.circle -o x0", 255, "cannot make the folder"),
        ("one-create-quant-dataset -i numpy -l raw -p out", 255, "x0 is not a .npy file"),
        ("one-create-quant-dataset -i rawdata -l ragged -p out", 255, "first line has 2 files"),
        ("one-create-quant-dataset -i rawdata -l raw -p x0", 2, "one of the files to read"),
        ("one-import-tf -i g.pbtxt -o g.pbtxt", 255, "would replace g.pbtxt"),
        ("one-import-tf -i x0 -o out", 255, "should end in .pb"),
        ("one-import-onnx -i in.circle -o out", 255, "should end in .onnx"),
    ],
)
def test_a_failure_names_its_cause_and_writes_nothing(line, status, complaint, capsys):
    for name, text in {"short0": "abc", "raw": "x0 x1", "ragged": "x0 x1\nx0"}.items():
        Path(name).write_text(text)
    Path("g.pbtxt").write_text(placeholder("x", 2) + node("Neg", "y", "x"))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert run(line) == status
    assert complaint in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
