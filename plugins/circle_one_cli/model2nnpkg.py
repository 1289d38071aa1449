"""The program behind `one-pack`."""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from circle_core import CircleError, ModelError, atomic_output, load, printable

from .arguments import Parser
from .program import always_255, read_bytes, run_program

_VERSION = {"major-version": "1", "minor-version": "2", "patch-version": "0"}


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser("model2nnpkg", "Makes an nnpackage of a model.")
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--outdir", type=Path, required=True)
    return run_program(parser, _pack, argv, exit_status=always_255)


def _pack(arguments: Namespace) -> None:
    model: Path = arguments.model
    content = read_bytes(model)
    # A .tvn file is a model that a backend has compiled, which only that backend can read.
    kind = "tvn" if model.suffix == ".tvn" else load(model).format.removeprefix(".")
    if kind not in ("circle", "tflite", "tvn"):
        raise ModelError(f"{model}: an nnpackage cannot hold a .{kind} model; import it first")
    package = arguments.outdir / model.stem
    try:
        (package / "metadata").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CircleError(f"cannot make the folder {package}: {error.strerror}") from error
    manifest = {**_VERSION, "configs": [], "models": [model.name], "model-types": [kind]}
    with atomic_output(package / model.name) as file:
        file.write(content)
    with atomic_output(package / "metadata" / "MANIFEST") as file:
        file.write(f"{json.dumps(manifest, indent=2)}\n".encode())
    print(f"made the nnpackage {printable(str(package))}")
