"""Reading and writing loses nothing."""

import io
import pickle
import zipfile

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as tflite

from circle_core import DType, ModelError, Value, load, ops, save, to_bytes
from circle_core._files import writer
from circle_core.testing import f32, randn, trace
from litert import run_on_litert
from raw_models import Handmade, adder, buffer, make, pack, plain, unpack

X = np.zeros((2, 3), np.float32)
SUM = [[1, 2, 3]] * 2


def again(model):
    return unpack(to_bytes(load(pack(model))))


def edited(module):
    graph = module.main
    negated = Value(*graph.outputs[0].type, "negated")
    graph.insert(ops.Neg(graph.outputs[:1], [negated]))
    graph.outputs = [negated]
    return module


def with_metadata(model, name, raw=b"\1\2\3\4"):
    model.buffers.append(buffer(np.frombuffer(raw, np.uint8)))
    model.metadata = [
        *(model.metadata or []),
        make("Metadata", name=name, buffer=len(model.buffers) - 1),
    ]
    return model


def zipped(prefix):
    file = io.BytesIO(prefix)
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
        archive.writestr("vocabulary.txt", "a" * 1000)
    return file.getvalue()


def signed(model):
    entries = [
        [make("TensorMap", name=name, tensorIndex=index)] for name, index in (("in", 0), ("out", 2))
    ]
    model.signatureDefs = [
        make("SignatureDef", signatureKey="serve", inputs=entries[0], outputs=entries[1])
    ]
    return model


def test_an_untouched_model_keeps_every_field_and_number():
    model = with_metadata(signed(adder()), "min_runtime_version")
    model.description = "made by hand"
    graph = model.subgraphs[0]
    graph.debugMetadataIndex = 4
    x, weights, _ = graph.tensors
    x.shape, x.shapeSignature = [2, 3], [-1, 3]
    x.variantTensors = [make("VariantSubType", shape=[1], type=2, hasRank=True)]
    x.quantization = make("QuantizationParameters", min=[-1.0], max=[2.5])
    weights.name = b"\xff\n<b>"
    graph.tensors += [
        make("Tensor", name="unused", shape=[7]),
        make("Tensor", name="state", shape=[0], type=9, isVariable=True),
    ]
    graph.tensors[4].quantization = make("QuantizationParameters", scale=[0.5], zeroPoint=[3])
    add = graph.operators[0]
    add.intermediates, add.mutatingVariableInputs, add.debugMetadataIndex = [4], [False, True], 2
    model.operatorCodes[0].version = 4
    assert plain(again(model)) == plain(unpack(pack(model)))


@pytest.mark.parametrize(
    ("tag", "details"),
    [
        (1, make("CustomQuantization", custom=[1, 2, 3])),
        (2, make("BlockwiseQuantization", scales=3, zeroPoints=-1, blockSize=32)),
        (
            3,
            make(
                "MultiAxisQuantization",
                scales=3,
                zeroPoints=-1,
                blockSize=2,
                quantizedDimensions=[0, 1],
            ),
        ),
    ],
)
def test_quantization_details_follow_their_tensors_through_a_change(tag, details):
    model = adder()
    model.subgraphs[0].tensors.append(make("Tensor", name="scales", shape=[3], buffer=1))
    model.subgraphs[0].tensors[1].quantization = make(
        "QuantizationParameters", detailsType=tag, details=details
    )
    tensors = unpack(to_bytes(edited(load(pack(model)).copy()))).subgraphs[0].tensors
    found = tensors[1].quantization.details
    if tag > 1:
        assert tensors[found.scales].name == b"scales"
        found.scales = details.scales
    assert plain(found) == plain(details)


def test_sparse_constants_keep_their_encoding_and_read_as_dense():
    model = adder()
    rows = make("DimensionMetadata", denseSize=2)
    columns = make(
        "DimensionMetadata", format=1,
        arraySegmentsType=2, arraySegments=make("Uint16Vector", values=[0, 1, 3]),
        arrayIndicesType=3, arrayIndices=make("Uint8Vector", values=[2, 0, 1]),
    )  # fmt: skip
    weights = model.subgraphs[0].tensors[1]
    weights.shape = [2, 3]
    weights.sparsity = make(
        "SparsityParameters", traversalOrder=[0, 1], dimMetadata=[rows, columns]
    )
    assert plain(again(model)) == plain(unpack(pack(model)))
    value = load(pack(model)).main.find("weights")
    assert not value.is_constant
    assert value.data.tolist() == [[0, 0, 1], [2, 3, 0]]


@pytest.mark.parametrize(
    ("dtype", "elements", "raw"),
    [
        (DType.INT4, [-8, 7, -1], b"\x78\x0f"),
        (DType.UINT4, [8, 7, 15], b"\x78\x0f"),
        (DType.INT2, [-2, 1, 0, -1, 1], b"\xc6\x01"),
        (DType.BOOL, [True, False], b"\1\0"),
        (DType.STRING, [b"ab", b""], np.int32([2, 16, 18, 18]).tobytes() + b"ab"),
    ],
)
def test_packed_elements(dtype, elements, raw):
    graph = trace(lambda g: g.constant(elements, dtype, "packed"))
    file = to_bytes(graph.module, ".tflite")
    assert bytes(unpack(file).buffers[1].data) == raw
    assert load(file).main.outputs[0].data.tolist() == elements


