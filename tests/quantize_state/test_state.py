"""What a model remembers becomes integer, with one encoding on all sides."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from circle_calibrate.api import Streams, gather_statistics
from circle_core import Context, DType, Pipeline, Signature, TensorType, UsageError, ops
from circle_core.testing import f32, i32, kinds, randn, trace
from circle_interpreter.api import sqnr
from circle_quantization.api import range_of, same_encoding
from quantizing import loss_on_litert, quantize, recipe_model, stream_on_litert
from runtimes import Runtime

FRAMES = [[frame] for frame in np.abs(randn(40, 1, 40))]
STEPS = [[steps] for steps in randn(12, 1, 10, 12)]


def floats_in(module):
    values = (value for graph in module.graphs for value in graph.values())
    return [value.name for value in values if value.dtype.is_float]


def conversions_in(module):
    return [kind for graph in module.graphs for kind in kinds(graph) if "uantize" in kind]


@pytest.mark.parametrize(("scheme", "least"), [("int8", 40), ("int16x8", 45)])
def test_a_variable_is_calibrated_as_a_stream_and_becomes_integer(scheme, least):
    module = recipe_model("wake_word")
    loss, _ = loss_on_litert(module, scheme, FRAMES)
    assert loss > least
    assert floats_in(module) == conversions_in(module) == []


def greatest_output(**options):
    module = recipe_model("wake_word")
    Pipeline(passes="record_minmax", options=options).run(module)
    return range_of(module.main.outputs[0])[1]


def test_each_stream_starts_afresh():
    def expected(*streams):
        runs = (stream_on_litert(recipe_model("wake_word"), stream)[0] for stream in streams)
        return pytest.approx(max(outputs.max() for outputs in runs), 1e-5)

    first, second = FRAMES[:3], FRAMES[3:8]
    assert greatest_output(data=first + second) == expected(first + second)
    assert greatest_output(data=Streams(first, second)) == expected(first, second)
    assert greatest_output(data=first, state="reset") == expected(*([each] for each in first))
    with ThreadPoolExecutor(2) as pool:
        assert greatest_output(data=Streams(first, second), workers=pool) == expected(first, second)


def test_a_plain_list_is_one_stream():
    module = recipe_model("wake_word")
    seen = gather_statistics(module, FRAMES).by_value(module)[module.main.outputs[0]]
    assert max(seen.maxima) == greatest_output(data=FRAMES)


def test_files_in_a_folder_are_streams_unless_they_hold_single_frames(tmp_path):
    for kind, length in ("streams", 4), ("frames", 1):
        (tmp_path / kind).mkdir()
        for start in range(0, 12, length):
            np.save(tmp_path / kind / f"{start}.npy", FRAMES[start : start + length])
    parts = Streams(FRAMES[:4], FRAMES[4:8], FRAMES[8:12])
    assert greatest_output(data=tmp_path / "streams") == greatest_output(data=parts)
    assert greatest_output(data=tmp_path / "frames") == greatest_output(data=FRAMES[:12])


def test_a_signature_reads_what_another_has_written():
    def variable(g):
        return g.var_handle(shared_name="v", types=[TensorType(DType.RESOURCE, ())])

    def store(g, x):
        g.assign_variable(variable(g), g.mul(x, 10.0))
        return x

    reader = trace(lambda g, y: g.add(g.read_variable(variable(g), types=[f32(2)]), y), f32(2))
    module = reader.module
    module.add(trace(store, f32(2)))
    for graph, key in enumerate(["add", "store"]):
        module.signatures.append(Signature(key, graph, {"in": 0}, {"out": 0}))
    data = {"add": np.ones((3, 2)), "store": np.array([[1, 2], [-3, 0]])}
    Pipeline(passes="record_minmax", options={"data": data}).run(module)
    assert range_of(reader.outputs[0]) == (-29, 21)


def test_a_variable_that_counts_stays_float():
    def variable(g):
        return g.var_handle(shared_name="calls", types=[TensorType(DType.RESOURCE, ())])

    def start(g):
        g.assign_variable(variable(g), np.zeros(1, np.float32))
        return []

    def step(g, x):
        g.call_once(init_subgraph_index=1)
        calls = g.add(g.read_variable(variable(g), types=[f32(1)]), 1.0)
        g.assign_variable(variable(g), calls)
        return g.add(calls, x)

    module = trace(step, f32(1)).module
    module.add(trace(start))
    assert loss_on_litert(module, "int8", [[np.zeros(1)], [np.ones(1)]] * 300)[0] > 40


def elman(g, h, x):
    return g.tanh(g.add(g.fully_connected(h, randn(8, 8) / 4, None), x))


def recurrence(update=elman):
    """h = update(h, x), five times."""
    carried = i32(), f32(1, 8), f32(1, 8)

    def step(g, count, h, x):
        return g.add(count, 1), update(g, h, x), x

    def body(g, x):
        g.graph.module.add(trace(lambda g, count, h, x: g.less(count, 5), *carried))
        g.graph.module.add(trace(step, *carried))
        start = np.int32(0), np.zeros((1, 8), np.float32), x
        return g.node(ops.While, *start, cond_subgraph_index=1, body_subgraph_index=2).results[1]

    return trace(body, f32(1, 8)).module


def test_a_loop_carries_integers():
    module = recurrence()
    loss, report = loss_on_litert(module, "int8", [[x] for x in randn(8, 1, 8)])
    assert loss > 30
    assert floats_in(module) == conversions_in(module) == report.facts["float_operators"] == []


def test_a_variable_that_only_a_loop_reads_and_writes_is_integer_too():
    def variable(g):
        return g.var_handle(shared_name="h", types=[TensorType(DType.RESOURCE, ())])

    def start(g):
        g.assign_variable(variable(g), np.zeros((1, 8), np.float32))
        return []

    module = recurrence()
    (loop,) = module.main.nodes
    build = Context.standalone().builder(module.main, before=loop)
    build.call_once(init_subgraph_index=module.add(trace(start)))
    loop.set_operand(1, build.read_variable(variable(build), types=[f32(1, 8)]))
    build.before = None
    build.assign_variable(variable(build), loop.results[1])
    assert loss_on_litert(module, "int8", [[x] for x in randn(8, 1, 8)])[0] > 30
    assert floats_in(module) == conversions_in(module) == []


def test_a_running_sum_gets_16_bits():
    samples = [[x] for x in randn(8, 1, 8)]

    def loss(**options):
        module = recurrence(lambda g, h, x: g.add(g.mul(h, g.logistic(x)), g.tanh(x)))
        figure, _ = loss_on_litert(module, "int8", samples, **options)
        return figure, module.graphs[2].inputs[1].dtype

    (wide, wide_type), (narrow, narrow_type) = loss(), loss(skip=["widen_accumulators"])
    assert (wide_type, narrow_type) == (DType.INT16, DType.INT8)
    assert wide > narrow


def test_both_branches_give_one_encoding():
    def body(g, x, flag):
        g.graph.module.add(trace(lambda g, x: g.tanh(x), f32(1, 8)))
        g.graph.module.add(trace(lambda g, x: g.mul(x, 3.0), f32(1, 8)))
        branches = {"then_subgraph_index": 1, "else_subgraph_index": 2}
        chosen = g.node(ops.If, g.less(flag, 1), x, **branches, types=[x.type])
        return g.add(chosen.result, x)

    module = trace(body, f32(1, 8), i32(1)).module
    samples = [[x, np.array([number % 2], np.int32)] for number, x in enumerate(randn(8, 1, 8))]
    assert loss_on_litert(module, "int8", samples)[0] > 30
    assert floats_in(module) == []
    assert same_encoding(module.graphs[1].outputs[0], module.graphs[2].outputs[0])


def cell(before, after):
    def body(g, x, state):
        return g.mul(g.add(g.fully_connected(x, randn(4, 4), None), state), 0.5, name=after)

    graph = trace(body, f32(1, 4), f32(1, 4))
    graph.inputs[0].name, graph.inputs[1].name = "x", before
    return graph


CELL_SAMPLES = [[x, state / 10] for x, state in randn(8, 2, 1, 4)]


@pytest.mark.parametrize(
    ("before", "after", "pairs", "is_tied"),
    [
        ("state_in", "state_out", None, True),
        ("past_key_values.0.key", "present.0.key", None, True),
        ("h0", "hn", None, True),
        ("state", "stateN", None, True),
        ("past_key_values.0.key", "present.1.key", None, False),
        ("image_in", "image_out", None, False),
        ("image_in", "image_out", {"image_in": "image_out"}, True),
        ("state_in", "state_out", {}, False),
    ],
)
def test_pairs_by_name(before, after, pairs, is_tied):
    graph = cell(before, after)
    loss, _ = loss_on_litert(graph.module, "int8", CELL_SAMPLES, state_pairs=pairs)
    assert loss > 30
    assert same_encoding(graph.inputs[1], graph.outputs[0]) == is_tied
    assert (graph.inputs[1].name, graph.outputs[0].name) == (before, after)


def test_an_updated_input_is_a_cache_even_if_it_was_empty_in_all_samples():
    module = recipe_model("decoder")
    module.main.inputs[1].name = "args_1"
    samples = [[x, np.zeros((16, 32)), np.array([3, 0])] for x in randn(8, 1, 64)]
    assert loss_on_litert(module, "int8", samples)[0] > 30
    assert same_encoding(module.main.inputs[1], module.main.outputs[1])


@pytest.mark.parametrize("pairs", [None, {"state_in": "state_out"}])
def test_the_schemes_of_one_tie_pairs_only_on_request(pairs):
    graph = cell("state_in", "state_out")
    quantize(graph, "uint8", data=CELL_SAMPLES, state_pairs=pairs)
    assert same_encoding(graph.inputs[1], graph.outputs[0]) == bool(pairs)


def test_a_pair_that_the_model_lacks_is_refused():
    with pytest.raises(UsageError, match="unknown output 'next'"):
        quantize(cell("a", "b"), "int8", data=CELL_SAMPLES, state_pairs={"a": "next"})


def test_a_pair_of_two_types_gets_a_warning():
    graph = cell("state_in", "state_out")
    report = quantize(graph, "int8", data=CELL_SAMPLES, input_type="float32")
    assert "cannot be fed back" in report.warnings[0]


def test_an_lstm_is_all_integer_on_litert_and_on_micro():
    module, (steps,) = recipe_model("lstm"), STEPS[0]
    (expected,) = stream_on_litert(module, STEPS[:1])
    assert loss_on_litert(module, "int8", STEPS, state="keep")[0] > 28
    assert floats_in(module) == []
    (first,), (last,) = module.main.inputs, module.main.outputs
    with Runtime("micro") as micro:
        (found,) = micro.run(module, [first.qparam.quantize(steps, DType.INT8)])
    assert sqnr(expected[0], last.qparam.dequantize(found)) > 25


@pytest.mark.parametrize(
    ("scheme", "changes", "reason"),
    [
        ("int16x8", {}, "only int8"),
        ("int8", {"cell_activation": ops.Activation.RELU}, "other than Tanh"),
    ],
)
def test_an_lstm_without_an_integer_form_stays_float_for_the_true_reason(scheme, changes, reason):
    module = recipe_model("lstm")
    for name, held in changes.items():
        setattr(module.main.nodes[0], name, held)
    loss, report = loss_on_litert(module, scheme, STEPS, state="keep")
    assert loss > 30
    assert reason in report.facts["float_operators"][0]["reason"]
