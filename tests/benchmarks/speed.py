"""Times whole commands beside their floor and their peer, and prints every ratio from one run.

The floor F is the time of `python -c "import numpy"` plus that of `cp` on the model. The floor X,
for work that runs the model, is the time that LiteRT takes to run it on 256 images.
"""

import argparse
import compileall
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from circle_core import Registry, save
from circle_core.testing import f32, randn, trace

CIRCLE_RUN = Path(sys.executable).with_name("circle-run")
# A child's peak memory starts at its parent's, so a small process starts the commands.
MEASURE = """
import os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""
INFER = """
import sys, numpy
from ai_edge_litert.interpreter import Interpreter
model = Interpreter(sys.argv[1], num_threads=2)
model.allocate_tensors()
for image in numpy.load(sys.argv[2])["input_0"]:
    model.set_tensor(model.get_input_details()[0]["index"], image)
    model.invoke()
"""
SLOW_WORK = "--effort high", "--min-sqnr 25", "--report {scratch}/out.html"


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Bench:
    def __init__(self, scratch, runs):
        self.scratch, self.runs = scratch, runs

    def compare(self, *commands, runs=None, environment=None):
        """The least cost of each command."""
        rounds = self.rounds(commands, runs, environment)
        return [min(costs) for costs in zip(*rounds, strict=True)]

    def rounds(self, commands, runs=None, environment=None):
        """The commands take turns, so that noise hits them alike."""
        return [
            [self.once(command, environment) for command in commands]
            for _ in range(runs or self.runs)
        ]

    def once(self, command, environment):
        for output in self.scratch.glob("out.*"):
            output.unlink()
        words = [sys.executable, "-S", "-c", MEASURE, *command]
        printed = subprocess.run(
            words, check=True, capture_output=True, env=os.environ | (environment or {})
        ).stdout
        return Cost(*map(float, printed.split()))

    def ours(self, model, *flags, suffix=".circle"):
        return [CIRCLE_RUN, model, "-o", self.scratch / f"out{suffix}", *flags]

    def against_floor(self, label, model, *flags, runs=None):
        floor = [sys.executable, "-c", "import numpy"], ["cp", model, self.scratch / "out.copy"]
        rounds = self.rounds([*floor, self.ours(model, *flags)], runs)
        numpy, copy, cost = map(min, zip(*rounds, strict=True))
        least = cost.seconds / (numpy.seconds + copy.seconds)
        usual = median(
            ours.seconds / (numpy.seconds + copy.seconds) for numpy, copy, ours in rounds
        )
        show(label, f"{least:.1f} F, median {usual:.1f}", cost)
        return cost

    def against_inference(self, name, model, images, jobs):
        """Each job is the data and the flags of one run of `--quantize int8`."""
        optimised = self.scratch / "optimised.tflite"
        subprocess.run([CIRCLE_RUN, model, "-o", optimised, "--quiet"], check=True)
        commands = [
            self.ours(
                model,
                *("--quantize", "int8", "--data", data),
                *(word.format(scratch=self.scratch) for word in flags.split()),
                suffix=".tflite",
            )
            for data, flags in jobs
        ]
        inference = [sys.executable, "-c", INFER, optimised, images]
        floor, *costs = self.compare(inference, *commands, runs=3)
        for (data, flags), cost in zip(jobs, costs, strict=True):
            label = f"int8, {name}, {flags.partition(' {')[0] or data.stem}"
            show(label, f"{cost.seconds / floor.seconds:.1f} X", cost)

    def slow_work(self, models):
        """The 256 images are EfficientNet's 64 for testing: as they are, mirrored twice, and darker."""
        efficientnet = models["efficientnet_lite0"]
        pictures = np.load(efficientnet.with_name("test.npz"))["input_0"].astype(np.float32)
        images = self.scratch / "images.npz"
        variants = pictures, np.flip(pictures, -1), np.flip(pictures, -2), pictures * 0.9
        np.savez(images, input_0=np.concatenate(variants))
        samples = efficientnet.with_name("calibration.npz")
        jobs = [(images, ""), *((samples, flags) for flags in SLOW_WORK)]
        self.against_inference("efficientnet_lite0", efficientnet, images, jobs)
        if "resnet50" in models:
            self.against_inference("resnet50", models["resnet50"], images, jobs[:1])

    def against_peer(self, peer, name, model, scheme, data=None):
        ready = self.scratch / "ready.tflite"
        subprocess.run([*peer, "prepare", model, ready], check=True, capture_output=True)
        theirs = [*peer, scheme, ready, data or "-", self.scratch / "out.peer"]
        flags = ["--quantize", scheme, *(["--data", data] if data else [])]
        wanted, cost = self.compare(theirs, self.ours(model, *flags, suffix=".tflite"), runs=3)
        show(
            f"--quantize {scheme}, {name}", f"{cost.seconds / wanted.seconds:.2f} of the peer", cost
        )

    def chains(self):
        costs = []
        for blocks, runs in (100, None), (1000, None), (10_000, 3):
            save(
                trace(lambda g, x, n=blocks: chain(g, x, n), f32(1, 6, 6, 8)).module,
                self.scratch / "chain.circle",
            )
            label = f"default run, chain of {10 * blocks:,} operators"
            costs.append(self.against_floor(label, self.scratch / "chain.circle", runs=runs))
        for label, small, large in (
            ("10,000 against 1,000", *costs[:2]),
            ("100,000 against 10,000", *costs[1:]),
        ):
            show(f"chain of {label}", growth(small, large))

    def huge(self):
        """Twelve layers of 256 MiB, which only fit a file with its weights outside the FlatBuffer."""
        model, width = self.scratch / "huge.tflite", 8192

        def build(g, x):
            row = g.constant(randn(width) / width)
            for layer in range(12):
                weights = row.derive(
                    lambda row, n=layer: np.outer(randn(width, seed=n), row), shape=(width, width)
                )
                x = g.tanh(g.mul(g.fully_connected(x, weights), randn(width, seed=layer)))
            return x

        save(trace(build, f32(1, width)).module, model)
        self.against_floor("default run, 3 GB", model, runs=1)
        self.against_floor("--quantize w8, 3 GB", model, "--quantize", "w8", runs=1)

    def calibration(self, model, data):
        with np.load(data) as archive:
            samples = archive["input_0"]
        commands = []
        for count in (500, 5000):
            np.save(self.scratch / f"{count}.npy", np.resize(samples, (count, *samples.shape[1:])))
            commands.append(
                self.ours(model, "--quantize", "int8", "--data", self.scratch / f"{count}.npy")
            )
        single_threaded = {"OPENBLAS_NUM_THREADS": "1"}
        few, many, shared = self.compare(
            *commands, [*commands[1], "--workers", "2"], runs=2, environment=single_threaded
        )
        show("calibration, 5,000 samples against 500", growth(few, many))
        show(
            "calibration, two workers against one", f"{many.seconds / shared.seconds:.2f}x as fast"
        )


