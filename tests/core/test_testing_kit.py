"""Each of the kit's assertions fails when it should."""

import pytest

from circle_core import Pass, Rewrite
from circle_core.patterns import Neg, var
from circle_core.testing import assert_rewrites, assert_text, assert_unchanged, f32, trace


class Wrong(Rewrite):
    name, pattern = "wrong", Neg(var("x"))

    def replace(self, build, x):
        return build.abs(x)


class Boastful(Pass):
    name = "boastful"

    def run(self, graph):
        return True


class Secretive(Pass):
    name = "secretive"

    def run(self, graph):
        graph.outputs[0].name = "renamed"
        return False


@pytest.mark.parametrize(
    ("check", "message"),
    [
        (lambda graph: assert_rewrites(Wrong(), graph), "output 0 has changed"),
        (
            lambda graph: assert_rewrites(Wrong(), graph, into=["Neg"], same_values=False),
            r"expected \['Neg'\]",
        ),
        (lambda graph: assert_rewrites(Boastful(), graph), "nothing was changed"),
        (lambda graph: assert_rewrites(Secretive(), graph), "returned False"),
        (lambda graph: assert_unchanged(Wrong(), graph), r"(?s)-.*Neg.*\+.*Abs"),
        (lambda graph: assert_unchanged(Boastful(), graph), "returned True"),
        (lambda graph: assert_text(graph, "graph(%0: f32[9])\nreturn %0"), r"\+%1: f32\[9\] = Neg"),
    ],
)
def test_a_faulty_pass_is_caught(check, message):
    with pytest.raises(AssertionError, match=message):
        check(trace(lambda g, x: g.neg(x), f32(9)))
