"""Quantizes each model of a folder for each device, and prints the tables of docs/devices.md.

    python tests/benchmarks/devices.py MODELS
    python tests/benchmarks/devices.py MODELS --targets xnnpack

MODELS has a folder for each model, with `model.tflite`, `calibration.npz` and `test.npz` (an array
`input_0`). Its `info.json` may give the figures of `peers`, and say that the samples are a `stream`.
"""

import argparse
import csv
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from circle_core import load
from circle_interpreter.api import sqnr, to_real

MICRO_ELEMENTS = 200_000
"""TFLite Micro's reference kernels are slow, so it gets only about so much input."""
VELA = (
    "--accelerator-config ethos-u55-128 --config Arm/vela.ini --memory-mode Shared_Sram "
    "--system-config Ethos_U55_High_End_Embedded"
)
PEERS = {"TensorFlow": ("TensorFlow", "tflite-micro"), "ai-edge-quantizer": ("litert-quantizer",)}
PEERS_SCHEMES = {"int8": "int8", "w8": "dynamic range"}


class Model:
    """A file on XNNPACK with one thread, which takes and gives real numbers."""

    def __init__(self, path, sample):
        self.graph, self.runner = load(path).main, Interpreter(str(path), num_threads=1)
        self.input = self.runner.get_input_details()[0]["index"]
        self.runner.resize_tensor_input(self.input, sample.shape)
        self.runner.allocate_tensors()

    def stored(self, sample):
        (value,) = self.graph.inputs
        if not value.is_quantized:
            return sample.astype(np.float32)
        # Pixels often lie halfway between two levels, so round them as applications usually do.
        levels = np.round(sample.astype(float) / value.qparam.scale[0]) + value.qparam.zero_point[0]
        return levels.clip(*value.dtype.limits).astype(value.dtype.numpy)

    def reals(self, outputs):
        return list(map(to_real, self.graph.outputs, outputs))

    def __call__(self, sample, is_stream=False):
        if not is_stream:
            self.runner.reset_all_variables()
        self.runner.set_tensor(self.input, self.stored(sample))
        self.runner.invoke()
        ports = self.runner.get_output_details()
        return self.reals(self.runner.get_tensor(port["index"]) for port in ports)


def worst_sqnr(expected, found):
    pairs = zip(zip(*expected[: len(found)], strict=True), zip(*found, strict=True), strict=True)
    return min(sqnr(np.array(wanted), np.array(given)) for wanted, given in pairs)


def time_ratio(model, baseline):
    """Of their quickest calls, taken in turns."""
    least = {model: np.inf, baseline: np.inf}
    for _ in range(40):
        for each in least:
            each.runner.invoke()
            start = time.perf_counter()
            each.runner.invoke()
            least[each] = min(least[each], time.perf_counter() - start)
    return least[model] / least[baseline]


def on_micro(path, samples, is_stream):
    """The outputs, and the arena in use. It takes over stderr, where the runtime prints that."""
    from tflite_micro import runtime

    model, results = Model(path, samples[0]), []
    with tempfile.TemporaryFile() as log:
        os.dup2(log.fileno(), 2)
        device = runtime.Interpreter.from_file(str(path), arena_size=40 << 20)
        device.print_allocations()
        log.seek(0)
        arena = int(re.search(rb"Arena allocation total (\d+)", log.read())[1])
    for sample in samples[: MICRO_ELEMENTS // samples[0].size + 3]:
        if not is_stream:
            device.reset()
        device.set_input(model.stored(sample), 0)
        device.invoke()
        results.append(model.reals(map(device.get_output, range(len(model.graph.outputs)))))
    return results, arena


def with_vela(path):
    command = [
        sys.executable,
        "-m",
        "ethosu.vela",
        path,
        "--output-dir",
        path.parent,
        *VELA.split(),
    ]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    (summary,) = csv.DictReader(next(path.parent.glob("*summary*.csv")).read_text().splitlines())
    on_cpu = sum(map(int, re.findall(r"CPU operators = (\d+)", printed)))
    return {"cycles": int(float(summary["cycles_total"])), "on_cpu": on_cpu}


def measure(folder, target, scheme, is_stream):
    samples, source = np.load(folder / "test.npz")["input_0"], folder / "model.tflite"
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "model.tflite")
        words = [source, "-o", path, "--target", target, "--quantize", scheme]
        words += ["--data", folder / "calibration.npz"] * (scheme == "int8")
        subprocess.run(
            [sys.executable, "-m", "circle_core", *words], capture_output=True, check=True
        )
        baseline, model = Model(source, samples[0]), Model(path, samples[0])
        expected = [baseline(sample, is_stream) for sample in samples]
        figures = {"bytes": path.stat().st_size}
        if target == "micro":
            with ProcessPoolExecutor(1) as child:
                found, figures["arena"] = child.submit(on_micro, path, samples, is_stream).result()
        else:
            found = [model(sample, is_stream) for sample in samples]
            figures |= (
                with_vela(path) if target == "ethos-u" else {"time": time_ratio(model, baseline)}
            )
        return figures | {"sqnr": [worst_sqnr(expected, found)]}


COLUMNS = {
    "sqnr": ("SQNR", lambda outputs: f"{min(outputs):.1f}"),
    "time": ("time", "{:.2f}".format),
    "bytes": ("file, KB", lambda size: f"{size / 1000:,.0f}"),
    "arena": ("arena, bytes", "{:,}".format),
    "cycles": ("cycles", "{:,}".format),
    "on_cpu": ("operators on the CPU", str),
}
TABLES = [
    ("xnnpack", "int8", ["sqnr", "time", "bytes"]),
    ("xnnpack", "w8", ["sqnr", "time", "bytes"]),
    ("micro", "int8", ["sqnr", "arena"]),
    ("ethos-u", "int8", ["sqnr", "cycles", "on_cpu"]),
]


def peers_of(info, scheme):
    """The figures of each of `PEERS`, or none."""
    given = {
        name: each for name, each in info.get("peers", {}).items() if PEERS_SCHEMES[scheme] in name
    }
    return [
        next((each for name, each in given.items() if name.startswith(prefixes)), {})
        for prefixes in PEERS.values()
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path)
    parser.add_argument("--targets", nargs="+", default=["xnnpack", "micro", "ethos-u"])
    arguments = parser.parse_args()
    for target, scheme, keys in (table for table in TABLES if table[0] in arguments.targets):
        print(f"\n`--target {target} --quantize {scheme}`\n")
        print("| model |", " | ".join(COLUMNS[key][0] for key in keys), "|")
        print("|---" * (len(keys) + 1) + "|")
        for folder in sorted(arguments.models.iterdir()):
            info = json.loads((folder / "info.json").read_text())
            ours = measure(folder, target, scheme, info.get("stream", False))
            cells = []
            for key in keys:
                show = COLUMNS[key][1]
                theirs = [
                    show(peer[key]) if key in peer else "–" for peer in peers_of(info, scheme)
                ]
                cells.append(" / ".join([f"**{show(ours[key])}**", *theirs]))
            print(f"| {folder.name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