def chain(g, x, blocks):
    """Ten operators a block, as an NCHW exporter leaves them; two are needed."""
    for seed in range(blocks):
        y = g.conv2d(x, randn(8, 3, 3, 8, seed=seed) / blocks, randn(8, seed=seed))
        y = g.transpose(g.transpose(y, [0, 3, 1, 2]), [0, 2, 3, 1])
        y = g.relu(g.add(g.mul(y, randn(1, 1, 1, 8, seed=seed)), randn(1, 1, 8, seed=seed)))
        x = g.relu6(g.add(x, g.reshape(g.reshape(y, [1, 36, 8]), [1, 6, 6, 8])))
    return x


def growth(small, large):
    time, memory = (after / before for before, after in zip(small, large, strict=True))
    return f"{time:.1f}x the time, {memory:.1f}x the memory"


def show(label, ratio, cost=None):
    absolute = f"{cost.seconds:8.3f} s {cost.megabytes:6.0f} MB" if cost else ""
    print(f"{label:48}{ratio:20}{absolute}", flush=True)


def models_in(folders):
    """Each model by its folder's name."""
    found = [path for folder in folders for path in sorted(folder.glob("*/*"))]
    return {path.parent.name: path for path in found if path.suffix in (".circle", ".tflite")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folders", nargs="*", type=Path, help="each holds NAME/MODEL, perhaps with calibration.npz"
    )
    parser.add_argument(
        "--peer", type=shlex.split, help="the command that drives ai-edge-quantizer"
    )
    parser.add_argument("--runs", type=int, default=21)
    parser.add_argument(
        "--only",
        nargs="+",
        default=["default", "chains", "huge", "quantize", "calibration", "slow"],
    )
    arguments = parser.parse_args()
    for module in (
        sys.modules["circle_core"],
        *(entry.module for entry in Registry.default().entries.values()),
    ):
        compileall.compile_dir(Path(module.__file__).parent, quiet=1)
    models = models_in(arguments.folders)
    data = {
        name: path
        for name in models
        if (path := models[name].with_name("calibration.npz")).exists()
    }

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), arguments.runs)
        for name, model in models.items() if "default" in arguments.only else ():
            bench.against_floor(f"default run, {name}", model)
            if name == "tiny_llama":
                bench.against_floor(f"--plugins none, {name}", model, "--plugins", "none")
        if "chains" in arguments.only:
            bench.chains()
        if "huge" in arguments.only:
            bench.huge()
        if "quantize" in arguments.only and arguments.peer:
            for name, path in data.items():
                bench.against_peer(arguments.peer, name, models[name], "int8", path)
            if "smollm2" in models:
                bench.against_peer(arguments.peer, "smollm2", models["smollm2"], "w8")
        if "calibration" in arguments.only and "mobilenet_vww" in data:
            bench.calibration(models["mobilenet_vww"], data["mobilenet_vww"])
        if "slow" in arguments.only and "efficientnet_lite0" in data:
            bench.slow_work(models)


if __name__ == "__main__":
    main()
