"""`circle-mpqsolver`: quantizes a recorded model to uint8, with int16 where it is needed."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import Any

from circle_core import Pipeline, UsageError, printable

from .arguments import Parser
from .models import editing, run_pipeline
from .program import run_program
from .samples import DATA_FORMATS

_SIDES = {"auto": "auto", "true": "front", "false": "back"}
PATTERNS = {
    "u8_layernorm_with_s16_variance": "with --patterns, the variance of each layer norm",
    "u8_softmax_with_s16_sub_exp": "with --patterns, the Sub and Exp of each softmax",
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser("circle-mpqsolver", "Quantizes a recorded model to a mix of uint8 and int16.")
    add = parser.add_argument
    add("--input_model", required=True, metavar="FILE", help="a model from record-minmax")
    add("--output_model", required=True, metavar="FILE")
    add("--bisection", type=str.lower, choices=_SIDES, help="whether int16 goes to the front")
    add("--data", metavar="PATH", help="the samples on which --bisection measures errors")
    add("--data_format", type=str.lower, choices=DATA_FORMATS, default="h5")
    add(
        "--qerror_ratio",
        type=float,
        metavar="R",
        help="0 is int16's error, 1 uint8's (default: 0.5)",
    )
    add("--visq_file", metavar="FILE", help="errors for --bisection auto (default: measure them)")
    parser.add_switch("--patterns", help="widen known patterns, which needs no samples")
    for name, meaning in PATTERNS.items():
        parser.add_switch(f"--{name}", help=meaning)
    add(
        "--quantized_dtype",
        type=str.lower,
        choices=["uint8"],
        default="uint8",
        help="of most operators",
    )
    add("--granularity", type=str.lower, choices=["channel", "layer"], default="channel")
    add("--input_dtype", metavar="TYPE", help="of the model's inputs (default: uint8)")
    add("--output_dtype", metavar="TYPE", help="of the model's outputs (default: uint8)")
    parser.add_switch("--TF-style_maxpool", help="give a MaxPool's result its input's parameters")
    parser.add_switch("--save_min_max", help="keep the recorded ranges in the output")
    return run_program(parser, _solve, argv)


def _solve(arguments: argparse.Namespace) -> None:
    patterns = [name for name in PATTERNS if getattr(arguments, name)]
    if arguments.patterns == bool(arguments.bisection):
        raise UsageError("give either --bisection or --patterns")
    if arguments.patterns != bool(patterns):
        raise UsageError(f"--patterns goes with --{' or --'.join(PATTERNS)}")
    options = {
        "quantize": arguments.quantized_dtype,
        "granularity": arguments.granularity,
        "input_type": arguments.input_dtype,
        "output_type": arguments.output_dtype,
        "tie_max_pool": arguments.TF_style_maxpool,
        "keep_ranges": arguments.save_min_max,
        **(_bisection(arguments) if arguments.bisection else {}),
    }
    # The samples are only for measuring: the model's ranges stay as they were recorded.
    pipeline = Pipeline(
        plugins=[], passes=patterns, skip="record_minmax", target="rescaling", options=options
    )
    with editing(arguments, arguments.input_model, arguments.output_model) as module:
        report = run_pipeline(arguments, pipeline, module)
    if not arguments.verbose:
        print(*map(printable, report.notes), sep="\n")


def _bisection(arguments: argparse.Namespace) -> dict[str, Any]:
    if arguments.data is None:
        raise UsageError("--bisection needs --data to measure errors on")
    return {
        "bisection": _SIDES[arguments.bisection],
        "qerror_ratio": arguments.qerror_ratio,
        "visq_file": arguments.visq_file,
        "data": arguments.data,
        "data_format": DATA_FORMATS[arguments.data_format],
    }
