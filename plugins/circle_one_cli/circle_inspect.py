"""The command `circle-inspect`."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence

from circle_core import Module, Node, UsageError, Value, numbered_tensors, ops, printable

from .arguments import Parser
from .models import read_circle
from .program import always_255, run_program

_IRREGULAR = {
    ops.BatchMatMul: "BATCH_MATMUL",
    ops.PadV2: "PADV2",
    ops.PRelu: "PRELU",
    ops.Relu0To1: "RELU_0_TO_1",
    ops.ReluN1To1: "RELU_N1_TO_1",
    ops.RoPE: "ROPE",
    ops.TopKV2: "TOPK_V2",
}
_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z]|\dD)|(?<=[A-Z\d])(?=[A-Z][a-z])")


def schema_name(node: Node) -> str:
    """The operator as the schema spells it."""
    if isinstance(node, ops.Custom):
        return f"CUSTOM({node.custom_code})"
    return _IRREGULAR.get(type(node)) or _WORD_BOUNDARY.sub("_", node.kind).upper()


def _nodes(module: Module) -> list[Node]:
    return [node for graph in module.graphs for node in graph]


def _tensors(module: Module) -> list[Value]:
    return [value for values in numbered_tensors(module) for value in values]


def operators(module: Module) -> Iterator[str]:
    """each operator's kind"""
    return map(schema_name, _nodes(module))


def conv2d_weight(module: Module) -> Iterator[str]:
    """each convolution's kind, and what gives its filter"""
    for node in _nodes(module):
        if isinstance(node, ops.Conv2D | ops.DepthwiseConv2D):
            source = "CONST" if node.filter.is_stored else "?"
            producer = node.filter.producer
            yield f"{schema_name(node)},{schema_name(producer) if producer else source}"


def op_version(module: Module) -> Iterator[str]:
    """each kind of operator, with its highest version"""
    versions = sorted((schema_name(node), node.version or 1) for node in _nodes(module))
    return (f"{name},{version}" for name, version in dict(versions).items())


def tensor_dtype(module: Module) -> Iterator[str]:
    """each tensor's name and type"""
    return (f"{value.name} {value.dtype.name}" for value in _tensors(module))


def tensor_shape(module: Module) -> Iterator[str]:
    """each tensor's name and shape"""
    for value in _tensors(module):
        yield f"{value.name} [{','.join(map(str, value.shape_signature))}]"


def constants(module: Module) -> Iterator[str]:
    """each constant's name"""
    return (value.name for value in _tensors(module) if value.stored_bytes)


_LISTINGS: Sequence[Callable[[Module], Iterator[str]]] = (
    operators, conv2d_weight, op_version, tensor_dtype, constants, tensor_shape,
)  # fmt: skip


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser("circle-inspect", "Lists parts of a Circle model, one to a line.")
    for listing in _LISTINGS:
        parser.add_switch(f"--{listing.__name__}", help=listing.__doc__ or "")
    parser.add_argument("circle", help="the model")
    return run_program(parser, _inspect, argv, exit_status=always_255)


def _inspect(arguments: Namespace) -> None:
    chosen = [listing for listing in _LISTINGS if getattr(arguments, listing.__name__)]
    if not chosen:
        raise UsageError("say what to list, as in --operators")
    module = read_circle(arguments.circle)
    for line in (line for listing in chosen for line in listing(module)):
        print(printable(line))
