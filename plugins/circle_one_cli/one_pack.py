"""The command `one-pack`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from .driver import Driver
from .job import Command


class OnePack(Driver):
    """Makes an nnpackage of a model: a folder of its name, within the output folder."""

    name = "one-pack"
    can_hand_over = True

    def commands(self, arguments: Namespace, scratch: Path) -> list[Command]:
        return [["model2nnpkg", "--outdir", arguments.output_path, "--model", arguments.input_path]]


def main(argv: Sequence[str] | None = None) -> int:
    return OnePack().main(argv)
