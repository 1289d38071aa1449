"""The command `one-optimize`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from .config import Settings, group_settings
from .driver import Driver, forwarded
from .job import Command
from .pass_flags import add_pass_flags
from .program import add_profile_switch


class OneOptimize(Driver):
    """Runs the passes that the flags, a config file or a group such as -O1 name."""

    name = "one-optimize"
    refuses_unknown_keys = True

    def __init__(self) -> None:
        super().__init__()
        self.parser.add_argument(
            "-O",
            dest="groups",
            action="append",
            default=[],
            metavar="NAME",
            help="a group of passes",
        )
        add_profile_switch(self.parser, "-p")
        self._pass_flags = add_pass_flags(self.parser)

    def defaults(self, arguments: Namespace) -> Settings:
        return group_settings(f"O{name}" for name in arguments.groups)

    def commands(self, arguments: Namespace, scratch: Path) -> list[Command]:
        flags = forwarded(arguments, "generate_profile_data", *self._pass_flags)
        return [["circle2circle", *flags, arguments.input_path, arguments.output_path]]


def main(argv: Sequence[str] | None = None) -> int:
    return OneOptimize().main(argv)
