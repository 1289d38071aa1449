"""`.cir` loses nothing, and says where a fault is."""

import random
import re

import numpy as np
import pytest

from circle_core import DType, ModelError, QParam, from_text, load, ops, run, to_bytes, to_text
from circle_core._ir.text import module_text
from circle_core.testing import f32, randn, trace
from litert import run_on_litert
from raw_models import Handmade, adder, buffer, make, pack


def with_every_field():
    model = adder()
    model.description = "two\nlines"
    model.buffers += [buffer(np.uint8([1, 2, 3, 4])), buffer(randn(2, 3))]
    model.metadata = [make("Metadata", name="a name", buffer=2)]
    model.metadataBuffer = [2]
    entries = [
        [make("TensorMap", name=name, tensorIndex=at)] for name, at in (("a:0", 0), ("inf", 2))
    ]
    model.signatureDefs = [
        make("SignatureDef", signatureKey="", inputs=entries[0], outputs=entries[1])
    ]
    graph = model.subgraphs[0]
    graph.debugMetadataIndex, graph.inputs = 4, [0, 0]
    x, weights, total = graph.tensors
    x.shapeSignature, x.buffer, x.isVariable = [-1, 3], 0, True
    x.variantTensors = [
        make("VariantSubType", shape=[1], type=2, hasRank=True),
        make("VariantSubType"),
    ]
    x.quantization = make("QuantizationParameters", min=[-np.inf], max=[2.5])
    weights.name, total.name, total.buffer = b'\xff\n"#2', "x#2", 3
    details = make("BlockwiseQuantization", scales=5, zeroPoints=-1, blockSize=32)
    weights.quantization = make("QuantizationParameters", detailsType=2, details=details)
    graph.tensors += [
        make("Tensor", name="x", shape=[7]),
        make("Tensor", name="state", shape=[0], type=9, isVariable=True),
        make("Tensor", name="scales", shape=[3], buffer=1),
    ]
    add = graph.operators[0]
    add.intermediates, add.mutatingVariableInputs, add.debugMetadataIndex = [4], [False, True], 2
    model.operatorCodes[0].version = 4
    return pack(model)


def sparse():
    model = adder()
    columns = make(
        "DimensionMetadata", format=1,
        arraySegmentsType=2, arraySegments=make("Uint16Vector", values=[0, 1, 3]),
        arrayIndicesType=3, arrayIndices=make("Uint8Vector", values=[2, 0, 1]),
    )  # fmt: skip
    levels = [make("DimensionMetadata", denseSize=2), columns]
    weights = model.subgraphs[0].tensors[1]
    weights.shape = [2, 3]
    weights.sparsity = make("SparsityParameters", traversalOrder=[0, 1], dimMetadata=levels)
    return pack(model)


def from_the_future():
    model = adder()
    model.operatorCodes = [make("OperatorCode", builtinCode=300, deprecatedBuiltinCode=127)]
    options = Handmade(7, lambda out: lambda: out.PrependInt64Slot(6, 1 << 40, 0))
    model.subgraphs[0].operators[0].builtinOptions = options
    return pack(model)


def custom():
    model = adder()
    code = make("OperatorCode", builtinCode=32, deprecatedBuiltinCode=32, customCode="an npu")
    model.operatorCodes = [code]
    operator = make("Operator", inputs=[0, -1], outputs=[2], customOptions=[9, 8, 7])
    model.subgraphs[0].operators = [operator]
    return pack(model)


def odd_constants():
    def constants(g):
        return [
            g.constant([0.1, -0.0, np.inf, np.nan, 1e-45, 7.038531e-26]),
            g.constant(np.uint32([0x7FC00001]).view(np.float32)),  # a NaN with a payload
            g.constant([0.1, 1e300], DType.FLOAT64),
            g.constant([0.1], DType.FLOAT16),
            g.constant([2**64 - 1], DType.UINT64),
            g.constant([-8, 7, 1], DType.INT4, qparam=QParam([0.1, 0.2, 0.3], [0, 0, 1])),
            g.constant([[True], [False]]),
            g.constant([b"ab", b""], DType.STRING),
            g.constant([1j], DType.COMPLEX64),
            g.constant(np.zeros((2, 0))),
            g.constant(3),
            g.constant(randn(100)),
        ]

    return to_bytes(trace(constants).module, ".tflite")


