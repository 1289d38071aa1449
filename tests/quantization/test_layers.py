import json

import pytest

from circle_core import CircleError, DType, Pipeline, UsageError, ops
from circle_core.testing import f32, kinds, randn, trace
from quantizing import fidelity_on_litert, quantize, with_ranges


def chain():
    def build(g, x):
        first = g.fully_connected(x, randn(8, 8), randn(8), name="block/first")
        scaled = g.mul(first, randn(8), name="block/scaled")
        return g.tanh(scaled, name="last")

    return trace(build, f32(4, 8))


def types(graph):
    return [str(node.result.dtype) for node in graph if "uantize" not in node.kind]


@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        ([{"name": "last", "dtype": "INT16 "}], ["int8", "int8", "int16"]),
        ([{"glob": "block/*", "dtype": "float32"}], ["float32", "float32", "int8"]),
        (
            [{"name": "block/first", "dtype": "int8"}, {"glob": "*", "dtype": "int16x8"}],
            ["int8", "int16", "int16"],
        ),
        (
            [
                {"names": ["absent"], "alternate": {"1": ["last"]}, "dtype": "int16"},
                {"name": "block/first", "dtype": "w8"},
            ],
            ["float32", "int8", "int16"],
        ),
    ],
)
def test_mixed_types_run_on_litert(layers, expected):
    graph = chain()
    assert fidelity_on_litert(graph, "int8", layers=layers) > 15
    assert types(graph) == expected


def test_ones_config_is_read_as_people_save_it(tmp_path):
    layers = [{"name": "block/first", "dtype": "uint8", "granularity": "layer"}]
    config = tmp_path / "config.json"
    text = json.dumps({"default_granularity": "channel", "layers": layers}, indent=2)
    config.write_text(text.replace("\n", "\r\n"), "utf-8-sig")
    graph = with_ranges(chain())
    quantize(graph, "int16", layers=str(config))
    assert types(graph) == ["uint8", "int16", "int16"]
    assert graph.find("block/first").producer.filter.qparam.is_per_tensor


@pytest.mark.parametrize(
    ("layers", "says"),
    [
        ([{"name": "lest", "dtype": "int16"}], "did you mean 'last'"),
        ([{"glob": "head/*", "dtype": "int16"}], "head/"),
        ([{"name": "last", "dtype": "int16"}] * 2, "twice"),
        ([{"name": "input_0", "dtype": "int16"}], "an input or a constant"),
        ([{"name": "last", "dtype": "int8"}], "cannot be mixed with 'int8'"),
        ([{"name": "last", "dtype": "int16", "granularity": "layer"}], "only channel"),
        ([{"name": "last", "dtyp": "int16"}], "did you mean 'dtype'"),
        ([{"name": "last"}], "needs a dtype"),
        ([{"name": "last", "dtype": " "}], "needs a dtype"),
        ([{"names": "last", "dtype": "int16"}], "list of text"),
        ([{"names": ["last"], "alternate": {"1": ["last"]}, "dtype": "int16"}], "both"),
        ([3], "list of tables"),
        ("missing.json", "cannot read missing.json"),
    ],
)
def test_bad_settings_are_refused(layers, says):
    with pytest.raises(CircleError, match=says):
        quantize(with_ranges(chain()), "uint8", layers=layers)


@pytest.mark.parametrize(
    "build",
    [
        lambda g, x: g.reverse_v2(x, [0], name="odd"),
        lambda g, x: g.squared_difference(x, randn(4), name="odd"),
        lambda g, x: g.select_v2(randn(4) > 0, x, 1.0, name="odd"),
    ],
)
def test_any_operator_may_be_named(build):
    graph = with_ranges(trace(build, f32(4)))
    quantize(graph, "uint8", layers=[{"name": "odd", "dtype": "int16"}])
    assert types(graph) == ["int16"]


def test_one_result_of_a_split_names_them_all():
    graph = with_ranges(trace(lambda g, x: g.node(ops.Split, 0, x, num_splits=2).results, f32(4)))
    first, second = (value.name for value in graph.outputs)
    conflict = [{"name": first, "dtype": "uint8"}, {"name": second, "dtype": "int16"}]
    with pytest.raises(UsageError, match="another setting"):
        quantize(graph, "uint8", layers=conflict)
    split = graph.nodes[0]
    quantize(graph, "uint8", layers=conflict[1:])
    assert [result.dtype for result in split.results] == [DType.INT16] * 2


@pytest.mark.parametrize("name", ["block/first", "block/scaled"])
def test_a_name_that_a_fusion_absorbed_still_counts(name):
    graph = chain()
    options = {
        "quantize": "int8",
        "data": [[randn(4, 8)]],
        "layers": [{"name": name, "dtype": "int16"}],
    }
    Pipeline(options=options).run(graph.module)
    assert kinds(graph) == ["Quantize", "FullyConnected", "Quantize", "Tanh"]
    assert types(graph) == ["int16", "int8"]


def test_settings_without_a_scheme_are_refused():
    with pytest.raises(UsageError, match="--quantize"):
        Pipeline(options={"layers": [{"name": "last", "dtype": "int16"}]}).run(chain().module)
