"""Every pass asks the target, and a derived target inherits everything."""

import numpy as np
import pytest

from circle_core import (
    DType,
    Kernel,
    Node,
    Pass,
    Pipeline,
    Precision,
    Registry,
    Target,
    Tie,
    UsageError,
    ops,
)
from circle_core.testing import f32, kinds, randn, trace

ANY = Target("any")


@pytest.fixture
def run_for(registry_of):
    def run(target, graph, *parts, max_changes=None, **request):
        def circle_targets():
            return [target]

        registry = registry_of(vendor=[circle_targets, *parts])
        return Pipeline(target=target.name, **request).run(
            graph.module, registry=registry, max_changes=max_changes
        )

    return run


def int8(*shape):
    return {"quantize": "int8", "data": randn(8, *shape)}


def test_an_obstacle_gives_its_reason():
    (node,) = trace(lambda g, x: g.concatenation(x, x, x, axis=1), f32(None, 2))
    joins = {"max_operands": 2}, {"max_rank": 1}, {"precisions": Precision.INT8}
    reasons = [
        ANY.derive("t", kernels={ops.Join: Kernel(**limit)}).obstacle(node) for limit in joins
    ]
    assert reasons == ["more than 2 operands", "a rank above 1", "no float32 kernel"]
    assert ANY.derive("t", static_shapes=True).obstacle(node) == "a shape that is not static"
    assert ANY.obstacle(node) is None


def test_a_derived_target_adds_to_its_parent_and_replaces_what_an_entry_covers():
    parent = ANY.derive("parent", lacks=[ops.Neg], kernels={ops.Abs: None, ops.Add: None})
    nodes = trace(lambda g, x: g.add(g.exp(g.abs(g.neg(x))), x), f32(2)).nodes
    child = parent.derive("child", lacks=[ops.Exp], kernels={ops.Unary: Kernel()})
    assert [node.kind for node in nodes if child.supports(node)] == ["Abs"]
    fresh = ANY.derive("fresh", kernels={Node: None, ops.Add: Kernel()})
    assert [node.kind for node in nodes if fresh.supports(node)] == ["Add"]


def test_a_target_derived_from_litert_keeps_its_workaround(run_for):
    def build(g, x, z):
        shared = g.add(g.exp(x), x)
        return g.cumsum(g.mul(g.transpose(shared, [1, 0, 2]), z), 0), g.cumsum(shared, 0)

    original, derived = (trace(build, f32(2, 1, 4), f32(1, 2, 4)) for _ in range(2))
    Pipeline(target="litert").run(original.module)
    run_for(Registry.default().target("litert")[1].derive("phone"), derived)
    assert str(derived) == str(original)


class Finish(Pass):
    name = "finish"

    def run(self, graph):
        self.context.note(f"finished {len(graph)}")
        return False


@pytest.mark.parametrize(
    ("request_", "notes"),
    [
        ({}, ["finished 1"]),
        ({"max_changes": 1}, ["finished 3"]),
        ({"passes": "fuse_gelu"}, []),
        ({"plugins": "none"}, []),
        ({"skip": "finish"}, []),
    ],
)
def test_finishing_passes_run_last_after_any_change(run_for, request_, notes):
    graph = trace(lambda g, x: g.relu(g.add(g.relu(g.mul(x, x)), 0.0)), f32(2))
    idle = type("Idle", (Finish,), {"name": "finish", "default": False})
    assert run_for(ANY.derive("t", finishing=[idle]), graph, idle, **request_).notes == notes


def test_a_whole_graph_pass_is_undone_if_the_target_refuses_the_changed_layer(run_for):
    def small(node):
        return None if np.abs(node.filter.data).max() <= 8 else "large weights"

    def build(g, x):
        return g.fully_connected(g.mul(g.tanh(x), 100.0), randn(4, 8), randn(4))

    limited, free = trace(build, f32(1, 8)), trace(build, f32(1, 8))
    before = str(limited)
    run_for(ANY.derive("t", kernels={ops.FullyConnected: Kernel(limits=[small])}), limited)
    run_for(ANY, free)
    assert (str(limited), kinds(free)) == (before, ["Tanh", "FullyConnected"])


def test_only_a_model_that_runs_on_a_second_target_is_kept_running_there(run_for):
    small = ANY.derive("small", lacks=[ops.Relu6, ops.Sin])
    target = ANY.derive("t", portable_to=[small])
    portable = trace(lambda g, x: g.minimum(g.maximum(x, 0.0), 6.0), f32(2))
    other = trace(lambda g, x: g.minimum(g.maximum(g.sin(x), 0.0), 6.0), f32(2))
    run_for(target, portable), run_for(target, other)
    assert ("Relu6" in kinds(portable), "Relu6" in kinds(other)) == (False, True)


def test_quantization_keeps_float_what_the_target_has_no_integer_kernel_for(run_for):
    graph = trace(lambda g, x: g.abs(g.neg(g.tanh(x))), f32(1, 8))
    target = ANY.derive("t", lacks=[ops.Mul], kernels={ops.Abs: Kernel(Precision.FLOAT32)})
    report = run_for(target, graph, options=int8(8))
    assert kinds(graph) == ["Tanh", "Dequantize", "Neg", "Abs", "Quantize"]
    assert "Abs stays float (no int8 kernel on t)" in str(report)


def test_quantization_writes_no_type_that_the_target_lacks(run_for):
    graph = trace(lambda g, x: g.tanh(g.fully_connected(x, randn(4, 8), randn(4))), f32(1, 8))
    run_for(
        ANY.derive("t", lacks_types=[DType.INT64]), graph, options=int8(8) | {"quantize": "int16x8"}
    )
    assert {value.dtype for value in graph.values()} == {DType.FLOAT32, DType.INT16}


def test_a_kernels_tie_is_kept(run_for):
    tied, free = (trace(lambda g, x: g.relu6(x), f32(1, 8)) for _ in range(2))
    run_for(ANY.derive("t", kernels={ops.Relu6: Kernel(tie=Tie.FORWARD)}), tied, options=int8(8))
    run_for(ANY, free, options=int8(8))
    assert tied.inputs[0].grid == tied.outputs[0].grid != free.outputs[0].grid


def test_what_the_target_cannot_run_is_listed_and_a_scheme_refused(run_for):
    graph = trace(lambda g, x: g.sin(g.sin(x), name="last"), f32(1, 8))
    target = ANY.derive("t", lacks=[ops.Sin], refuses={"int8": "choose w8"})
    assert "and 1 more Sin: no kernel" in run_for(target, graph).warnings[0]
    with pytest.raises(UsageError, match="the target t cannot run int8: choose w8"):
        run_for(target, graph, options=int8(8))


@pytest.mark.parametrize("target", ["circle", "litert", "micro"])
def test_the_target_of_a_format_adds_no_pass_to_a_bare_conversion(target):
    assert not Pipeline(plugins=[], target=target).plan()
