"""The program behind `one-import-onnx`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence

from .arguments import Parser
from .models import import_model
from .program import always_255, run_program

_PASSES = "dynamic_batch_to_single_batch", "unroll_while"


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser("onnx2circle", "Converts an ONNX model to Circle.")
    parser.add_argument("source")
    parser.add_argument("circle")
    for name in _PASSES:
        parser.add_switch(f"--{name}")
    return run_program(parser, _convert, argv, exit_status=always_255)


def _convert(arguments: Namespace) -> None:
    passes = [name for name in _PASSES if getattr(arguments, name)]
    import_model(arguments, "import_onnx", {}, passes)
