"""The command `circle-eval-diff`, which `one-quantize --evaluate_result` runs."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence

from circle_core import Pipeline, UsageError, printable

from .arguments import Parser
from .models import read_circle, reading, run_pipeline
from .program import run_program, warn
from .samples import DATA_FORMATS, random_samples

METRICS = ("mae", "mape", "mpeir", "mse", "top1_match", "top5_match")


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser("circle-eval-diff", "Compares the outputs of two models on the same samples.")
    add = parser.add_argument
    add("--first_model", required=True, metavar="FILE", help="the reference")
    add("--second_model", required=True, metavar="FILE", help="may be quantized")
    add("--first_input_data", metavar="PATH", help="the samples (default: random numbers)")
    add("--second_input_data", metavar="PATH", help="if given, the same samples")
    add("--input_data_format", type=str.lower, choices=DATA_FORMATS, default="h5")
    add("--dump_output_with_prefix", metavar="P", help="write P.SAMPLE.first.outputN, and second")
    for metric in METRICS:
        parser.add_switch(f"--print_{metric}", help="the default" * (metric == METRICS[0]))
    return run_program(parser, _compare, argv)


def _compare(arguments: Namespace) -> None:
    data = arguments.first_input_data
    if arguments.second_input_data not in (None, data):
        raise UsageError("both models get the same samples: leave --second_input_data out")
    if data is None:
        warn(arguments, "without test data the models are compared on random numbers")
        data = list(random_samples(read_circle(arguments.first_model).main))
    metrics = [metric for metric in METRICS if getattr(arguments, f"print_{metric}")]
    options = {
        "reference": arguments.first_model,
        "metrics": ",".join(metrics or METRICS[:1]),
        "data": data,
        "dump_outputs": arguments.dump_output_with_prefix,
        "data_format": DATA_FORMATS[arguments.input_data_format],
    }
    with reading(arguments.first_model), reading(arguments.second_model) as module:
        report = run_pipeline(arguments, Pipeline(plugins=[], options=options), module)
    print(*map(printable, report.notes), sep="\n")
