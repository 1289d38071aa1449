"""The arena that we state is the one that TFLite Micro needs, and its plan keeps the results."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from circle_core import (
    Context,
    DType,
    ModelError,
    Pipeline,
    Precision,
    from_text,
    load,
    ops,
    to_bytes,
)
from circle_core.testing import f32, randn, random_inputs, trace
from circle_memory.api import arena_size, peak_bytes
from circle_memory.arena import PLAN
from circle_memory.lifetimes import Lifetimes, Span
from circle_memory.packing import Block, Packing
from circle_micro.api import MICRO
from kernel_examples import FORMS, example
from quantizing import quantize, with_ranges
from runtimes import Refused

PRECISIONS = Precision.INT8, Precision.FLOAT32, Precision.BOOL


def plan(module):
    return Pipeline(passes="plan_arena", target="micro").run(module)


def has_plan(module):
    return PLAN in dict(load(to_bytes(module, ".tflite")).metadata)


def chain(*widths):
    """Layers whose results take so many KiB."""

    def layers(g, x):
        for width in widths[1:]:
            x = g.fully_connected(x, randn(width, x.shape[1]))
        return x

    return trace(layers, f32(256, widths[0])).module


def awkward_chain():
    """Largest first takes 18 KiB for it, though no two neighbours need more than 15."""
    return chain(9, 6, 3, 8)


LOOP = """
graph(%x: f32[256,9])
  %kept: f32[256,9] = Neg(%x)
  %n: i32[], %looped: f32[256,9] = While(0, %x, cond_subgraph_index=1, body_subgraph_index=2)
  %y: f32[256,9] = Mul(%looped, %kept)
  return %y
graph(%n: i32[], %x: f32[256,9])
  %goes_on: bool[] = Less(%n, 3)
  return %goes_on
graph(%n: i32[], %x: f32[256,9])
  %next: i32[] = Add(%n, 1)
  %flat: f32[2304] = Reshape(%x, [2304])
  %wave: f32[2304] = Sin(%flat)
  %sum: f32[2304] = Add(%wave, %flat)
  %grid: f32[256,9] = Reshape(%sum, [256,9])
  %y: f32[256,9] = Sub(%grid, %x)
  return %next, %y
