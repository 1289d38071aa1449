"""The real runtimes, each in a process of its own: they abort on some models, and cannot share one.

`Runtime(name).run(...)` sends a file to this script, which runs it and sends back the outputs.
"""

import importlib
import os
import pickle
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

BUILTIN = "BUILTIN_WITHOUT_DEFAULT_DELEGATES"


class Refused(Exception):
    """The runtime did not load the model, failed on it, or crashed."""


class Runtime:
    """One of `ENGINES`. As a context manager it ends its process."""

    def __init__(self, name):
        self.name, self._process = name, None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._process:
            self._process.communicate()
            self._process = None

    def run(self, module, inputs, suffix=".tflite", **options):
        """What the engine gives for a module: for most, the outputs of its main graph."""
        from circle_core import to_bytes

        self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", __file__, self.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        arrays = [np.array(array, order="C") for array in inputs]
        pickle.dump(
            (to_bytes(module, suffix), arrays, len(module.main.outputs), options),
            self._process.stdin,
        )
        self._process.stdin.flush()
        try:
            answer = pickle.load(self._process.stdout)
        except EOFError:
            self.__exit__()
            answer = "it crashed"
        if isinstance(answer, str):
            raise Refused(f"{self.name}: {answer}")
        return answer


def load_interpreter(package, resolver, content, **options):
    """The interpreter of LiteRT or of TensorFlow Lite, with the bytes of a file."""
    library = importlib.import_module(f"{package}.interpreter")
    kernels = library.OpResolverType[resolver]
    return library.Interpreter(
        model_content=content, experimental_op_resolver_type=kernels, **options
    )


def invoke(runner, inputs):
    """The outputs of such an interpreter, which is resized to the inputs."""
    feeds = list(zip(runner.get_input_details(), inputs, strict=True))
    for detail, array in feeds:
        if tuple(detail["shape"]) != array.shape:
            runner.resize_tensor_input(detail["index"], array.shape)
    runner.allocate_tensors()
    for detail, array in feeds:
        runner.set_tensor(detail["index"], np.array(array, order="C"))
    runner.invoke()
    return [runner.get_tensor(detail["index"]) for detail in runner.get_output_details()]


def _interpret(package, resolver, content, inputs, _):
    return invoke(load_interpreter(package, resolver, content), inputs)


def _off_the_delegate(content, *_):
    """The names of the operators that XNNPACK leaves to the built-in kernels."""
    runner = load_interpreter("ai_edge_litert", "AUTO", content)
    runner.allocate_tensors()
    # The delegate's nodes come last, so they win over those that they replace.
    makers = {int(tensor): op for op in runner._get_ops_details() for tensor in op["outputs"]}
    needed, pending = {}, [detail["index"] for detail in runner.get_output_details()]
    while pending:
        if (op := makers.get(int(pending.pop()))) and op["index"] not in needed:
            needed[op["index"]] = op["op_name"]
            pending += list(op["inputs"])
    return sorted(name for name in needed.values() if name != "DELEGATE")


def _micro(content, inputs, output_count, arena_size=8 << 20):
    from tflite_micro import runtime

    runner = runtime.Interpreter.from_bytes(content, arena_size=arena_size)
    for number, array in enumerate(inputs):
        runner.set_input(array, number)
    runner.invoke()
    return [np.array(runner.get_output(number)) for number in range(output_count)]


def _onert(content, inputs, _):
    from circle_onert.runtime import OnertRuntime

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.circle")
        path.write_bytes(content)
        return OnertRuntime(path).run(inputs)


def _off_the_npu(content, *_):
    """The operators that Vela leaves to the CPU beside an Ethos-U55."""
    from ethosu.vela import vela

    from circle_core import load

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.tflite")
        path.write_bytes(content)
        if vela.main([str(path), "--output-dir", folder, "--accelerator-config", "ethos-u55-128"]):
            raise RuntimeError("Vela refuses it")
        compiled = load(Path(folder, "model_vela.tflite"))
        return [node.kind for node in compiled.main if node.kind != "ethos-u"]


ENGINES = {
    "litert": partial(_interpret, "ai_edge_litert", BUILTIN),
    "xnnpack": partial(_interpret, "ai_edge_litert", "AUTO"),
    "off the delegate": _off_the_delegate,
    "tflite-2.14": partial(_interpret, "tflite_runtime", BUILTIN),
    "micro": _micro,
    "onert": _onert,
    "off the npu": _off_the_npu,
}


def _serve(engine):
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # runtimes print
    while sys.stdin.buffer.peek(1):
        *job, options = pickle.load(sys.stdin.buffer)
        try:
            answer = engine(*job, **options)
        except Exception as error:
            answer = " ".join(str(error).split())
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    _serve(ENGINES[sys.argv[1]])
