"""Grows a model tenfold along one axis at a time, and prints how a whole command's cost grows.

Ten times the size may cost at most twelve times the CPU time and the peak memory. The exit status
is 1 if an axis is over that.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from circle_core import Module, Signature, save
from circle_core.testing import f32, randn, trace

CIRCLE_RUN = Path(sys.executable).with_name("circle-run")
LIMIT = 12
# A child's peak memory starts at its parent's, so a small process starts the command.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


def branches(count):
    def model(g, x):
        return g.concatenation(*(g.relu(g.add(x, n + 1.0)) for n in range(count)))

    return trace(model, f32(1, 1)).module


def interface(count):
    def model(g, *inputs):
        return [g.relu(g.add(x, 1.0, name=f"add_{n}")) for n, x in enumerate(inputs)]

    return trace(model, *[f32(1, 1)] * count).module


def concatenations(count):
    def model(g, x):
        joined = x
        for n in range(count):
            joined = g.concatenation(joined, g.add(x, n + 1.0))
        return joined

    return trace(model, f32(1, 1)).module


def slices(count):
    return trace(
        lambda g, x: [g.tanh(g.slice(x, [n], [1])) for n in range(count)], f32(count)
    ).module


def layers(count, seed=0):
    def model(g, x):
        for n in range(count // 2):
            x = g.tanh(g.fully_connected(x, randn(8, 8, seed=seed + n) / 3, randn(8, seed=n)))
        return x

    return trace(model, f32(1, 8)).module


def signatures(count):
    module = Module(layers(2, seed).main for seed in range(count))
    module.signatures = [Signature(f"call_{n}", n, {"x": 0}, {"y": 0}) for n in range(count)]
    return module


def pixels(count):
    def model(g, x):
        y = g.transpose(g.conv2d(x, randn(64, 1, 1, 3), randn(64)), [0, 3, 1, 2])
        return g.mul(g.reshape(y, [1, 64, -1]), randn(64, 1))

    return trace(model, f32(1, 1000, count // 1000, 3)).module


REPORT = "--quantize", "int8", "--data", "samples.npy", "--report", "report.html"
AXES = {
    "branches": ("branches into one Concatenation", branches, 10_000, ()),
    "interface": ("inputs and outputs", interface, 10_000, ()),
    "checked": ("inputs and outputs, with --check", interface, 10_000, ("--check",)),
    "chain": ("Concatenations in a chain", concatenations, 4800, ()),
    "slices": ("Slices of one tensor", slices, 10_000, ()),
    "signatures": ("signatures, with --check", signatures, 200, ("--check",)),
    "report": ("operators, with --report", layers, 960, REPORT),
    "pixels": ("pixels under a Mul for each channel", pixels, 1_000_000, ()),
}


def cost(module, flags, folder):
    """The CPU seconds and the peak megabytes of a run."""
    save(module, folder / "model.tflite")
    command = [CIRCLE_RUN, "model.tflite", "-o", "out.tflite", *flags]
    printed = subprocess.check_output([sys.executable, "-S", "-c", MEASURE, *command], cwd=folder)
    return np.array(printed.split(), float)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=AXES, default=list(AXES))
    worst = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        np.save(folder / "samples.npy", randn(16, 8))
        for name in parser.parse_args().only:
            label, make, size, flags = AXES[name]
            small, large = (cost(make(count), flags, folder) for count in (size // 10, size))
            time, memory = large / small
            worst = max(worst, time, memory)
            print(
                f"{size:>9,} {label:36} {time:4.1f}x the time, {memory:4.1f}x the memory of a tenth"
                f"{large[0]:7.1f} s {large[1]:5.0f} MB",
                flush=True,
            )
    return int(worst > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