"""


def test_a_tensor_lives_from_its_making_to_its_last_use():
    graph = trace(lambda g, x: g.add(g.abs(g.neg(x, name="a"), name="b"), x, name="y"), f32(10))
    lifetimes = Lifetimes(graph.module)
    spans = {value.name: tuple(span) for value, span in lifetimes.values.items()}
    assert spans == {"input_0": (1, 4), "a": (2, 3), "b": (3, 4), "y": (4, 4)}
    assert peak_bytes(graph.module) == 3 * 40


def test_the_plan_lets_the_model_run_where_it_did_not_fit(micro):
    module = awkward_chain()
    inputs = random_inputs(module.main)
    expected = micro.run(module, inputs)
    arena = plan(module).facts["arena"]
    assert arena["unplanned"] - arena["bytes"] == 3 * 1024
    assert np.array_equal(micro.run(module, inputs, arena_size=arena["bytes"]), expected)
    with pytest.raises(Refused):
        micro.run(awkward_chain(), inputs, arena_size=arena["bytes"])


def test_no_plan_is_written_where_the_runtime_does_as_well():
    module = chain(8, 4, 2)
    assert not plan(module).changes
    assert not has_plan(module)


def test_a_loop_keeps_its_results_under_a_plan(micro):
    module = from_text(LOOP)
    inputs = random_inputs(module.main)
    expected = micro.run(module, inputs)
    size = plan(module).facts["arena"]["bytes"]
    assert has_plan(module)
    assert np.array_equal(micro.run(module, inputs, arena_size=size), expected)


def test_a_reshape_lies_on_its_input_and_keeps_that_room_taken(micro):
    def layers(g, x):
        flat = g.reshape(x, [-1])
        later = g.add(g.reduce_max(flat, [0]), randn(2048))  # would overwrite a dead `x`
        return g.reduce_max(later, [0]), flat

    module = trace(layers, f32(64, 64)).module
    inputs = random_inputs(module.main)
    expected = micro.run(module, inputs)
    size = plan(module).facts["arena"]["bytes"]
    assert size < 2 * 4 * 64 * 64
    assert all(map(np.array_equal, micro.run(module, inputs, arena_size=size), expected))


def test_scratch_buffers_are_counted_and_the_size_is_tight(micro):
    def upsample(g, x):
        return g.transpose_conv([1, 32, 32, 8], randn(8, 2, 2, 4), x, stride_h=2, stride_w=2)

    graph = with_ranges(trace(upsample, f32(1, 16, 16, 4)))
    size = quantize(graph, "int8", target="micro").facts["arena"]["bytes"]
    assert graph.outputs[0].dtype is DType.INT8
    assert size > 4 * 32 * 32 * 8  # the int32 accumulators
    micro.run(graph.module, random_inputs(graph), arena_size=size)
    with pytest.raises(Refused):
        micro.run(graph.module, random_inputs(graph), arena_size=size - 512)


def test_every_kernel_runs_in_the_stated_arena(micro):
    """In int8 where it has that, as those kernels keep and ask for the most."""
    ran = set()
    for operator in FORMS:
        if not (kernel := MICRO.kernel_of(operator([]))):
            continue
        cases = (example(operator, each, tied=bool(kernel.tie)) for each in PRECISIONS)
        if not (case := next((each for each in cases if each and MICRO.supports(each.node)), None)):
            continue
        size = arena_size(to_bytes(case.module, ".tflite"))
        assert case.agrees(micro.run(case.module, case.inputs, arena_size=size)), case.node
        ran.add(operator)
    known = {operator for operator in FORMS if MICRO.kernel_of(operator([]))}
    assert known - ran == {ops.SpaceToBatchND}  # its example pads, which that kernel gets wrong


def test_the_plan_follows_edits_that_come_after_it(micro):
    module = awkward_chain()
    plan(module)
    (result,) = module.main.outputs
    module.main.outputs = [result, result.producer.input.producer.input]
    inputs = random_inputs(module.main)
    found = micro.run(module, inputs)
    module.derived_metadata.clear()
    assert all(map(np.array_equal, found, micro.run(module, inputs)))


def test_a_compiled_model_keeps_its_own_plan():
    module = from_text(
        'graph(%x: i8[64]) %inner: i8[64] = Neg(%x) %y: i8[64] = "ethos-u"(%inner) return %y'
    )
    module.metadata = [(PLAN, np.int32([0, 0, 3, 4096, 0, 8192]).tobytes())]
    compiled = load(to_bytes(module, ".tflite"))
    report = Pipeline(target="micro", options={"strip_names": True}).run(compiled)
    assert report.changes == ["strip_names"]
    assert dict(load(to_bytes(compiled)).metadata)[PLAN] == module.metadata[0][1]
    assert 8192 + 64 < report.facts["arena"]["bytes"] < 10_000


def test_other_custom_operators_do_not_keep_a_stale_plan():
    module = awkward_chain()
    (result,) = module.main.outputs
    build = Context.standalone().builder(module.main)
    module.main.outputs = [build.custom(result, custom_code="Mine", types=[f32(1)])]
    module.metadata = [(PLAN, np.int32([0, 0, 8, *[-1] * 8]).tobytes())]
    report = Pipeline(target="micro", options={"strip_names": True}).run(module)
    assert report.facts["arena"]["unplanned"] - report.facts["arena"]["bytes"] == 3 * 1024


def test_a_plan_for_another_graph_is_an_error():
    module = chain(8, 4)
    module.metadata = [(PLAN, np.int32([0, 0, 1, 0]).tobytes())]
    with pytest.raises(ModelError, match="places 1 tensors, but it has 3"):
        plan(load(to_bytes(module, ".tflite")))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 4), st.integers(1, 50)), max_size=20))
def test_blocks_that_are_alive_together_never_overlap(triples):
    blocks = [Block(Span(first, first + length), size) for first, length, size in triples]
    packing = Packing(blocks)
    offsets = packing.tightest()
    greedy = packing.first_fit(sorted(range(len(blocks)), key=lambda index: -blocks[index].size))
    assert packing.extent(offsets) <= packing.extent(greedy)
    cells = [
        (moment, offsets[index] + byte)
        for index, (span, size) in enumerate(blocks)
        for moment in range(span.first, span.last + 1)
        for byte in range(size)
    ]
    assert len(set(cells)) == len(cells)
