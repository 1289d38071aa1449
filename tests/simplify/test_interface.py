import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from circle_core import Pipeline, Signature, UsageError, ops, to_bytes
from circle_core.testing import assert_unchanged, f32, kinds, randn, trace
from litert import run_on_litert


def model():
    def body(g, x, y):
        total = g.add(g.neg(x, name="negated"), y, name="total")
        return g.custom(g.tanh(total, name="bounded"), custom_code="Detect", types=[f32(4)]), total

    module = trace(body, f32(4), f32(4)).module
    module.signatures = [Signature("serve", 0, {"x": 0, "y": 1}, {"boxes": 0, "sum": 1})]
    return module


def cut(module, **options):
    return Pipeline(plugins="none", options=options).run(module)


def names(values):
    return [value.name for value in values]


def test_outputs_change_and_what_follows_them_goes():
    module = model()
    cut(module, change_outputs="bounded,negated,total")
    assert kinds(module.main) == ["Neg", "Add", "Tanh"]
    x, y = randn(4), randn(4, seed=1)
    results = Interpreter(model_content=to_bytes(module, ".tflite")).get_signature_runner()(
        x=x, y=y
    )
    assert results.keys() == {"bounded", "negated", "sum"}
    np.testing.assert_allclose(results["sum"], y - x)
    np.testing.assert_allclose(results["negated"], -x)


def test_inputs_stay_when_outputs_change():
    module = model()
    cut(module, change_outputs=["negated"])
    assert (kinds(module.main), len(module.main.inputs)) == (["Neg"], 2)


def test_part_between_two_tensors_is_cut_out():
    module = model()
    cut(module, change_inputs="total", change_outputs="bounded")
    assert module.signatures == [Signature("serve", 0, {"total": 0}, {"bounded": 0})]
    np.testing.assert_allclose(run_on_litert(module, [randn(4)]), [np.tanh(randn(4))], atol=1e-5)


def test_input_that_is_still_needed_stays_with_a_warning():
    module = model()
    report = cut(module, change_inputs="negated")
    assert names(module.main.inputs) == ["negated", "input_1"]
    assert module.signatures[0].inputs == {"negated": 0, "y": 1}
    assert "input_1" in report.warnings[0]


def test_one_of_several_results_is_found_by_its_own_name():
    graph = trace(lambda g, x: g.sub(*g.node(ops.Split, 0, x, num_splits=2).results), f32(4))
    second = graph.nodes[0].results[1].name
    cut(graph.module, change_inputs=second)
    assert names(graph.values()).count(second) == 1
    fed, whole = randn(2), randn(4)
    np.testing.assert_allclose(run_on_litert(graph.module, [fed, whole]), [whole[:2] - fed])


@pytest.mark.parametrize("option", ["change_inputs", "change_outputs"])
@pytest.mark.parametrize(
    ("given", "complaint"),
    [("totl", "did you mean 'total'"), ("total,total", "more than once"), ("", "needs the names")],
)
def test_bad_names_are_refused(option, given, complaint):
    with pytest.raises(UsageError, match=complaint):
        cut(model(), **{option: given})


def test_name_of_two_tensors_is_refused():
    graph = trace(lambda g, x: g.abs(g.neg(x, name="twin"), name="twin"), f32(2))
    with pytest.raises(UsageError, match="2 tensors are called 'twin'"):
        cut(graph.module, change_outputs="twin")


def test_batch_becomes_one_at_any_rank():
    single = Pipeline(passes="dynamic_batch_to_single_batch")
    graph = trace(lambda g, x, y: [g.abs(x), g.neg(y)], f32(None, 3), f32(None, None, 2))
    single.run(graph.module)
    assert [value.shape for value in graph.outputs] == [(1, 3), (1, None, 2)]
    assert_unchanged(single, graph)
