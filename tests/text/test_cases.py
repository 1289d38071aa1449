"""Tests that are written as text, and the kit that runs them."""

import re
from pathlib import Path

import pytest

from circle_core import ModelError, Pipeline, from_text
from circle_core.testing import assert_before_and_after, f32, kinds, trace

CASES = sorted(Path(__file__).with_name("cases").glob("*.cir"))
FUSING = next(case for case in CASES if "join" in case.name).read_text()

LOCAL_PLUGIN = """
from circle_core import Attribute, Plugin, Rewrite, hookimpl, ops
from circle_core.patterns import Neg, var


class Scale(ops.DeclaredCustom, ops.Unary):
    by = Attribute(1.0)


class NegToScale(Rewrite):
    name, pattern = "neg_to_scale", Neg(var("x"))

    def replace(self, build, x):
        return build.node(Scale, x, by=FACTOR).result


@hookimpl
def circle_plugin():
    return Plugin(requires=["inference"])


@hookimpl
def circle_operators():
    return [Scale]


@hookimpl
def circle_passes():
    return [NegToScale]


@hookimpl
def circle_kernels():
    return {Scale: lambda node, x: x * node.by}
"""
NEGATION = """
graph(%x: f32[3])
  %y: f32[3] = Neg(%x)
  return %y
// after
graph(%x: f32[3])
  %y: f32[3] = "Scale"(%x, by=-1.0)
  return %y
"""


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_the_default_run(case):
    assert_before_and_after(Pipeline(), case)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (FUSING.replace("0.3,", "0.31,"), "the result differs"),
        (FUSING.replace(", activation=RELU", ""), "the result differs"),
        (FUSING.partition("// after")[0], "the graph was changed"),
    ],
)
def test_a_wrong_expectation_fails(text, complaint):
    with pytest.raises(AssertionError, match=complaint):
        assert_before_and_after(Pipeline(), text)


def test_a_fault_below_the_divider_has_its_line_in_the_file(tmp_path):
    (case := tmp_path / "case.cir").write_text(FUSING.replace("RELU)", "RELLU)"), newline="\r\n")
    with pytest.raises(ModelError, match=r"case\.cir: line 9, column 85: .*mean 'RELU'"):
        assert_before_and_after(Pipeline(), case)


def test_a_local_plugin_brings_its_operator_and_its_kernel(tmp_path):
    (right := tmp_path / "right_scale.py").write_text(LOCAL_PLUGIN.replace("FACTOR", "-1.0"))
    (wrong := tmp_path / "wrong_scale.py").write_text(LOCAL_PLUGIN.replace("FACTOR", "-2.0"))
    assert_before_and_after(Pipeline(plugins=right), NEGATION)
    with pytest.raises(AssertionError, match="output 0 has changed"):
        assert_before_and_after(Pipeline(plugins=wrong), NEGATION)
    assert kinds(trace(lambda g, x: g.neg(x), f32(3), plugins=right)) == ["Neg"]


def test_the_manuals_examples(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/text.md").read_text(encoding="utf-8")
    syntax, case, test = re.findall(r"(?ms)^```(?:cir|python)\n(.*?)^```", page)
    assert kinds(from_text(syntax).main)[2:] == ["MyCustomOperator", "Quantize"]
    monkeypatch.chdir(tmp_path)
    Path("transposes.cir").write_text(case)
    exec(test, names := {})
    names["test_transposes_cancel"]()
