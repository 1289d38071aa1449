"""Chains of views become one."""

from __future__ import annotations

from circle_core import Builder, Pass, Rewrite, Value
from circle_core.patterns import Transpose, constant, var

x = var("x")


class RemoveRedundantTranspose(Rewrite):
    """transpose(transpose(x, p), q)  =  transpose(x, p[q]), or x itself"""

    name = "remove_redundant_transpose"
    also_known_as = "RemoveRedundantTransposePass"
    quantized = True
    pattern = Transpose(Transpose(x, constant("p")).shared(), constant("q"))

    def replace(self, build: Builder, x: Value, p: Value, q: Value) -> Value:
        perm = [p.ints[axis] % x.rank for axis in q.ints]
        return x if perm == sorted(perm) else build.transpose(x, perm)


PASSES: list[type[Pass]] = [RemoveRedundantTranspose]
