"""A bad file gets our own error, which names the cause."""

import gzip
import os
import random
import struct
import tracemalloc
from collections import Counter

import flatbuffers
import numpy as np
import pytest
from flatbuffers import flexbuffers

from circle_core import (
    CircleError,
    DType,
    ModelError,
    Pipeline,
    QParam,
    Signature,
    load,
    ops,
    to_bytes,
)
from circle_core.testing import f32, randn, trace
from raw_models import Handmade, adder, make, pack

FUZZ_INPUTS = int(os.environ.get("FUZZ_INPUTS", "1500"))


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"", "empty"),
        (b"hello", "not a Circle or TFLite"),
        (b"version https://git-lfs.github.com/spec/v1\n", "LFS"),
        (gzip.compress(pack(adder())), "gzip"),
        (pack(adder())[:100], "truncated"),
    ],
)
def test_files_that_are_no_models(raw, cause):
    with pytest.raises(ModelError, match=cause):
        load(raw)


def calling(*callees):
    def spoil(model):
        model.operatorCodes = [make("OperatorCode", builtinCode=129)]
        options = [make("CallOnceOptions", initSubgraphIndex=callee) for callee in callees]
        calls = [
            [make("Operator", builtinOptionsType=103, builtinOptions=table)] for table in options
        ]
        model.subgraphs = [make("SubGraph", operators=operators) for operators in [*calls, []]]

    return spoil


def setting(path, **fields):
    def spoil(model):
        graph = model.subgraphs[0]
        places = {
            "model": model,
            "graph": graph,
            "add": graph.operators[0],
            "weights": graph.tensors[1],
        }
        vars(places[path]).update(fields)

    return spoil


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (setting("add", inputs=[0, 99]), "no tensor 99"),
        (setting("add", inputs=[0, -2]), "no tensor -2"),
        (setting("add", inputs=[0]), "Add 'sum' lacks its operand `y`"),
        (setting("add", inputs=[0, 2]), "before it is computed"),
        (setting("add", outputs=[2, 2]), "'sum' is already the result"),
        (setting("add", outputs=[]), "no result"),
        (setting("add", opcodeIndex=55), "no operator code 55"),
        (setting("weights", buffer=77), "'weights': there is no buffer 77"),
        (setting("weights", shape=[4]), "'weights'.*needs 16 bytes, and has 12"),
        (setting("weights", shape=[2**30] * 3), "'weights'.*needs"),
        (setting("weights", shape=[1] * 40), "rank"),
        (setting("weights", shape=[2**30, 0]), "empty, yet claims"),
        (setting("weights", shape=[2**30, 2**30, 2**30, 0], buffer=0), "empty, yet claims"),
        (setting("weights", shape=[-3]), "negative"),
        (setting("weights", type=99), "element type 99"),
        (setting("graph", outputs=[88]), "no tensor 88"),
        (setting("model", subgraphs=[]), "no subgraph"),
        (
            setting("model", buffers=[make("Buffer"), make("Buffer", offset=1, size=12)]),
            "never filled in",
        ),
        (
            setting("model", buffers=[make("Buffer"), make("Buffer", offset=9, size=2**40)]),
            "buffer 1 lies past",
        ),
        (
            setting(
                "model", signatureDefs=[make("SignatureDef", signatureKey="k", subgraphIndex=3)]
            ),
            "signature 'k'",
        ),
        (calling(1, 0), "call each other"),
        (calling(7), "calls subgraph 7"),
        (calling(*range(1, 100)), "nested"),
    ],
)
def test_inconsistent_models(spoil, cause):
    model = adder()
    spoil(model)
    with pytest.raises(ModelError, match=cause):
        load(pack(model))


def test_a_newer_field_outside_options_is_refused_rather_than_lost():
    model = adder()
    model.subgraphs[0].tensors[0] = Handmade(20, lambda out: lambda: out.PrependInt32Slot(15, 1, 0))
    with pytest.raises(ModelError, match="Tensor has field 15"):
        load(pack(model))


class Shared:
    """A table that is written once, however often it is referred to."""

    def __init__(self, table):
        self.table, self.position = table, None

    def Pack(self, out: flatbuffers.Builder):
        self.position = self.position or self.table.Pack(out)
        return self.position


