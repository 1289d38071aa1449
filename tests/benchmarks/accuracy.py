"""Quantizes each model of a folder, runs the results on LiteRT, and prints a table of accuracy.

    python tests/benchmarks/accuracy.py MODELS
    python tests/benchmarks/accuracy.py MODELS --variants "" "--ranges percentile"

MODELS has a folder for each model, with `model.tflite` or `model.circle`, `calibration.npz` and
`test.npz` (arrays `input_0`, ... and perhaps `labels`). Its `info.json` gives the figures of
ai-edge-quantizer, and for an anomaly detector `windows_per_clip`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType


def circle_run(*words):
    """Runs the command, and returns how many seconds it took."""
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "circle_core", "-q", *map(str, words)], check=True)
    return time.perf_counter() - start


def predict(model, test):
    """The first output for every sample, as real numbers."""
    resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    runner = Interpreter(str(model), experimental_op_resolver_type=resolver)
    runner.allocate_tensors()
    inputs, output = runner.get_input_details(), runner.get_output_details()[0]
    results = []
    for sample in zip(*(test[f"input_{number}"] for number in range(len(inputs))), strict=True):
        for detail, array in zip(inputs, sample, strict=True):
            scale, zero_point = detail["quantization"]
            if scale:
                limits = np.iinfo(detail["dtype"])
                steps = np.round(array.astype(np.float64) / scale) + zero_point
                array = steps.clip(limits.min, limits.max)
            runner.set_tensor(detail["index"], array.astype(detail["dtype"]))
        runner.invoke()
        results.append(runner.get_tensor(output["index"]))
    scale, zero_point = output["quantization"]
    return (np.array(results, np.float64) - zero_point) * (scale or 1)


def task_score(results, test, info):
    """Top-1 accuracy, or for an anomaly detector the area under its ROC curve."""
    if "labels" not in test:
        return None
    if windows := info.get("windows_per_clip"):
        errors = np.square(results - test["input_0"]).reshape(len(results) // windows, -1).mean(1)
        is_anomaly = test["labels"][::windows] == 1
        return np.mean(errors[is_anomaly, None] > errors[~is_anomaly])
    return np.mean(results.reshape(len(results), -1).argmax(1) == test["labels"])


def cell(sqnr, score):
    return "fails" if sqnr is None else f"{sqnr:.1f}" + ("" if score is None else f" ({score:.3f})")


def rows(folder, schemes, variants, scratch):
    model, output = next(folder.glob("model.*")), scratch / "model.tflite"
    info = json.loads(path.read_text()) if (path := folder / "info.json").exists() else {}
    test = dict(np.load(folder / "test.npz"))
    circle_run(model, "-o", output, "--plugins", "none")
    expected = predict(output, test)
    float_score = task_score(expected, test, info)
    for scheme in schemes:
        peer = info.get("ai_edge_quantizer", {}).get(scheme, {})
        cells = [folder.name, "" if float_score is None else f"{float_score:.3f}", scheme]
        peer_score = peer.get("auc", peer.get("top1"))
        cells.append(cell(peer.get("output_sqnr_db"), peer_score) if peer else "")
        for variant in variants:
            flags = "--quantize", scheme, "--data", folder / "calibration.npz", *variant.split()
            seconds = circle_run(model, "-o", output, *flags)
            found = predict(output, test)
            sqnr = 10 * np.log10(np.square(expected).sum() / np.square(expected - found).sum())
            cells.append(cell(sqnr, task_score(found, test, info)))
        yield [*cells, f"{seconds:.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", type=Path)
    parser.add_argument("--only", default="", help="a part of the models' names")
    parser.add_argument("--schemes", nargs="+", default=["int8", "int16x8"])
    parser.add_argument("--variants", nargs="+", default=["", "--effort high"], metavar="FLAGS")
    arguments = parser.parse_args()
    titles = [f"`{variant}`" if variant else "default" for variant in arguments.variants]
    header = ["model", "float", "scheme", "ai-edge-quantizer", *titles, "seconds"]
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for folder in sorted(
            each for each in arguments.models.iterdir() if arguments.only in each.name
        ):
            for row in rows(folder, arguments.schemes, arguments.variants, Path(scratch)):
                print("| " + " | ".join(row) + " |", flush=True)


if __name__ == "__main__":
    main()
