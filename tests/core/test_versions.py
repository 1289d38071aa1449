"""Operator versions, and the metadata and bytecode that must follow a changed model."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from flatbuffers import flexbuffers

from circle_core import (
    DType,
    ModelError,
    Pipeline,
    QParam,
    TensorType,
    Value,
    from_text,
    load,
    ops,
    to_bytes,
    to_text,
)
from circle_core._files import versions, writer
from circle_core.testing import f32, i32, quantized, randn, trace
from raw_models import adder, make, pack, unpack

ROWS = np.ones((4, 8), np.int8)
BY_ROW, AS_A_WHOLE = QParam([1, 2, 3, 4], [0] * 4, axis=0), QParam(1, 0)


def written(module):
    return unpack(to_bytes(module, ".tflite"))


def metadata(module):
    return dict(load(to_bytes(module, ".tflite")).metadata)


def reread(module, **entries):
    module.metadata += entries.items()
    return load(to_bytes(module, ".tflite"))


def lookup(qparam):
    def build(g, ids):
        table = g.constant(ROWS, qparam=qparam)
        return g.embedding_lookup(ids, table, types=[f32(2, 8)])

    return trace(build, i32(2)).module


def sliced(**options):
    return trace(lambda g, x: g.strided_slice(x, [1], [2], [1], **options), f32(4)).module


@pytest.mark.parametrize(
    ("build", "version"),
    [
        (lambda: lookup(BY_ROW), 4),
        (lambda: lookup(AS_A_WHOLE), 1),
        (lambda: sliced(offset=True), 8),
        (lambda: sliced(new_axis_mask=1), 6),
        (lambda: sliced(), 1),
        (lambda: trace(lambda g, x: g.add(x, x), TensorType(DType.INT64, (2,))).module, 4),
        (lambda: trace(lambda g, x: g.add(x, x), TensorType(DType.INT16, (2,))).module, 5),
        (lambda: trace(lambda g, x: g.add(x, x, qparam=x.qparam), quantized(DType.INT16, 2)).module, 3),
        (lambda: trace(lambda g, x: g.div(x, 2.0), f32(1, 1, 1, 1, 2)).module, 2),
        (lambda: trace(lambda g, x: g.div(x, x), f32(1, 1, 1, 1, 2)).module, 1),
        (lambda: trace(lambda g, x: g.broadcast_to(x, [2, 3]), f32(3)).module, 2),
    ],
)  # fmt: skip
def test_versions_follow_types_granularity_ranks_and_options(build, version):
    assert [code.version for code in written(build()).operatorCodes] == [version]


def test_a_files_version_stays_until_what_it_rests_on_changes():
    module = reread(lookup(AS_A_WHOLE))
    (node,) = module.main
    node.version = 3
    node.input.qparam = QParam(2, 0)
    assert written(module).operatorCodes[0].version == 3
    node.input.qparam = BY_ROW
    assert written(module).operatorCodes[0].version == 4


def test_litert_has_every_version_that_we_write():
    def loads(operator, version):
        model = adder()
        model.operatorCodes = [make("OperatorCode", builtinCode=operator.code, version=version)]
        model.subgraphs[0].operators = []
        try:
            Interpreter(model_content=pack(model))
        except ValueError:
            return False
        return True

    assert not loads(ops.Add, 99)
    for operator, history in versions._LATER_VERSIONS.items():
        assert list(history) == sorted(history)
        assert loads(operator, max(history)), operator


@pytest.mark.parametrize(
    ("stated", "expected"), [(b"1.5.0", b"2.9.0"), (b"2.14.0", b"2.14.0"), (b"", b"2.9.0")]
)
def test_the_least_runtime_is_raised_for_a_new_operator(stated, expected):
    module = reread(trace(lambda g, x: g.neg(x), f32(2)).module)
    module.metadata.append(("min_runtime_version", stated.ljust(16, b"\0")))
    assert metadata(module)["min_runtime_version"] == stated.ljust(16, b"\0")
    result = Value(DType.FLOAT32, (2,), "gelu")
    module.main.insert(ops.Gelu(module.main.outputs, [result]))
    module.main.outputs = [result]
    assert metadata(module)["min_runtime_version"] == expected.ljust(16, b"\0")


def test_control_dependencies_still_order_a_write_before_a_read():
    def build(g, x):
        handle = g.var_handle(shared_name="count", types=[TensorType(DType.RESOURCE, ())])
        for _ in range(70):  # so that positions take two bytes
            x = g.tanh(x)
        g.node(ops.AssignVariable, handle, g.relu(g.mul(x, 3.0)), types=[])
        return g.read_variable(handle, types=[f32(2)])

    edges = bytes([1, 1, 2, 0, 0x92, 1, 0x92, 1, 0x94, 1])  # from 0 to 73, and from 73 to 74
    module = reread(trace(build, f32(2)).module, model_control_dependencies=edges)
    assert metadata(module)["model_control_dependencies"] == edges
    Pipeline(passes="fuse_activation_function").run(module)
    assert [node.kind for node in module.main.nodes[72:]] == ["AssignVariable", "ReadVariable"]
    after = bytes([1, 1, 2, 0, 0x90, 1, 0x90, 1, 0x92, 1])
    assert metadata(module)["model_control_dependencies"] == after


PROGRAMS = [b"first" * 100, b"second" * 5000, b"first" * 100]


def compiled_for_an_npu():
    places = [(4096, 500), (8192, 30000), (4096, 500)]
    model = adder()
    model.operatorCodes.append(make("OperatorCode", builtinCode=32, customCode="DISPATCH_OP"))
    graph = model.subgraphs[0]
    for number, (offset, size) in enumerate(places, 3):
        options = {"bytecode_offset": offset, "bytecode_size": size, "name": f"part {number}"}
        graph.tensors.append(make("Tensor", name=f"t{number}", shape=[2, 3]))
        node = make("Operator", opcodeIndex=1, inputs=[number - 1], outputs=[number])
        node.customOptions = list(flexbuffers.Dumps(options))
        graph.operators.append(node)
    graph.outputs = [5]
    return (pack(model).ljust(4096, b"\0") + PROGRAMS[0]).ljust(8192, b"\0") + PROGRAMS[1]


@pytest.mark.parametrize("way", [lambda module: module, lambda module: from_text(to_text(module))])
def test_an_npus_bytecode_moves_with_the_model(way):
    module = load(compiled_for_an_npu())
    module.description = "longer than the room before the bytecode" * 1000
    file = to_bytes(way(module), ".tflite")
    nodes = unpack(file).subgraphs[0].operators[1:]
    options = [flexbuffers.Loads(bytes(node.customOptions)) for node in nodes]
    assert [
        file[each["bytecode_offset"] :][: each["bytecode_size"]] for each in options
    ] == PROGRAMS
    assert [each["name"] for each in options] == ["part 3", "part 4", "part 5"]
    assert file.count(PROGRAMS[0]) == 1


def test_bytecode_that_is_cut_off_is_refused():
    with pytest.raises(ModelError, match="bytecode lies past its end"):
        load(compiled_for_an_npu()[:-1])


def test_metadata_and_tiny_constants_stay_inside_a_huge_model(monkeypatch):
    monkeypatch.setattr(writer, "FLATBUFFER_LIMIT", 6000)
    module = trace(lambda g, x: g.mul(g.add(x, randn(2000)), 2.0), f32(2000)).module
    module.metadata.append(("labels", b"cat\n" * 500))
    sizes = [
        (each.size, 0 if each.data is None else len(each.data)) for each in written(module).buffers
    ]
    assert sorted(sizes) == [(0, 0), (0, 4), (0, 2000), (8000, 0)]
