"""Branches, loops and functions."""

import numpy as np
import pytest

from circle_core import ModelError
from circle_core.testing import kinds, randn
from onnx_models import Constant as C
from onnx_models import assert_agree, assert_translates, converted, model_of

X = randn(3, 2)
BRANCHES = """y, z = If(c) <
    then_branch = a () => (float[] r, float[] s) { r = Relu(x) s = Identity(x) },
    else_branch = b () => (float[] r, float[] s) { r = Concat<axis=0>(x, x) s = Identity(k) }>"""


@pytest.mark.parametrize("flag", [False, True])
def test_branches_read_outer_tensors_and_may_differ_in_shape(tmp_path, flag):
    tensors = {"x": X, "k": C(X + 1)}
    assert "If" in kinds(assert_translates(tmp_path, BRANCHES, tensors | {"c": np.array(flag)}))
    assert "If" not in kinds(assert_translates(tmp_path, BRANCHES, tensors | {"c": C(flag)}))


def loop(body, start="x", outputs="y, z"):
    header = "body (int64 i, bool go, float[] a) => (bool on, float[] b, float[] e)"
    return f"{outputs} = Loop(n, t, {start}) <body = {header} {{ {body} }}>"


COUNTED = "on = Identity(go) f = Cast<to=1>(i) b = Add(a, f) e = Mul(b, x)"


def test_a_loop_of_a_fixed_length_has_static_results(tmp_path):
    graph = assert_translates(tmp_path, loop(COUNTED), {"x": X, "n": C(4), "t": C(True)})
    assert [value.shape for value in graph.outputs] == [(3, 2), (4, 3, 2)]


@pytest.mark.parametrize("x", [X, np.ones(1, np.float32)])
def test_a_loop_runs_as_often_as_each_call_says(tmp_path, x):
    model = model_of(loop(COUNTED), {"x": x, "n": np.array(1), "t": C(True)})
    module = converted(model, tmp_path)
    for count in 1, 5:
        assert_agree(model, module, {"x": x, "n": np.array(count)})


def test_the_number_of_a_step_may_be_divided(tmp_path):
    body = "on = Identity(go) j = Add(i, i) k = Div(j, three) f = Cast<to=1>(k) b = Add(a, f) e = Neg(b)"
    assert_translates(tmp_path, loop(body), {"x": X, "n": C(4), "t": C(True), "three": C(3)})


def test_a_loop_ends_when_its_body_says_so(tmp_path):
    body = "b = Add(a, a) e = ReduceMax<keepdims=0>(b) on = Less(e, limit)"
    tensors = {"x": abs(X), "n": C(2**63 - 1), "t": C(True), "limit": C(100.0)}
    assert_translates(tmp_path, loop(body), tensors)


def test_a_carried_tensor_may_grow_from_nothing(tmp_path):
    body = "on = Identity(go) b = Concat<axis=0>(a, x) e = Identity(x)"
    tensors = {"x": X[:1], "n": C(3), "t": C(True), "none": C(np.zeros((0, 2)))}
    assert_translates(tmp_path, loop(body, "none", "y, unused"), tensors)


def test_carried_tensors_may_change_places(tmp_path):
    text = """y, z = Loop(n, t, x, w) <body = body (int64 i, bool go, float[] a, float[] b)
        => (bool on, float[] c, float[] d) { on = Identity(go) c = Identity(b) d = Identity(a) }>"""
    assert_translates(tmp_path, text, {"x": X, "w": X + 1, "n": np.array(3), "t": C(True)})


def test_a_branch_inside_a_loop_reads_from_both_levels(tmp_path):
    body = """on = Identity(go) c = Less(i, two) e = Identity(a) b = If(c) <
        then_branch = p () => (float[] r) { r = Mul(a, x) },
        else_branch = q () => (float[] r) { r = Neg(a) }>"""
    assert_translates(tmp_path, loop(body), {"x": X, "n": C(5), "t": C(True), "two": C(2)})


def test_a_scan_follows_its_axes_and_directions(tmp_path):
    text = """y, z = Scan(h, x) <num_scan_inputs=1, scan_input_axes=[1], scan_input_directions=[1],
        scan_output_axes=[-1], body = body (float[3] a, float[3] row) => (float[3] b, float[3] e) {
            b = Sub(row, a) e = Tanh(b) }>"""
    assert_translates(tmp_path, text, {"h": randn(3), "x": randn(3, 4)}, open_axes=[1])


def function(name, body, attributes=""):
    header = '<domain: "local", opset_import: ["": 22, "local": 1]>'
    return f"{header} {name} {attributes} (a, low) => (b) {{ {body} }}"


def test_functions_take_attributes_and_optional_inputs(tmp_path):
    inner = function(
        "F", "c = LeakyRelu<alpha: float = @slope>(a) b = Clip(c, low)", "<slope: float = 0.5>"
    )
    text = "y = local.F<slope=3.0>(x, m) z = local.F(x)"
    assert_translates(tmp_path, text, {"x": X, "m": C(-1.0)}, functions=inner)


DOUBLING = [function(f"F{n}", f"c = local.F{n + 1}(a) b = local.F{n + 1}(c)") for n in range(25)]


@pytest.mark.parametrize(
    ("functions", "reason"),
    [([function("F0", "b = local.F0(a)")], "calls itself"), (DOUBLING, "more than 1,000,000")],
)
def test_functions_without_an_end_are_refused(tmp_path, functions, reason):
    with pytest.raises(ModelError, match=reason):
        converted(model_of("y = local.F0(x)", {"x": X}, functions=" ".join(functions)), tmp_path)
