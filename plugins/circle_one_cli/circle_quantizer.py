"""`circle-quantizer`: ONE's flags for quantization, translated into a pipeline."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from circle_core import Pipeline, UsageError

from .arguments import Parser
from .forms import give_reshapes_an_operand, keeping_sparsity
from .models import editing, run_pipeline
from .program import add_profile_switch, run_program

_WITH_TYPES = {
    "quantize_dequantize_weights": "round the filters and leave them float, ahead of record-minmax",
    "quantize_with_minmax": "quantize a model whose ranges record-minmax has recorded",
    "quantize_weights": "quantize only the filters",
}
_SWITCHES = {
    "fake_quantize": "make a float model that imitates a quantized one",
    "quantize_onnx_fq_model": "quantize by the model's QuantizeLinear and DequantizeLinear",
}
_MODES = [*_WITH_TYPES, *_SWITCHES, "requantize", "force_quantparam", "copy_quantparam"]
_SCHEMES = {"uint8": "uint8", "int16": "int16"}
_WEIGHT_SCHEMES = {"int4": "w4", "int8": "w8", "int16": "w16"}
_NOT_IN_ONE = [
    "adapt_operators",
    "adopt_trained_filters",
    "unify_roundings",
    "adopt_trained_ranges",
    "keep_indices_exact",
    "keep_poles_float",
    "narrow_masks",
    "narrow_saturated_ranges",
    "widen_vanishing_ranges",
    "quantize_embeddings",
    "widen_norms",
    "ties",
]
"""Our own steps of quantization, without which the result is ONE's."""
_TARGET = "rescaling"
"""As in ONE's quantizer, any operator may change the scale."""


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser("circle-quantizer", "Quantizes a Circle model. Choose exactly one mode.")
    add = parser.add_argument
    for mode, purpose in _WITH_TYPES.items():
        add(f"--{mode}", nargs=3, metavar=("float32", "TYPE", "GRANULARITY"), help=purpose)
    for mode, purpose in _SWITCHES.items():
        parser.add_switch(f"--{mode}", help=purpose)
    add("--requantize", nargs=2, metavar=("int8", "uint8"), help="convert an int8 model")
    add(
        "--force_quantparam",
        nargs=3,
        action="append",
        metavar=("NAME", "SCALE", "ZERO_POINT"),
        help="replace a tensor's parameters",
    )
    add(
        "--copy_quantparam",
        nargs=2,
        action="append",
        metavar=("FROM", "TO"),
        help="give a tensor the parameters of another",
    )
    add("--config", help="a JSON file that gives single operators another type")
    add("--input_type", help="the type of the inputs, or a list with one for each")
    add("--output_type", help="the type of the outputs, or a list with one for each")
    parser.add_switch("--TF-style_maxpool", help="give MaxPool2D the parameters of its input")
    parser.add_switch("--save_min_max", help="keep the recorded ranges")
    add_profile_switch(parser)
    add("input", help="the Circle model to read")
    add("output", help="the Circle model to write")
    return run_program(parser, _quantize, argv)


def _quantize(arguments: argparse.Namespace) -> None:
    pipeline = _pipeline(arguments)
    with editing(arguments, arguments.input, arguments.output) as module:
        give_reshapes_an_operand(module)
        with keeping_sparsity(module):
            run_pipeline(arguments, pipeline, module)


def _pipeline(arguments: argparse.Namespace) -> Pipeline:
    chosen = [mode for mode in _MODES if getattr(arguments, mode)]
    if len(chosen) != 1:
        raise UsageError(
            f"give exactly one of {', '.join(f'--{mode}' for mode in chosen or _MODES)}"
        )
    mode, given = chosen[0], getattr(arguments, chosen[0])
    if mode == "requantize" and [word.lower() for word in given] != ["int8", "uint8"]:
        raise UsageError(f"--requantize converts only int8 to uint8, not {' to '.join(given)}")
    if mode not in _WITH_TYPES:
        options = {mode: given} if mode.endswith("quantparam") else {}
        return Pipeline(passes=[mode], target=_TARGET, options=options)

    options = _scheme_options(mode, *(word.lower() for word in given))
    if mode != "quantize_weights":
        options["layers"] = arguments.config
    if mode != "quantize_with_minmax":
        return Pipeline(passes=["expand_weights", mode], target=_TARGET, options=options)
    options |= {
        "input_type": arguments.input_type,
        "output_type": arguments.output_type,
        "tie_max_pool": arguments.TF_style_maxpool,
        "keep_ranges": arguments.save_min_max,
    }
    return Pipeline(plugins=[], skip=_NOT_IN_ONE, target=_TARGET, options=options)


def _scheme_options(mode: str, source: str, dtype: str, granularity: str) -> dict[str, object]:
    schemes = _WEIGHT_SCHEMES if mode == "quantize_weights" else _SCHEMES
    if source != "float32":
        raise UsageError(f"--{mode} starts from float32, not {source}")
    if dtype not in schemes:
        raise UsageError(f"--{mode} makes {' or '.join(schemes)}, not {dtype}")
    return {"quantize": schemes[dtype], "granularity": granularity}
