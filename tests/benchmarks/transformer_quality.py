"""Runs quantized transformers on LiteRT with one thread, and compares each with the float model.

    python tests/benchmarks/transformer_quality.py FLOAT.tflite TEST.npz QUANTIZED.tflite...

TEST.npz has the arrays `input_0`, ... A second input is taken as an attention mask, and padding is
then not counted. With `--language-model` the output is logits for the tokens of the first input.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from circle_interpreter.api import Fidelity


def predict(model, samples):
    """The first output for each sample as real numbers, and the least CPU seconds of a call."""
    runner = Interpreter(str(model), num_threads=1)
    runner.allocate_tensors()
    output, results, seconds = runner.get_output_details()[0], [], []
    scale, zero_point = output["quantization"]
    for sample in samples:
        for detail, array in zip(runner.get_input_details(), sample, strict=True):
            runner.set_tensor(detail["index"], array.astype(detail["dtype"]))
        start = time.process_time()
        runner.invoke()
        seconds.append(time.process_time() - start)
        result = (runner.get_tensor(output["index"]).astype(np.float32) - zero_point) * (scale or 1)
        results.append(result[sample[1] != 0] if len(sample) > 1 else result[0])
    return results, min(seconds)


def perplexity(results, samples):
    losses = [
        np.logaddexp.reduce(logits[:-1], axis=1) - logits[np.arange(len(logits) - 1), tokens[0, 1:]]
        for logits, (tokens,) in zip(results, samples, strict=True)
    ]
    return np.exp(np.mean(losses))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("reference", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--language-model", action="store_true")
    arguments = parser.parse_args()
    with np.load(arguments.test) as test:
        samples = list(zip(*(test[f"input_{n}"] for n in range(len(test))), strict=True))
    expected, float_seconds = predict(arguments.reference, samples)
    for model in arguments.models:
        results, seconds = predict(model, samples)
        fidelity = Fidelity(logits=arguments.language_model)
        for pair in zip(expected, results, strict=True):
            fidelity.add(*pair)
        figures = {
            "MB": f"{model.stat().st_size / 1e6:.1f}",
            "time over float's": f"{seconds / float_seconds:.2f}",
            "SQNR": f"{fidelity.sqnr:.1f}",
            **fidelity.figures(),
        }
        if arguments.language_model:
            figures["perplexity"] = f"{perplexity(results, samples):.1f}"
        print(model.name, *(f"{label} {text}" for label, text in figures.items()), sep="  ")


if __name__ == "__main__":
    main()
