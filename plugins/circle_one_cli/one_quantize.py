"""The command `one-quantize`: each of its modes is a few runs of the quantization programs."""

from __future__ import annotations

import itertools
import os
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from circle_core import UsageError

from .circle_eval_diff import METRICS
from .circle_mpqsolver import PATTERNS
from .config import read_json
from .driver import Driver, flag, forwarded
from .job import Command
from .program import add_profile_switch
from .samples import DATA_FORMATS

_BISECTIONS = {"auto": "auto", "i16_front": "true", "i16_back": "false"}

_SWITCHES = {
    "TF-style_maxpool": "give a MaxPool's result the parameters of its input",
    "save_min_max": "keep the recorded ranges in the output",
    "save_intermediate": "keep the models between the steps, beside the output",
    "evaluate_result": "compare the float and the quantized model on --test_data",
    **{f"print_{metric}": f"with --evaluate_result, print the {metric}" for metric in METRICS},
    "ampq": "search for the operators that need int16",
    **dict.fromkeys(PATTERNS, "a pattern for --ampq_algorithm pattern"),
    "force_quantparam": "set the --scale and --zero_point of each --tensor_name",
    "copy_quantparam": "copy parameters from each --src_tensor_name to its --dst_tensor_name",
    "fake_quantize": "make a float model that imitates a quantized one",
    "requantize": "convert from --input_model_dtype to --quantized_dtype",
}
_CHOICES = {
    "quantized_dtype": (("uint8", "int16"), "default: uint8"),
    "granularity": (("layer", "channel"), "default: layer"),
    "mode": (("percentile", "moving_average"), "how ranges are taken (default: percentile)"),
    "ampq_algorithm": (("bisection", "pattern"), "default: bisection"),
    "bisection_type": (tuple(_BISECTIONS), "which end of the model gets int16 (default: auto)"),
}
_NUMBERS = {
    "min_percentile": (float, "default: 1.0"),
    "max_percentile": (float, "default: 99.0"),
    "moving_avg_batch": (int, "default: 16"),
    "moving_avg_const": (float, "default: 0.1"),
    "ampq_qerror_ratio": (float, "the error to allow, from 0 (int16's) to 1 (uint8's)"),
}
_FILES = {
    "quant_config": "types and granularities of single operators, as JSON",
    "test_data": "samples for --evaluate_result",
    "ampq_bisection_visq": "each operator's error, for --bisection_type auto",
}
_EDITS = {
    "force_quantparam": ("tensor_name", "scale", "zero_point"),
    "copy_quantparam": ("src_tensor_name", "dst_tensor_name"),
}


class OneQuantize(Driver):
    """Rounds the weights, records the ranges of the activations, and makes the integer model."""

    name = "one-quantize"

    def __init__(self) -> None:
        super().__init__()
        add = self.parser.add_argument
        add("-d", "--input_data", metavar="PATH", help="samples to calibrate on (default: random)")
        add("-f", "--input_data_format", type=str.lower, choices=DATA_FORMATS, help="default: h5")
        add("--input_model_dtype", "--input_dtype", type=str.lower, help="default: float32")
        add("--input_type", metavar="TYPE", help="of the inputs (default: the quantized type)")
        add("--output_type", metavar="TYPE", help="of the outputs (default: the quantized type)")
        add_profile_switch(self.parser, "-p")
        for name, (choices, meaning) in _CHOICES.items():
            add(f"--{name}", type=str.lower, choices=choices, help=meaning)
        for name, (kind, meaning) in _NUMBERS.items():
            add(f"--{name}", type=kind, metavar="NUMBER", help=meaning)
        for name, meaning in _FILES.items():
            add(f"--{name}", metavar="PATH", help=meaning)
        for name, meaning in _SWITCHES.items():
            self.parser.add_switch(f"--{name}", help=meaning)
        for edit, names in _EDITS.items():
            for name in names:
                add(f"--{name}", action="append", default=[], help=f"for --{edit}; repeatable")

    def commands(self, arguments: Namespace, scratch: Path) -> list[Command]:
        if arguments.ampq:
            return _search(arguments, scratch)
        if mode := _single_step_mode(arguments):
            return [_quantizer(arguments, mode, arguments.input_path, arguments.output_path)]
        return _quantize(arguments, scratch)


def main(argv: Sequence[str] | None = None) -> int:
    return OneQuantize().main(argv)