@pytest.mark.parametrize("name_length", [1, 100_000])
def test_tables_that_share_their_parts_allocate_nothing_large(name_length):
    model = adder()
    tensor = Shared(make("Tensor", name="n" * name_length))
    model.subgraphs = [Shared(make("SubGraph", tensors=[tensor] * 3000))] * 3000
    raw = pack(model)
    tracemalloc.start()
    with pytest.raises(ModelError, match="claim"):
        load(raw)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20_000_000


def mutations(seeds, count):
    rng = random.Random(0)
    words = [0, 1, 2, 3, 4, 5, 8, 16, 127, 255, 2**15, 2**31 - 1, 2**31, 2**32 - 2, 2**32 - 1]
    for _ in range(count):
        raw = bytearray(rng.choice(seeds))
        for _ in range(rng.choice([1, 1, 2, 4])):
            at = rng.randrange(len(raw) - 4)
            if rng.random() < 0.5:
                raw[at] = rng.choice(
                    [rng.randrange(256), rng.randrange(8), raw[at] ^ 1 << rng.randrange(8)]
                )
            else:
                struct.pack_into("<I", raw, at // 4 * 4, rng.choice(words))
        yield bytes(raw[: rng.randrange(len(raw))] if rng.random() < 0.05 else raw)


def seed_models():
    def image(g, x):
        y = g.conv2d(
            g.pad(g.transpose(x, [0, 2, 3, 1]), [[0, 0], [1, 1], [1, 1], [0, 0]]),
            randn(2, 1, 1, 2),
            randn(2),
        )
        y = g.max_pool2d(g.relu(g.add(g.mul(y, randn(2)), 1.0)), filter_h=2, stride_w=2)
        return g.softmax(g.fully_connected(g.reshape(g.mean(y, [1, 2]), [-1, 2]), randn(3, 2)))

    def pieces(g, x):
        low, high = g.node(
            ops.Split, 1, g.strided_slice(x, [0, 0], [2, 4], [1, 1]), num_splits=2
        ).results
        joined = g.concatenation(high, low, g.gather(randn(3, 2), [0, 2]), axis=1)
        return g.dequantize(g.quantize(joined, dtype=DType.INT8, qparam=QParam(0.1, 3)))

    modules = [trace(image, f32(None, 2, 3, 3)).module, trace(pieces, f32(2, 5)).module]
    modules[1].signatures = [Signature("serve", 0, {"x": 0}, {"y": 0})]
    modules[1].metadata = [("note", b"abc")]
    return [pack(adder()), to_bytes(modules[0], ".circle"), to_bytes(modules[1], ".tflite")]


def test_a_mutated_model_is_optimised_or_gets_our_error():
    outcomes = Counter()
    for raw in mutations(seed_models(), FUZZ_INPUTS):
        try:
            module = load(raw)
            str(module)
            Pipeline().run(module)
            load(to_bytes(module))
            outcomes["works"] += 1
        except ModelError:
            outcomes["refused"] += 1
    assert min(outcomes["works"], outcomes["refused"]) > FUZZ_INPUTS / 8


def test_mutated_custom_options_are_parsed_or_get_our_error():
    seed = bytes(
        flexbuffers.Dumps(
            {"ksize": [1, 2, 2, 1], "padding": "SAME", "inner": {"alpha": 0.5}, "raw": b"12"}
        )
    )
    outcomes = set()
    for raw in mutations([seed], FUZZ_INPUTS):
        try:
            outcomes.add(type(ops.Custom([], custom_options=raw).parsed_options()))
        except CircleError:
            outcomes.add("refused")
    assert outcomes == {dict, "refused"}


def test_a_sparse_constant_that_claims_terabytes_is_never_densified():
    model = adder()
    weights = model.subgraphs[0].tensors[1]
    weights.shape = [2**20, 2**20]
    levels = [make("DimensionMetadata", denseSize=2**20)] * 2
    weights.sparsity = make("SparsityParameters", traversalOrder=[0, 1], dimMetadata=levels)
    with pytest.raises(ModelError, match="too large"):
        np.sum(load(pack(model)).main.find("weights").data)
