"""The command `circle-interpreter`."""

from __future__ import annotations

import math
from argparse import Namespace
from collections.abc import Sequence

import numpy as np

from circle_core import Array, CircleError, Context, Value, atomic_output
from circle_interpreter.api import Interpreter

from .arguments import Parser
from .models import reading
from .program import read_bytes, run_program
from .samples import sample_shape


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser("circle-interpreter", "Runs a Circle model on raw files.")
    parser.add_argument("model_path", help="the model")
    parser.add_argument("input_prefix", help="input N is read from this name followed by N")
    parser.add_argument("output_prefix", help="output N is written to this name followed by N")
    return run_program(parser, _interpret, argv)


def _interpret(arguments: Namespace) -> None:
    with reading(arguments.model_path) as module:
        graph = module.main
        inputs = [_read(f"{arguments.input_prefix}{n}", x) for n, x in enumerate(graph.inputs)]
        outputs = Interpreter(Context.standalone()).run(graph, inputs)
    for number, array in enumerate(outputs):
        with atomic_output(f"{arguments.output_prefix}{number}") as file:
            file.write(array.tobytes())


def _read(path: str, value: Value) -> Array:
    if value.dtype.is_opaque or value.dtype.bits < 8:
        raise CircleError(f"a raw file cannot give {value.name!r}, which is {value.type}")
    raw, shape = read_bytes(path), sample_shape(value)
    if len(raw) != (size := value.dtype.bytes_for(math.prod(shape))):
        raise CircleError(f"{path} has {len(raw)} bytes, but {value.name!r} takes {size}")
    return np.frombuffer(raw, value.dtype.numpy).reshape(shape)
