"""The error function, which TFLite lacks. It stays whole until a Gelu has had the chance to form."""

from __future__ import annotations

from circle_core import Builder, DType, Graph, Pass, Phase, Value, ops, require

# Near zero the error of the formula for erfc is large, and the Taylor series of erf(z) / z takes over.
_NEAR_ZERO = 0.5
_TAYLOR = 1.1283791671, -0.3761263890, 0.1128379167, -0.0268661706, 0.0052239776, -0.0008548327
_SATURATED = 4.0
"""From here on, erf rounds to 1."""


def erf(build: Builder, x: Value) -> Value:
    """erf(x), as a custom operator that the passes fuse or spell out"""
    require(x.dtype is DType.FLOAT32, f"its input is {x.dtype}")
    return build.node(ops.Custom, x, types=[x.type], custom_code="Erf").result


class ExpandErf(Pass):
    """erf(x)  =  a formula that is right to float32's rounding, for each Erf that is left"""

    name = "expand_erf"
    phase = Phase.LOWER
    after = ("lower",)

    def run(self, graph: Graph) -> bool:
        left = [node for node in graph if node.kind == "Erf"]
        for node in left:
            build = self.context.builder(graph, before=node)
            graph.substitute(node.result, _formula(build, node.values[0]))
            graph.erase(node)
        return bool(left)


def _formula(build: Builder, x: Value) -> Value:
    x = build.minimum(build.maximum(x, -_SATURATED), _SATURATED)
    magnitude, square = build.abs(x), build.mul(x, x)
    t = build.div(1, build.add(build.mul(magnitude, ops.ERFC_P), 1))
    tail = build.mul(_polynomial(build, t, (0, *ops.ERFC_A)), build.exp(build.mul(square, -1)))
    far = build.mul(build.sub(1, tail), build.div(x, build.maximum(magnitude, _NEAR_ZERO)))
    near = build.mul(x, _polynomial(build, square, _TAYLOR))
    return build.select_v2(build.less(magnitude, _NEAR_ZERO), near, far)


def _polynomial(build: Builder, x: Value, coefficients: tuple[float, ...]) -> Value:
    """By Horner's rule, with the coefficient of x⁰ first."""
    total = build.constant(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = build.mul(x, total)
        total = build.add(total, coefficient) if coefficient else total
    return total