def test_uint4_changes_its_code_with_the_format():
    module = trace(lambda g: g.constant([1, 2], DType.UINT4)).module
    codes = [
        unpack(to_bytes(module, suffix)).subgraphs[0].tensors[0].type
        for suffix in (".circle", ".tflite")
    ]
    assert codes == [-1, 20]


def test_data_is_aligned_and_equal_constants_share_a_buffer():
    big = randn(40_000)
    nearly = np.concatenate([big[:-1], [7]])
    graph = trace(
        lambda g: [g.constant(data) for data in (big, [1.0], big, nearly, [0.0], [-0.0], [1.0])]
    )
    file = to_bytes(graph.module, ".tflite")
    assert [tensor.buffer for tensor in unpack(file).subgraphs[0].tensors] == [1, 2, 1, 3, 4, 5, 2]
    root = tflite.Model.GetRootAs(file)
    tables = [root.Buffers(number)._tab for number in range(1, 6)]
    assert [table.Vector(table.Offset(4)) % 16 for table in tables] == [0] * 5


def test_large_constants_that_are_changed_alike_share_a_buffer_again():
    table = Value.constant(randn(40_000))
    changed = [table.derive(function) for function in (np.negative, np.abs, np.negative)]
    changed.append(changed[0].derive(np.abs))
    file = to_bytes(trace(lambda g: changed).module, ".tflite")
    assert [tensor.buffer for tensor in unpack(file).subgraphs[0].tensors] == [1, 2, 1, 2]
    assert np.array_equal(load(file).main.outputs[3].data, np.abs(table.data))


def test_data_outside_the_flatbuffer_is_brought_inside():
    model = adder()
    model.buffers[1] = make("Buffer", offset=4096, size=12)
    file = to_bytes(load(pack(model).ljust(4096, b"\0") + np.float32([1, 2, 3]).tobytes()))
    assert unpack(file).buffers[1].offset == 0
    assert run_on_litert(file, [X])[0].tolist() == SUM


def test_data_goes_outside_when_a_flatbuffer_cannot_hold_it(monkeypatch):
    monkeypatch.setattr(writer, "FLATBUFFER_LIMIT", 2000)
    graph = trace(lambda g, x: g.add(g.mul(x, randn(501)), randn(501, seed=1)), f32(501))
    file = to_bytes(graph.module, ".tflite")
    assert [entry.offset % 16 for entry in unpack(file).buffers if entry.offset > 1] == [0, 0]
    for source in (file, load(file)):
        (result,) = run_on_litert(source, [np.ones(501, np.float32)])
        np.testing.assert_allclose(result, randn(501) + randn(501, seed=1))


def test_an_appended_zip_moves_with_the_model():
    file = to_bytes(edited(load(zipped(pack(adder())))), ".circle")
    archive = zipfile.ZipFile(io.BytesIO(file))
    assert archive.read("labels.txt") == b"cat\ndog\n"
    assert int.from_bytes(file[-6:-2], "little") == archive.start_dir  # its offsets are absolute
    assert zipfile.ZipFile(io.BytesIO(load(file).archive)).namelist() == [
        "labels.txt",
        "vocabulary.txt",
    ]


def test_a_zip_inside_a_buffer_is_no_archive():
    file = to_bytes(load(pack(with_metadata(adder(), "bundle", zipped(b"")))))
    assert load(file).archive is None


def newer_options(out):
    text = out.CreateString("from the future")
    return lambda: (
        out.PrependInt8Slot(0, 1, 0),
        out.PrependUOffsetTRelativeSlot(5, text, 0),
        out.PrependInt64Slot(6, 1 << 40, 0),
    )


@pytest.mark.parametrize(("code", "tag"), [(0, 11), (0, 200), (300, 11), (300, 200)])
def test_unknown_operators_and_options_pass_through(code, tag):
    model = adder()
    model.operatorCodes = [
        make("OperatorCode", builtinCode=code, deprecatedBuiltinCode=min(code, 127))
    ]
    add = model.subgraphs[0].operators[0]
    add.builtinOptionsType, add.builtinOptions = tag, Handmade(7, newer_options)
    module = edited(load(to_bytes(load(pack(model)))))
    assert module.main.nodes[0].is_opaque
    root = tflite.Model.GetRootAs(to_bytes(module))
    operator = root.Subgraphs(0).Operators(0)
    table = operator.BuiltinOptions()
    assert (root.OperatorCodes(0).BuiltinCode(), operator.BuiltinOptionsType()) == (code, tag)
    assert table.String(table.Pos + table.Offset(4 + 2 * 5)) == b"from the future"
    field = table.Pos + table.Offset(4 + 2 * 6)
    assert (field % 8, int.from_bytes(table.Bytes[field : field + 8], "little")) == (0, 1 << 40)
    with pytest.raises(ModelError, match="newer than our schema"):
        to_bytes(module, ".circle")


