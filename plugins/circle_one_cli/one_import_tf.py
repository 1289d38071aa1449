"""The command `one-import-tf`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from .driver import Driver, forwarded
from .job import Command


class OneImportTf(Driver):
    """Converts a frozen TensorFlow graph to Circle."""

    name = "one-import-tf"
    can_hand_over = True

    def __init__(self) -> None:
        super().__init__()
        add = self.parser.add_argument
        add("-I", "--input_arrays", metavar="A,B", help="by default the placeholders")
        add("-s", "--input_shapes", metavar="1,4,4,3:1,8", help="one for each input")
        add("-O", "--output_arrays", metavar="C,D:1", help="by default what nothing reads")
        for key in ("converter_version", "model_format"):
            add(f"--{key}", help="ignored")
        for switch in ("v1", "v2", "graph_def", "saved_model", "keras_model", "save_intermediate"):
            self.parser.add_switch(f"--{switch}", help="ignored")

    def commands(self, arguments: Namespace, scratch: Path) -> list[Command]:
        flags = forwarded(arguments, "input_arrays", "input_shapes", "output_arrays")
        return [["tf2circle", *flags, arguments.input_path, arguments.output_path]]


def main(argv: Sequence[str] | None = None) -> int:
    return OneImportTf().main(argv)