def circle_only():
    return to_bytes(trace(lambda g, x: g.rms_norm(x, randn(4), epsilon=1e-6), f32(None, 4)).module)


def understating_its_runtime():
    model = adder()
    model.buffers.append(buffer(np.frombuffer(b"1.0.0".ljust(16, b"\0"), np.uint8)))
    model.metadata = [make("Metadata", name="min_runtime_version", buffer=2)]
    return pack(model)


MODELS = (
    with_every_field, sparse, from_the_future, custom, odd_constants, circle_only,
    understating_its_runtime,
)  # fmt: skip


@pytest.mark.parametrize("model", MODELS)
def test_a_file_comes_back_byte_for_byte(model):
    module = load(model())
    assert to_bytes(from_text(to_text(module)), module.format) == to_bytes(module)


def test_every_option_of_every_operator_comes_back():
    def other_than(option):
        held = option.default
        if isinstance(held, tuple):
            return {"f": (0.5,), "?": (True,)}.get(option.wire, (1,))
        if hasattr(held, "name"):
            return [member for member in type(held) if member is not held][0]  # noqa: RUF015
        return {bool: not held, int: 1, float: 0.25, str: 'a"b', bytes: b"\0"}[type(held)]

    module = from_text("graph(%x: f32[1]) return graph() return")
    (x,) = module.main.inputs
    kinds = [kind for kind in vars(ops).values() if getattr(kind, "code", None) not in (None, 32)]
    for kind in kinds:
        options = {name: other_than(each) for name, each in kind.declared_options.items()}
        options.pop("quant_spec", None)  # Circle has none
        module.main.insert(kind([x] * max(2, len(kind.declared_operands)), [x.copy()], **options))
    again = from_text(to_text(module)).main
    assert [(type(node), node.options) for node in again] == [
        (type(node), node.options) for node in module.main
    ]


