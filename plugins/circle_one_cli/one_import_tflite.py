"""The command `one-import-tflite`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from .driver import Driver
from .job import Command


class OneImportTflite(Driver):
    """Converts a TFLite model to Circle."""

    name = "one-import-tflite"

    def commands(self, arguments: Namespace, scratch: Path) -> list[Command]:
        return [["tflite2circle", arguments.input_path, arguments.output_path]]


def main(argv: Sequence[str] | None = None) -> int:
    return OneImportTflite().main(argv)
