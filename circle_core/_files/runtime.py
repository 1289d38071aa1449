"""Runtimes: the programs that run model files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar

from .._ir.types import Array


class Runtime:
    """A model file, loaded by the real thing. A target or a format names a subclass of this.

    `--check` makes it in a child process, so it may abort, and what it prints is kept for the error
    message. Define the subclass at the top level of a module, and import the runtime's package in
    `__init__`. Any exception means that the runtime cannot run the file.
    """

    title: ClassVar[str]
    """What the summary calls it."""
    package: ClassVar[str]
    """The top-level module that it needs."""
    suffixes: ClassVar[Sequence[str]] = (".tflite",)
    """The formats that it loads. A model that is written in another is tried in the first."""

    @classmethod
    def is_installed(cls) -> bool:
        """Whether it can be used on this machine. The answer must not import the runtime."""
        return find_spec(cls.package) is not None

    def __init__(self, path: Path) -> None:
        """Loads the file. Variables keep their values from one run to the next."""

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        """The main graph's outputs, in order. Quantized tensors go in and out as integers.

        An input with unknown dimensions may have another shape than the file states.
        """
        raise NotImplementedError

    def run_signature(self, key: str, inputs: Mapping[str, Array]) -> Mapping[str, Array]:
        """The same for another graph than the main one, by the names in its signature."""
        raise NotImplementedError("it runs only a model's main graph")
