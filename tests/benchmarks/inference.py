"""How much faster each model runs on LiteRT after a default run, with and without XNNPACK."""

import argparse
import time
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from speed import models_in

from circle_core import Pipeline, load, to_bytes
from circle_core.testing import random_inputs

RESOLVERS = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES, OpResolverType.AUTO


def converted(path, plugins):
    module = load(path)
    Pipeline(plugins=plugins, target="litert").run(module)
    return module


def timer(module, resolver):
    """A function that runs the model once, and returns the time that took."""
    runner = Interpreter(
        model_content=to_bytes(module, ".tflite"),
        experimental_op_resolver_type=resolver,
        num_threads=1,
    )
    runner.allocate_tensors()
    feeds = list(zip(runner.get_input_details(), random_inputs(module.main), strict=True))

    def once():
        for detail, array in feeds:
            runner.set_tensor(detail["index"], np.resize(array, detail["shape"]))
        start = time.perf_counter()
        runner.invoke()
        return time.perf_counter() - start

    return once


def speed_up(before, after, seconds):
    """The ratio of the least times. The two take turns, so that noise hits them alike."""
    rounds, end = [], time.monotonic() + seconds
    while len(rounds) < 10 or time.monotonic() < end:
        rounds.append((before(), after()))
    slow, fast = map(min, zip(*rounds, strict=True))
    return slow / fast


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="each holds NAME/MODEL")
    parser.add_argument("--seconds", type=float, default=3)
    arguments = parser.parse_args()
    print(
        "| model | operators | as .circle | as .tflite | built-in kernels | XNNPACK |\n"
        + "|---" * 6
        + "|"
    )
    for name, path in models_in(arguments.folders).items():
        circle = load(path)
        count = Pipeline(target="circle").run(circle).operators_before
        pair = converted(path, "lower"), converted(path, "default")
        ratios = [
            speed_up(*(timer(module, resolver) for module in pair), arguments.seconds)
            for resolver in RESOLVERS
        ]
        counts = [
            f"{number:,}" for number in (count, circle.operator_count, pair[1].operator_count)
        ]
        cells = name, *counts, *(f"{ratio:.2f}×" for ratio in ratios)
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
