"""Files, interfaces and conditions."""

import os
import random
import re

import numpy as np
import pytest
from google.protobuf import text_format

from circle_core import CircleError, ModelError, PluginError, UsageError, load, run
from circle_core.testing import kinds
from circle_import_tensorflow.schema import GraphDef
from graph_defs import const, node, placeholder
from litert import run_on_litert

A, B = np.float32([[1, -2]]), np.float32([[10, 20]])
TWO_WAYS = (
    placeholder("b", None, 2)
    + placeholder("unused", 3)
    + placeholder("a", None, 2)
    + node("Relu", "inner", "a", T=np.float32)
    + node("Sub", "difference", "inner", "b:0")
    + node("Mul", "product", "inner", [[2.0, 3.0]])
    + node("NoOp", "init")
)


def binary(text):
    return text_format.Parse(text, GraphDef()).SerializeToString()


def interface(module):
    sides = module.main.inputs, module.main.outputs
    return [{value.name: value.shape for value in side} for side in sides]


def values(module, *inputs):
    return [each.tolist() for each in run_on_litert(module, inputs)]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (binary(TWO_WAYS), "graph.pb"),
        (TWO_WAYS, "text.PB"),
        (TWO_WAYS.replace("\n", "\r\n").encode("utf-8-sig"), "graph.pbtxt"),
        (TWO_WAYS.encode("utf-16"), "graph.pbtxt"),
        (TWO_WAYS + 'library { function { signature { name: "f" } } }', "graph.pbtxt"),
    ],
    ids=["binary", "text as .pb", "BOM", "UTF-16", "with a library"],
)
def test_a_plain_interface_is_inferred(convert, content, name):
    module = convert(content, name)
    assert [list(side) for side in interface(module)] == [["b", "a"], ["difference", "product"]]
    assert values(module, B, A) == [[[-9, -20]], [[2, 0]]]


def test_the_flags_choose_and_order_the_interface(convert):
    module = convert(
        TWO_WAYS, input_arrays="inner:0, b", input_shapes="1,2:1,2", output_arrays="difference:0"
    )
    assert interface(module) == [{"inner": (1, 2), "b": (1, 2)}, {"difference": (1, 2)}]
    assert values(module, A, B) == [[[-9, -22]]]


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (TWO_WAYS, {"output_arrays": "diference"}, "did you mean 'difference'"),
        (TWO_WAYS, {"input_arrays": "a"}, "also need b"),
        (TWO_WAYS, {"input_arrays": "a,a:0"}, "names a tensor twice"),
        (
            TWO_WAYS,
            {"input_arrays": "inner,b"},
            "'inner' has no shape; give one with --input-shapes",
        ),
        (TWO_WAYS, {"output_arrays": "inner:1"}, "no translation of its output 'inner:1'"),
        (placeholder("x", 2) + node("Unpack", "u", "x", num=2), {}, "'u' has several outputs"),
        (placeholder("x") + node("Neg", "y", "x"), {}, "'x' has no shape"),
        (node("Neg", "y", "nowhere"), {}, "needs 'nowhere', which nothing computes"),
        (node("Neg", "y", "z") + node("Neg", "z", "y"), {"output_arrays": "y"}, "part of a cycle"),
        (const("y", [1.0]).replace("size: 1", "size: 2000000000"), {}, "oversized"),
        (const("y", [1.0]).replace("size: 1", "size: 2"), {}, "4 bytes for 2 elements"),
        ("node { name: 3 }", {}, "not a GraphDef in text form: 1:14"),
        ("# nothing", {}, "it has no nodes"),
        (binary(TWO_WAYS)[:-3], {}, "damaged or cut short"),
        (b"\x08\x01\x12\x00", {}, "it is a SavedModel"),
    ],
    ids=lambda given: given if len(str(given)) < 40 and isinstance(given, str) else "",
)
def test_an_error_names_its_cause(convert, tmp_path, graph, options, message):
    with pytest.raises((ModelError, UsageError), match=message):
        convert(graph, **options)
    assert not (tmp_path / "out.tflite").exists()