def _single_step_mode(arguments: Namespace) -> list[str]:
    for edit, names in _EDITS.items():
        if getattr(arguments, edit):
            columns = [getattr(arguments, name) for name in names]
            if len(set(map(len, columns))) != 1 or not columns[0]:
                flags = ", ".join(f"--{name}" for name in names)
                raise UsageError(f"--{edit} needs {flags}, each equally often")
            rows = zip(*columns, strict=True)
            return list(itertools.chain.from_iterable((f"--{edit}", *row) for row in rows))
    if arguments.fake_quantize:
        return ["--fake_quantize"]
    if arguments.requantize:
        if not (arguments.input_model_dtype and arguments.quantized_dtype):
            raise UsageError("--requantize needs --input_model_dtype and --quantized_dtype")
        return ["--requantize", arguments.input_model_dtype, arguments.quantized_dtype]
    return []


def _quantize(arguments: Namespace, scratch: Path) -> list[Command]:
    rounded = _intermediate(arguments, scratch, "weights_fake_quant")
    recorded = _intermediate(arguments, scratch, "minmax_recorded")
    scheme = _scheme(arguments)
    details = forwarded(arguments, "input_type", "output_type", "TF-style_maxpool", "save_min_max")
    final = ["--quantize_with_minmax", *scheme, *details]
    return [
        _quantizer(
            arguments, ["--quantize_dequantize_weights", *scheme], arguments.input_path, rounded
        ),
        _record(arguments, rounded, recorded),
        _quantizer(arguments, final, recorded, arguments.output_path),
        *([_evaluate(arguments)] if arguments.evaluate_result else []),
    ]


def _scheme(arguments: Namespace) -> list[str]:
    """The source type, the quantized type and the granularity; then the per-layer settings."""
    config = read_json(arguments.quant_config) if arguments.quant_config else {}
    return [
        arguments.input_model_dtype or "float32",
        arguments.quantized_dtype or str(config.get("default_quantization_dtype", "uint8")),
        arguments.granularity or str(config.get("default_granularity", "layer")),
        *flag("config", arguments.quant_config),
    ]


def _search(arguments: Namespace, scratch: Path) -> list[Command]:
    recorded = _intermediate(arguments, scratch, "minmax_recorded")
    if arguments.ampq_algorithm == "pattern":
        method = ["--patterns", *forwarded(arguments, *PATTERNS)]
    elif arguments.input_data:
        method = [
            *flag("bisection", _BISECTIONS[arguments.bisection_type or "auto"]),
            *flag("data", arguments.input_data),
            *flag("data_format", arguments.input_data_format),
            *flag("qerror_ratio", arguments.ampq_qerror_ratio),
            *flag("visq_file", arguments.ampq_bisection_visq),
        ]
    else:
        raise UsageError("--ampq needs --input_data to measure errors on")
    solve = [
        "circle-mpqsolver",
        *method,
        *forwarded(arguments, "TF-style_maxpool", "save_min_max"),
        *flag("input_dtype", arguments.input_type),
        *flag("output_dtype", arguments.output_type),
        *flag("input_model", recorded),
        *flag("output_model", arguments.output_path),
    ]
    return [_record(arguments, arguments.input_path, recorded), solve]


def _quantizer(arguments: Namespace, mode: list[str], source: str, output: str) -> Command:
    return [
        "circle-quantizer",
        *mode,
        *forwarded(arguments, "generate_profile_data"),
        source,
        output,
    ]


def _record(arguments: Namespace, source: str, output: str) -> Command:
    settings = forwarded(
        arguments, "input_data", "input_data_format", "mode", "min_percentile", "max_percentile",
        "moving_avg_batch", "moving_avg_const", "generate_profile_data",
    )  # fmt: skip
    return ["record-minmax", "--input_model", source, "--output_model", output, *settings]


def _evaluate(arguments: Namespace) -> Command:
    if os.path.realpath(arguments.input_path) == os.path.realpath(arguments.output_path):
        raise UsageError("--evaluate_result needs the float model, which the output would replace")
    return [
        "circle-eval-diff",
        *flag("first_model", arguments.input_path),
        *flag("second_model", arguments.output_path),
        *flag("first_input_data", arguments.test_data),
        *forwarded(arguments, "input_data_format", *(f"print_{metric}" for metric in METRICS)),
    ]


def _intermediate(arguments: Namespace, scratch: Path, stage: str) -> str:
    folder = Path(arguments.output_path).parent if arguments.save_intermediate else scratch
    return str(folder / f"{Path(arguments.input_path).stem}.{stage}.circle")
