"""`fm-equalize`, and its two halves `fme-detect` and `fme-apply`."""

from __future__ import annotations

import os
import tempfile
from argparse import Namespace
from collections.abc import Sequence

from circle_core import Pipeline

from .arguments import Parser
from .models import editing, reading, run_pipeline
from .program import run_program, warn
from .samples import random_samples

_IGNORED = "accepted, and without effect"


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(
        "fm-equalize",
        "Evens out the ranges of the channels between neighbouring layers.",
        version_flags=("-v", "--version"),
    )
    add = parser.add_argument
    add("-i", "--input", required=True, metavar="FILE")
    add("-o", "--output", required=True, metavar="FILE")
    add("-d", "--data", metavar="PATH", help="the samples (default: random numbers)")
    add("-f", "--fme_patterns", metavar="FILE", help="also save the pairs of layers, as JSON")
    parser.add_switch("--allow_dup_op", help=_IGNORED)
    return run_program(parser, _equalize, argv)


def detect_main(argv: Sequence[str] | None = None) -> int:
    parser = Parser("fme-detect", "Lists the pairs of layers that can be equalized, as JSON.")
    parser.add_argument("--input", required=True, metavar="FILE")
    parser.add_argument("--output", required=True, metavar="FILE")
    parser.add_switch("--allow_dup_op", help=_IGNORED)
    return run_program(parser, _detect, argv)


def apply_main(argv: Sequence[str] | None = None) -> int:
    parser = Parser("fme-apply", "Equalizes the pairs of layers that a JSON file lists.")
    for flag in ("--input", "--fme_patterns", "--output"):
        parser.add_argument(flag, required=True, metavar="FILE")
    return run_program(parser, _apply, argv)


def _equalize(arguments: Namespace) -> None:
    with (
        editing(arguments, arguments.input, arguments.output) as module,
        tempfile.TemporaryDirectory() as scratch,
    ):
        if arguments.data is None:
            warn(arguments, "without --data the scales come from random numbers")
        options = {
            "data": arguments.data or list(random_samples(module.main)),
            "fme_patterns": arguments.fme_patterns or os.path.join(scratch, "patterns.json"),
        }
        run_pipeline(arguments, Pipeline(passes="fme_detect,fme_apply", options=options), module)


def _detect(arguments: Namespace) -> None:
    pipeline = Pipeline(passes="fme_detect", options={"fme_patterns": arguments.output})
    with reading(arguments.input) as module:
        run_pipeline(arguments, pipeline, module)


def _apply(arguments: Namespace) -> None:
    pipeline = Pipeline(passes="fme_apply", options={"fme_patterns": arguments.fme_patterns})
    with editing(arguments, arguments.input, arguments.output) as module:
        run_pipeline(arguments, pipeline, module)