@pytest.mark.parametrize("path", ["folder", "folder/saved_model.pb", "model.keras", "model.h5"])
def test_other_formats_are_told_how_to_freeze(tmp_path, path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/saved_model.pb").write_bytes(b"\x08\x01\x12\x00")
    (tmp_path / "model.keras").write_bytes(b"PK\3\4")
    (tmp_path / "model.h5").write_bytes(b"\x89HDF")
    with pytest.raises(ModelError, match=r"(?s)only TensorFlow can load.*variables_to_constants"):
        run(tmp_path / path)


def test_a_short_list_of_elements_goes_on_with_its_last(convert):
    def listed(name, dtype, elements):
        tensor = f"dtype: {dtype} tensor_shape {{ dim {{ size: 3 }} }} {elements}"
        value = f'attr {{ key: "value" value {{ tensor {{ {tensor} }} }} }}'
        return f'node {{ name: "{name}" op: "Const" {value} }}'

    graph = listed("a", "DT_INT32", "int_val: [1, 2]") + listed("b", "DT_FLOAT", "")
    graph += listed("c", "DT_HALF", "half_val: 15360")
    assert values(convert(graph)) == [[1, 2, 2], [0, 0, 0], [1, 1, 1]]


def condition(flag):
    """`(x + noise) * 5 if flag else x * 2`, as `tf.cond` builds it."""
    return (
        placeholder("x", 1, 2)
        + flag
        + node("Switch", "pivot", "flag", "flag")
        + node("Identity", "no", "pivot")
        + node("Identity", "yes", "pivot:1")
        + node("Switch", "fork", "x", "flag")
        + node("RandomUniform", "noise", [2], "^yes", dtype=np.float32)
        + node("Add", "noisy", "fork:1", "noise")
        + node("Merge", "merged", "fork", "noisy")
        + const("two", 2.0, "^no")
        + const("five", 5.0, "^yes")
        + node("Merge", "gain", "five", "two")
        + node("Mul", "y", "merged", "gain")
    )


@pytest.mark.parametrize(
    "flag",
    [node("PlaceholderWithDefault", "flag", False), node("LogicalNot", "flag", True)],
    ids=["default", "not"],
)
def test_only_the_branch_that_is_taken_is_translated(convert, flag):
    module = convert(condition(flag))
    assert kinds(module.main) == ["Mul"]
    assert values(module, A) == [[[2, -4]]]


@pytest.mark.parametrize(
    ("flag", "options", "message"),
    [
        (const("flag", True), {}, "RandomUniform 'noise': there is no converter"),
        (const("flag", False), {"output_arrays": "noisy"}, "a branch that is never taken"),
        (placeholder("flag", 1, dtype=bool), {}, "only a condition that is a constant"),
        (
            node("PlaceholderWithDefault", "flag", False, dtype=bool, shape=(1,)),
            {"input_arrays": "x,flag"},
            "only a condition that is a constant",
        ),
    ],
    ids=["taken", "dead output", "an input", "a default that is overridden"],
)
def test_a_condition_that_cannot_be_settled(convert, flag, options, message):
    with pytest.raises(ModelError, match=message):
        convert(condition(flag), **options)


def test_a_plugin_adds_a_converter(convert, tmp_path):
    (plugin := tmp_path / "tensorflow_cube.py").write_text(
        "from circle_core import hookimpl\n"
        "@hookimpl\n"
        "def circle_tensorflow_converters():\n"
        "    return {'Raise': lambda build, x, *, to: build.pow(x, to)}\n"
    )
    module = convert(placeholder("x", 1, 2) + node("Raise", "y", "x", to=3.0), plugins=plugin)
    assert values(module, A) == [[[1, -8]]]


def test_a_mutated_graph_is_a_model_or_an_error(tmp_path):
    layers = (
        placeholder("x", 1, 4, 4, 1)
        + node("Conv2D", "c", "x", np.ones((1, 1, 1, 2), "f"), strides=[1] * 4, padding="SAME")
        + node("StridedSlice", "s", "c", [0, 1], [1, 3], [1, 1], shrink_axis_mask=1)
        + node("Mean", "y", "s", [0], keep_dims=True)
    )
    rng, outcomes = random.Random(0), set()
    for _ in range(int(os.environ.get("FUZZ_INPUTS", 300))):
        text = rng.choice([layers, condition(const("flag", False))])
        if rng.random() < 0.5:
            raw = bytearray(binary(text))
            raw[rng.randrange(len(raw))] = rng.choice([0, 1, 2, 255, rng.randrange(256)])
        else:
            words = re.findall(r'"[^"]*"|\S+', text)
            place = rng.randrange(len(words))
            alike = [word for word in words if word[0].isdigit() == words[place][0].isdigit()]
            words[place] = rng.choice([*alike, "-1", "-7", "4000000000"])
            raw = " ".join(words).encode()
        (path := tmp_path / "graph.pb").write_bytes(raw)
        try:
            outcomes.add(type(load(path)).__name__)
        except PluginError:
            raise
        except CircleError:
            outcomes.add("error")
    assert outcomes == {"Module", "error"}
