"""The program behind `one-import-tf`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence

from .arguments import Parser
from .models import import_model
from .program import always_255, run_program

_OPTIONS = "input_arrays", "input_shapes", "output_arrays"


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser("tf2circle", "Converts a frozen TensorFlow graph to Circle.")
    parser.add_argument("source")
    parser.add_argument("circle")
    for name in _OPTIONS:
        parser.add_argument(f"--{name}")
    return run_program(parser, _convert, argv, exit_status=always_255)


def _convert(arguments: Namespace) -> None:
    options = {name: given for name in _OPTIONS if (given := getattr(arguments, name))}
    import_model(arguments, "import_tensorflow", options)