def test_custom_options_are_kept_as_bytes():
    model = adder()
    model.operatorCodes = [
        make("OperatorCode", builtinCode=32, deprecatedBuiltinCode=32, customCode="npu")
    ]
    model.subgraphs[0].operators = [
        make("Operator", inputs=[0, -1], outputs=[2], customOptions=[9, 8, 7])
    ]
    found = again(model)
    assert plain(found.subgraphs[0].operators) == plain(model.subgraphs[0].operators)
    assert found.operatorCodes[0].customCode == b"npu"


@pytest.mark.parametrize(
    ("byte", "wide", "kind"), [(18, 0, ops.Mul), (0, 18, ops.Mul), (-2, 0, ops.InstanceNorm)]
)
def test_either_field_may_hold_the_code(byte, wide, kind):
    model = adder()
    model.operatorCodes = [make("OperatorCode", deprecatedBuiltinCode=byte, builtinCode=wide)]
    model.subgraphs[0].operators = [
        make("Operator", inputs=[0, 1, 1][: 2 + (byte < 0)], outputs=[2])
    ]
    assert type(load(pack(model, b"CIR0")).main.nodes[0]) is kind


def test_a_memory_plan_is_dropped_only_once_the_graph_changes(tmp_path):
    model = with_metadata(with_metadata(adder(), "OfflineMemoryAllocation"), "TFLITE_METADATA")
    assert len(again(model).metadata) == 2
    warnings = []
    save(edited(load(pack(model))), tmp_path / "out.tflite", warn=warnings.append)
    assert [name for name, _ in load(tmp_path / "out.tflite").metadata] == ["TFLITE_METADATA"]
    assert ["OfflineMemoryAllocation" in warnings[0], "TFLITE_METADATA" in warnings[1]] == [
        True,
        True,
    ]


def test_packed_weights_are_copied_but_never_rewritten():
    model = with_metadata(adder(), "COMPRESSION_METADATA")
    model.buffers[1] = buffer(np.uint8([5]))
    model.buffers.append(buffer(np.float32([0.5, 1.5])))  # a table that only the metadata refers to
    assert plain(again(model).buffers[:4]) == plain(model.buffers)
    with pytest.raises(ModelError, match="COMPRESSION_METADATA"):
        to_bytes(edited(load(pack(model))))


@pytest.mark.parametrize(
    ("build", "suffix", "named"),
    [
        (lambda g, x: g.rms_norm(x, randn(4)), ".tflite", "RmsNorm"),
        (lambda g, x: g.cast(x, dtype=DType.MXINT8), ".tflite", "mxint8"),
        (lambda g, x: g.cast(x, dtype=DType.INT2), ".circle", "int2"),
        (lambda g, x: g.fully_connected(x, randn(2, 4), quant_spec=b"?"), ".circle", "quant_spec"),
        (
            lambda g, x: g.fully_connected(
                x, randn(16, 4), weights_format=ops.WeightsFormat.SHUFFLED16x1FLOAT32
            ),
            ".tflite",
            "SHUFFLED16x1FLOAT32",
        ),
    ],
)
def test_what_a_format_lacks_is_refused_by_name(build, suffix, named):
    with pytest.raises(ModelError, match=named):
        to_bytes(trace(build, f32(1, 4)).module, suffix)


def versions(module):
    return [code.version for code in unpack(to_bytes(module, ".tflite")).operatorCodes]


def test_a_version_stays_until_types_or_options_change():
    model = adder()
    model.operatorCodes[0].version = 4
    module = edited(load(pack(model)))
    assert versions(module) == [4, 1]
    module.main.nodes[0].activation = ops.Activation.RELU
    assert versions(module) == [1, 1]


def test_repeated_names_are_told_apart_but_outputs_keep_theirs():
    graph = trace(lambda g, x: g.abs(g.neg(x, name="same"), name="same"), f32(2))
    assert [value.name for value in load(to_bytes(graph.module)).main.values()] == [
        "input_0",
        "same_1",
        "same",
    ]


def test_a_long_module_can_be_pickled():
    def chain(g, x):
        for _ in range(2000):
            x = g.neg(x)
        return x

    module = trace(chain, f32(2)).module
    assert str(pickle.loads(pickle.dumps(module))) == str(module)


def test_a_constant_knows_that_another_subgraph_shares_its_bytes():
    model = adder()
    assert not load(pack(model)).main.find("weights").is_shared
    model.subgraphs.append(adder().subgraphs[0])
    assert load(pack(model)).main.find("weights").is_shared


def test_a_table_that_a_pass_has_rebuilt_stays_even_if_it_came_out_the_same():
    module = edited(load(pack(with_metadata(adder(), "ONE_op_table"))))
    assert load(to_bytes(module)).metadata == []
    module.metadata = [(name, raw) for name, raw in module.metadata]
    assert load(to_bytes(module)).metadata == module.metadata
