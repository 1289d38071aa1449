import math
import weakref

import numpy as np
import pytest

from circle_core import CircleError, Context, DType, Graph, Pipeline, QParam, Value, ops
from circle_core.testing import f32, i32, quantized, randn, random_inputs, tensor, trace
from circle_interpreter import control
from circle_interpreter.api import Fidelity, NoKernel, State, batches, sqnr
from circle_interpreter.inputs import generated_inputs


def subgraph(g, function, *types):
    """Adds a subgraph to the builder's model, and gives its index."""
    graph = Graph("inner")
    index = g.graph.module.add(graph)
    build = Context.standalone().builder(graph)
    graph.outputs = function(build, *[build.input(*each) for each in types])
    return index


def doubling_loop(g, x):
    cond = subgraph(g, lambda g, x: [g.less(x, 100)], x.type)
    body = subgraph(g, lambda g, x: [g.mul(x, 2)], x.type)
    return g.node(ops.While, x, cond_subgraph_index=cond, body_subgraph_index=body).results


def test_while(like_litert):
    like_litert(trace(doubling_loop, f32(1)), [np.float32([3])])


def test_observer_sees_the_values_of_subgraphs(interpreter):
    graph, seen = trace(doubling_loop, f32(1)), []
    doubled = graph.module.graphs[2].outputs[0]
    interpreter.run(graph, [np.float32([30])], lambda *pair: seen.append(pair))
    assert [array.item() for value, array in seen if value is doubled] == [60, 120]


def test_endless_loop_is_refused(interpreter, monkeypatch):
    monkeypatch.setattr(control, "MAX_LOOP_ITERATIONS", 50)
    with pytest.raises(CircleError, match=r"While .* has not ended after 50 iterations"):
        interpreter.run(trace(doubling_loop, f32(1)), [np.float32([0])])


def test_a_check_gives_up_at_the_first_endless_loop(monkeypatch):
    runs = []
    monkeypatch.setattr(control, "MAX_LOOP_ITERATIONS", 0)
    monkeypatch.setattr(control.Session, "call", lambda *call: runs.append(call) or [np.True_])
    report = Pipeline(plugins=[], options={"check": True}).run(trace(doubling_loop, f32(1)).module)
    assert "has not ended" in report.warnings[0]
    assert len(runs) == 1


def test_an_endless_sequence_is_refused(interpreter):
    def build(g, x):
        weights = randn(3, 1)
        return g.node(
            ops.GRU, x, weights, None, weights, None, randn(1, 1), types=[f32(1, 1, 1)]
        ).result

    with pytest.raises(CircleError, match=r"GRU .* the limit is 100,000"):
        interpreter.run(trace(build, f32(100_001, 1, 1)), [randn(100_001, 1, 1)])


@pytest.mark.parametrize("condition", [False, True])
def test_if(like_litert, condition):
    def branch(g, condition, x):
        options = {
            "then_subgraph_index": subgraph(g, lambda g, x: [g.neg(x)], x.type),
            "else_subgraph_index": subgraph(g, lambda g, x: [g.square(x)], x.type),
        }
        return g.node(ops.If, condition, x, types=[x.type], **options).results

    like_litert(trace(branch, tensor(DType.BOOL, 1), f32(3)), [np.array([condition]), randn(3)])


def test_resource_variables_are_shared_by_subgraphs_and_start_anew(interpreter):
    def handle(g):
        return g.var_handle(shared_name="total", types=[tensor(DType.RESOURCE)])

    def initialise(g):
        g.node(ops.AssignVariable, handle(g), [10.0])
        return []

    def accumulate(g, x):
        g.node(ops.CallOnce, init_subgraph_index=subgraph(g, initialise))
        total = handle(g)
        g.node(ops.AssignVariable, total, g.add(g.read_variable(total, types=[x.type]), x))
        return g.read_variable(total, types=[x.type])

    graph = trace(accumulate, f32(1))
    assert [interpreter.run(graph, [np.float32([x])])[0].item() for x in (1, 2)] == [11, 12]


def test_a_variable_that_is_an_output_is_given_as_it_was_then(interpreter):
    total, state = Value(DType.FLOAT32, (1, 1), is_variable=True), State()
    graph = trace(lambda g, x: [g.rnn(x, [[1.0]], [[1.0]], [0.0], total), total], f32(1, 1))
    runs = [interpreter.run(graph, [np.float32([[x]])], state=state) for x in (1, 2)]
    assert [outputs[1].item() for outputs in runs] == [1, 3]


def test_a_larger_batch_runs(like_litert):
    def network(g, x):
        return g.reshape(g.conv2d(x, randn(2, 3, 3, 1), randn(2)), [-1, 8])

    like_litert(trace(network, f32(None, 2, 2, 1)), [randn(5, 2, 2, 1)])


def by_axis(axis):
    qparam = QParam([0.01, 0.1, 1], [0] * 3, axis)
    return lambda g, x, y: g.dequantize(g.quantize(x, dtype=DType.INT8, qparam=qparam))


@pytest.mark.parametrize(
    "build",
    [
        lambda g, x, y: g.softmax(g.mul(x, y)),
        lambda g, x, y: g.batch_matmul(randn(2, 4, 3), x),
        lambda g, x, y: g.fully_connected(x, randn(2, 9), None),
        lambda g, x, y: g.fully_connected(x, randn(3, 3), y),
        lambda g, x, y: g.rms_norm(x, randn(3)),
        lambda g, x, y: g.rms_norm(x, y),
        by_axis(0),
        by_axis(1),
    ],
)
def test_a_stack_of_samples_gives_what_each_gives_alone(interpreter, build):
    graph = trace(build, f32(3, 3), f32(3))
    samples = [random_inputs(graph, seed=seed) for seed in range(3)]
    alone = [interpreter.run(graph, sample)[0] for sample in samples]
    np.testing.assert_allclose(interpreter.run_stacked(graph, samples)[0], alone, atol=1e-5)


