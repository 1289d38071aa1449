"""`record-minmax`: runs a float model on samples, and stores the range of each activation."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from circle_core import Pipeline, UsageError

from .arguments import Parser
from .models import editing, run_pipeline
from .program import add_profile_switch, always_255, run_program, warn
from .samples import DATA_FORMATS, random_samples

_SETTINGS = "min_percentile", "max_percentile", "moving_avg_batch", "moving_avg_const"


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser("record-minmax", "Records the range of each activation of a Circle model.")
    add = parser.add_argument
    add("--input_model", required=True, metavar="FILE")
    add("--output_model", required=True, metavar="FILE")
    add("--input_data", metavar="PATH", help="the samples (default: random numbers)")
    add("--input_data_format", choices=DATA_FORMATS, help="default: h5")
    add("--mode", choices=("percentile", "moving_average"), default="percentile")
    add("--min_percentile", type=float, metavar="P", help="of the samples' minima (default: 1)")
    add("--max_percentile", type=float, metavar="P", help="of the samples' maxima (default: 99)")
    add("--moving_avg_batch", type=int, metavar="N", help="samples in a step (default: 16)")
    add("--moving_avg_const", type=float, metavar="C", help="the weight of a step (default: 0.1)")
    add("--num_threads", type=int, default=1, metavar="N")
    add_profile_switch(parser)
    return run_program(parser, _record, argv, exit_status=always_255)


def _record(arguments: argparse.Namespace) -> None:
    threads = arguments.num_threads
    if threads < 1:
        raise UsageError(f"--num_threads must be at least 1, not {threads}")
    with (
        editing(arguments, arguments.input_model, arguments.output_model) as module,
        ThreadPoolExecutor(threads) as pool,
    ):
        options = {name: getattr(arguments, name) for name in _SETTINGS} | {
            "ranges": arguments.mode,
            "workers": pool if threads > 1 else 1,
            "data": arguments.input_data,
            "data_format": DATA_FORMATS[arguments.input_data_format or "h5"],
        }
        if arguments.input_data is None:
            warn(arguments, "without --input_data the ranges are random, and not meaningful")
            options["data"] = list(random_samples(module.main))
        run_pipeline(arguments, Pipeline(passes="record_minmax", options=options), module)