BY_HAND = """// doubles, and adds
graph(%x: f32[2,2])
  const %"the bias": f32[2] = [1, -1]
  %y: f32[2,2] = FullyConnected(%x, [[2.0, 0], [0, 2]], %"the bias", activation=RELU)
  return %y
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_text_runs_however_it_was_saved(tmp_path, encoding, newline):
    (source := tmp_path / "in.CIR").write_text("// é\n" + BY_HAND, encoding, newline=newline)
    run(source, tmp_path / "out.tflite")
    (result,) = run_on_litert((tmp_path / "out.tflite").read_bytes(), [np.eye(2, dtype="f")])
    assert result.tolist() == [[3, 0], [1, 1]]


def test_the_printed_form_reads_back_if_its_constants_are_short():
    graph = trace(lambda g, x: g.transpose(g.add(x, 0.5, name="a b"), [1, 0]), f32(None, 3))
    assert str(from_text(str(graph))) == str(graph)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("FullyConnected", "FullyConected", "line 4, column 18: .*did you mean 'FullyConnected'"),
        ("activation=", "activaton=", "line 4, column 70: .*did you mean 'activation'"),
        ("=RELU", "=3", "line 4, column 81: expected a name for the Activation"),
        ("(%x, [[", "(%z, [[", "line 4, column 33: `%z` is not defined above"),
        ("(%x, [[", "(%y, [[", "line 4, column 33: `%y` is not defined above"),
        ("%y: f32[2,2]", "%x: f32[2,2]", "line 4, column 3: `%x` is defined twice"),
        ("%y: f32[2,2]", "%y", "line 4, column 6: expected `:` and the type of `%y`"),
        ("[1, -1]", "[1]", r"line 3, column 31: elements of the shape \[1\] don't fit f32\[2\]"),
        ("f32[2] = [1,", "u8[2] = [1,", "line 3, column 30: -1 is no uint8"),
        ("[1, -1]", "[1, 1e99]", "line 3, column 31: overflow"),
        ("[1, -1]", 'base64"AAAA"', "line 3, column 31: .*needs 8 bytes, and has 3"),
        ("[1, -1]", "@0", "line 3, column 31: there is no `data @0`"),
        ("[0, 2]]", "[0]]", "line 4, column 37: its lists differ in length"),
        ("[[2.0, 0], [0, 2]]", "f32[2,2]#0a1b2c3d", "line 4, column 45: .*use -o FILE.cir"),
        ("[[2.0, 0], [0, 2]]", "none", "line 4, column 18: .* lacks its operand `filter`"),
        ("%x: f32[2,2]", "%x: f32[-1,2]", "line 2, column 15: .*an unknown one is `\\?`"),
        ("return %y", "", "line 6, column 1: .*`return`, not the end of the text"),
        (
            "return",
            "CallOnce(init_subgraph_index=1) return",
            "line 5, column 3: there is no graph 1",
        ),
        ("return", "CallOnce(init_subgraph_index=0) return", "line 5, column 3: .*in a cycle"),
        ("graph(", "model {cir=2} graph(", "line 2, column 12: this release reads version 1"),
        ("graph(", "signature s {inputs={x=1}} graph(", "line 2, column 11: 'x' is number 1, of 1"),
    ],
)
def test_a_fault_has_its_line_and_column(old, new, message):
    with pytest.raises(ModelError, match=message):
        from_text(BY_HAND.replace(old, new))


def test_a_mangled_text_is_a_model_or_a_placed_fault():
    rng = random.Random(0)
    texts = [BY_HAND, *(to_text(load(model())) for model in MODELS)]
    cuts = [re.findall(r'"[^"\n]*"|[-\w.]+|\s+|.', text) for text in texts]
    spare = [*{word for words in cuts for word in words if len(word) < 30}, "9" * 30, "1e999"]
    spare = sorted([*spare, "-1", "2147483648", "[" * 99, '"\\ud800"', "\0", "é", "*", "none"])
    outcomes = {"read": 0, "refused": 0}
    for _ in range(2000):
        words = list(rng.choice(cuts))
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(words))
            words[at : at + rng.randint(0, 2)] = rng.choices(spare, k=rng.randint(0, 1))
        outcomes[outcome_of("".join(words))] += 1
    assert min(outcomes.values()) > 100


def outcome_of(text):
    try:
        module = from_text(text)
    except ModelError as error:
        assert re.match(r"line \d+, column \d+: ", str(error)), text  # noqa: PT017
        return "refused"
    try:
        from_text(to_text(module))
    except ModelError:  # a file may be unable to hold it, but nothing else may go wrong
        return "refused"
    return "read"


@pytest.mark.parametrize(
    ("old", "new", "stays"),
    [("[1.0,2.0,3.0]", "[4,5,6]", True), ("Add(%x, %weights", "Add(%x, %x", False)],
)
def test_a_memory_plan_stays_only_while_it_fits_the_text(old, new, stays):
    model = adder()
    model.buffers.append(buffer(np.int32([0, 0, 3, 0, -1, 32])))
    model.metadata = [make("Metadata", name="OfflineMemoryAllocation", buffer=2)]
    text = to_text(load(pack(model)))
    assert old in text
    assert bool(load(to_bytes(from_text(text.replace(old, new)))).metadata) == stays


def test_printing_for_people_cuts_inner_names_and_keeps_them_apart():
    fused = "model/block_1/expand/relu/Relu6;model/block_1/expand/bn/FusedBatchNormV3"

    def layers(g, x):
        inner = g.neg(g.neg(x, name=fused), name=fused + "1")
        return g.neg(g.neg(inner, name="a/very/" * 9 + "long/path"), name=fused)

    labels = re.findall(
        r"(?m)^  (%.*?): f32", module_text(trace(layers, f32(1)).module, short=True)
    )
    assert labels == [
        "%model/block_1/expand/relu/Relu6...",
        "%model/block_1/expand/relu/Relu6...#2",
        "%.../a/very/a/very/a/very/long/path",
        f'%"{fused}"',
    ]
