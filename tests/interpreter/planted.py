"""A local plugin with faulty passes and odd runtimes, for `--check` to find out."""

import os

import numpy as np

from circle_core import (
    FileFormat,
    Pass,
    Plugin,
    Rewrite,
    Runtime,
    hookimpl,
    load,
    ops,
    save,
)
from circle_core.patterns import Neg, Quantize, Relu6, var
from circle_core.testing import f32, trace
from circle_litert.api import LITERT
from circle_litert.runtimes import LiteRT

x = var("x")


class CancelNegations(Rewrite):
    name = "right"
    default = False
    pattern = Neg(Neg(x))

    def replace(self, build, x):
        return x


class RescaleInRelu6(Rewrite):
    """TFLite Micro's Relu6 never rescales."""

    name = "rescale_in_relu6"
    default = False
    quantized = True
    pattern = Quantize(Relu6(x))

    def replace(self, build, root, x):
        return build.relu6(x, qparam=root.result.qparam)


class BringInGelu(Pass):
    """It edits the graph directly, so that the target has no say."""

    name = "bring_in_gelu"
    default = False

    def run(self, graph):
        build, (output,) = self.context.builder(graph), graph.outputs
        graph.outputs = [build.add(output, build.mul(build.gelu(output), 0.0))]
        return True


class Absent(LiteRT):
    title, package = "Absent", "no_such_package"


class AbortsOnMul(LiteRT):
    title = "Touchy"

    def __init__(self, path):
        if any(isinstance(node, ops.Mul) for node in load(path).main):
            os.write(2, b"no Mul here\n")
            os._exit(134)
        super().__init__(path)


class WrongTanh(LiteRT):
    """Takes an integer Tanh for a Relu."""

    title = "Sloppy"

    def __init__(self, path):
        module = load(path)
        for node in module.main:
            if isinstance(node, ops.Tanh) and node.result.is_quantized:
                module.main.insert(ops.Relu(node.operands, node.results), before=node)
                module.main.erase(node)
        save(module, path.with_suffix(".wrong.tflite"))
        super().__init__(path.with_suffix(".wrong.tflite"))


class Polynomial(Runtime):
    """Runs the source of the front end below: the factors of a polynomial, highest first."""

    title, package, suffixes = "NumPy", "numpy", (".poly",)

    def __init__(self, path):
        self.factors = np.loadtxt(path, np.float32)

    def run(self, inputs):
        return [np.polyval(self.factors, inputs[0])]


def translate_as_a_line(path, context):
    slope, offset = np.loadtxt(path, np.float32)[-2:]
    return trace(lambda g, x: g.add(g.mul(x, slope), offset), f32(8)).module


@hookimpl
def circle_plugin():
    return Plugin(requires=["inference"])


@hookimpl
def circle_passes():
    return [CancelNegations, RescaleInRelu6, BringInGelu]


@hookimpl
def circle_targets():
    runtimes = Absent, AbortsOnMul, WrongTanh
    return [LITERT.derive(each.title.lower(), runtime=each) for each in runtimes]


@hookimpl
def circle_formats():
    return [
        FileFormat(
            suffix=".poly", target="circle", translate=translate_as_a_line, runtime=Polynomial
        )
    ]
