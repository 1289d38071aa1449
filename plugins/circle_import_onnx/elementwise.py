"""Operators that work element by element."""

from __future__ import annotations

from circle_core import Builder, Node, Value, ops
from circle_importing.api import Converter, Operation


def directly(operator: type[Node]) -> Converter:
    """The converter of an operator that TFLite has under the same meaning."""
    return lambda build, operation, *inputs: build.node(operator, *inputs).result


def leaky_relu(build: Builder, operation: Operation, x: Value) -> Value:
    return build.leaky_relu(x, alpha=operation.attributes.get("alpha", 0.01))


CONVERTERS: dict[str, Converter] = {
    "Add": directly(ops.Add),
    "Sub": directly(ops.Sub),
    "Mul": directly(ops.Mul),
    "Relu": directly(ops.Relu),
    "Sigmoid": directly(ops.Logistic),
    "Tanh": directly(ops.Tanh),
    "LeakyRelu": leaky_relu,
}