@pytest.mark.parametrize("batch", [1, None])
@pytest.mark.parametrize(
    ("build", "sizes"),
    [
        (lambda g, x: g.tanh(x), [3]),
        (lambda g, x: g.where(g.less(x, 0), types=[tensor(DType.INT64, None, 2)]), [1, 1, 1]),
        (lambda g, x: g.range(0, g.arg_max(g.sum(x, [0]), 0), 1, types=[i32(None)]), [1, 1, 1]),
    ],
    ids=["plain", "where", "range"],
)
def test_samples_are_stacked_unless_their_numbers_decide_a_shape(batch, build, sizes):
    samples = [[randn(1, 8, seed=seed)] for seed in range(3)]
    assert list(map(len, batches(trace(build, f32(batch, 8)), samples))) == sizes


def test_results_are_freed_after_their_last_use(interpreter):
    graph = trace(lambda g, x: g.sin(g.sin(g.sin(g.sin(x)))), f32(8))
    seen, alive = [], []

    def observe(value, array):
        if value.producer:
            seen.append(weakref.ref(array.base))
            alive.append(sum(each() is not None for each in seen))

    interpreter.run(graph, [randn(8)], observe)
    assert alive == [1, 2, 2, 2]


def test_the_callers_arrays_stay_as_they_are(interpreter):
    x = np.float32([-1, 2])
    graph = trace(lambda g, x: [g.relu(g.reshape(x, [2])), g.relu(x), g.neg(x)], f32(2))
    assert interpreter.run(graph, [x])[2].tolist() == [1, -2]
    assert x.tolist() == [-1, 2]
    assert x.flags.writeable


def test_an_edited_graph_is_prepared_anew(interpreter):
    weights = Value.constant([2], DType.INT8, qparam=QParam(1, 0))
    graph = trace(lambda g, x: g.mul(x, g.dequantize(weights)), f32(1))

    def run():
        return interpreter.run(graph, [np.float32([-1])])[0].item()

    assert run() == -2
    weights.qparam = QParam(3, 0)
    assert run() == -6
    graph.nodes[-1].activation = ops.Activation.RELU_N1_TO_1
    assert run() == -1


def test_real_numbers_go_through_a_quantized_model(interpreter):
    graph = trace(
        lambda g, x: g.reverse_v2(x, [0]), quantized(DType.INT8, 3, scale=0.5, zero_point=4)
    )
    assert interpreter.run_real(graph, [np.float32([0.25, -1.1, 999])])[0].tolist() == [
        61.5,
        -1,
        0.5,
    ]


@pytest.mark.parametrize(
    ("build", "elements", "complaint"),
    [
        (lambda g, i: g.gather(randn(3), i), [0, 3], "Gather .* index 3 is outside 0 to 2"),
        (lambda g, i: g.gather(randn(3), i), [0, -1], "Gather .* index -1"),
        (lambda g, i: g.div([1, 2], i), [1, 0], "Div .* divided by zero"),
        (lambda g, i: g.reshape(randn(6), i), [4, 2], "Reshape .* cannot be computed"),
        (
            lambda g, i: g.custom(None, i, custom_code="MatMul", types=[i.type]),
            [0, 0],
            "MatMul .* cannot be",
        ),
        (lambda g, i: g.read_variable(i, types=[i.type]), [0, 0], "ReadVariable .* never assigned"),
        (lambda g, i: g.fill(i, 1.0), [2**30, 2**30], "Fill .* too large"),
        (lambda g, i: g.tile(randn(1, 1), [2**20, 2**20]), [0, 0], "Tile .* too large.* 2 GiB"),
    ],
)
def test_faults_name_the_node(interpreter, build, elements, complaint):
    with pytest.raises(CircleError, match=complaint):
        interpreter.run(trace(build, i32(2)), [np.int32(elements)])


def test_an_unknown_operator_has_no_kernel(interpreter):
    graph = trace(lambda g, x: g.custom(x, custom_code="Mystery", types=[x.type]), f32(2))
    with pytest.raises(NoKernel, match="Mystery"):
        interpreter.run(graph, [randn(2)])


def test_generated_indices_cover_the_smallest_table_and_no_more():
    def lookups(g, ids):
        flat = g.reshape(g.cast(ids, dtype=DType.INT64), [-1])
        return [g.gather(randn(50, 2), ids), g.gather(randn(2, 30), flat, axis=-1)]

    (ids,) = generated_inputs(trace(lookups, i32(None, 500)), dynamic_size=2)
    assert (ids.shape, ids.min(), ids.max()) == ((2, 500), 0, 29)


def test_fidelity_sums_over_samples():
    fidelity = Fidelity()
    fidelity.add(np.float32([[6, 0]]), np.float32([[6, 0]]))
    assert fidelity.sqnr == math.inf
    fidelity.add(np.float32([[0, 8]]), np.float32([[0, -2]]))
    assert (fidelity.sqnr, fidelity.top1_agreement) == (0, 0.5)
    assert sqnr(np.float32([10]), np.float32([9])) == pytest.approx(20)
    assert sqnr(np.float32([10]), np.float32([np.nan])) == -math.inf
