"""The command `one-import-onnx`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from .driver import Driver, flag
from .job import Command

_IGNORED_SWITCHES = (
    "keep_io_order", "disable_ext", "force_ext", "save_intermediate",
    "experimental_disable_batchmatmul_unfold",
)  # fmt: skip


class OneImportOnnx(Driver):
    """Converts an ONNX model to Circle. Its inputs and outputs keep their names and their order."""

    name = "one-import-onnx"
    can_hand_over = True

    def __init__(self) -> None:
        super().__init__()
        add, add_switch = self.parser.add_argument, self.parser.add_switch
        for layer in ("rnn", "lstm"):
            add_switch(f"--unroll_{layer}", help="unroll all loops and layers of a known length")
        add_switch("--dynamic_batch_to_single_batch", help="an open first axis gets a length of 1")
        add("-I", "--input_arrays", help="ignored")
        add("-O", "--output_arrays", help="ignored")
        for key in ("converter_version", "model_format"):
            add(f"--{key}", help="ignored")
        for switch in _IGNORED_SWITCHES:
            add_switch(f"--{switch}", help="ignored")

    def commands(self, arguments: Namespace, scratch: Path) -> list[Command]:
        flags = [
            *flag("unroll_while", arguments.unroll_rnn or arguments.unroll_lstm),
            *flag("dynamic_batch_to_single_batch", arguments.dynamic_batch_to_single_batch),
        ]
        return [["onnx2circle", *flags, arguments.input_path, arguments.output_path]]


def main(argv: Sequence[str] | None = None) -> int:
    return OneImportOnnx().main(argv)
