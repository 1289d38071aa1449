"""Every command that reads a model, as a line that takes `in.*` and `data.npz` and writes `out.*`."""

import shlex
from importlib.metadata import distribution

SCRIPTS = distribution("circle-run").entry_points.select(group="console_scripts")

FLOAT = [
    "circle-run in.tflite -o out.tflite --check",
    "circle-run in.circle -o out.circle --check --data data.npz",
    "tflite2circle in.tflite out.circle",
    "one-import-tflite -i in.tflite -o out.circle",
    "circle2circle --fuse_activation_function --generate_profile_data in.circle out.circle",
    "one-optimize -O1 -i in.circle -o out.circle",
    "onecc optimize -O1 -i in.circle -o out.circle",
    "record-minmax --input_model in.circle --output_model out.circle",
    "fm-equalize -i in.circle -o out.circle -f pairs.json",
]
"""These keep the results."""

QUANTIZING = [
    "circle-run in.tflite -o out.tflite --quantize int8 --data data.npz --check",
    "circle-run in.tflite -o out.tflite --quantize int8 --data data.npz --effort high",
    "circle-run in.tflite -o out.tflite --quantize int8 --data data.npz --min-sqnr 45",
    "circle-run in.tflite -o out.tflite --quantize int16x8 --data data.npz",
    "circle-run in.tflite -o out.tflite --quantize w8",
    "circle-quantizer --quantize_dequantize_weights float32 uint8 layer in.circle out.circle",
    "circle-quantizer --quantize_weights float32 int8 channel in.circle out.circle",
    "one-quantize -i in.circle -o out.circle --granularity layer --evaluate_result",
]

READING = [
    "circle-eval-diff --first_model in.circle --second_model in.circle",
    "fme-detect --input in.circle --output pairs.json",
]
"""These write no model."""


def run(line):
    """Runs a command in this process, and gives its exit status."""
    program, *words = shlex.split(line) if isinstance(line, str) else line
    return SCRIPTS[program].load()(words)
