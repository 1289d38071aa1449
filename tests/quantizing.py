"""What the tests of the quantization plugins share."""

import functools
import runpy
from pathlib import Path

import numpy as np

from circle_core import Pipeline, QParam
from circle_core.testing import random_inputs
from circle_interpreter.api import from_real, sqnr, to_real
from litert import on_litert, run_on_litert


def with_ranges(graph, low=-1.0, high=1.0, **by_name):
    """The graph as if calibrated: each float activation has the range, or that of its name."""
    for value in graph.values():
        if value.dtype.is_float and not value.is_stored:
            ends = by_name.get(value.name, (low, high))
            value.qparam = QParam(min=ends[0], max=ends[1])
    return graph


def quantize(graph, scheme, *, target=None, passes=(), skip=(), **options):
    """Runs the stages of quantization and no optimisation, and gives the report."""
    options["quantize"] = scheme
    pipeline = Pipeline(plugins=[], passes=passes, skip=skip, target=target, options=options)
    return pipeline.run(graph.module)


def parameters(value):
    return value.qparam.scale[0], value.qparam.zero_point[0]


def fidelity_on_litert(graph, scheme, inputs=None, **options):
    """Quantizes the graph on one sample, and gives the SQNR of the worst output for that sample."""
    inputs = random_inputs(graph) if inputs is None else inputs
    expected = run_on_litert(graph.module, inputs)
    if not scheme.startswith("w"):
        options = {"data": [inputs], "input_type": "float32", "output_type": "float32"} | options
    quantize(graph, scheme, target="litert", **options)
    return min(map(sqnr, expected, run_on_litert(graph.module, inputs)))


def stream_on_litert(module, samples):
    """Each output's real numbers for one sample after the other, with the state carried along."""
    runner = on_litert(module)
    runner.allocate_tensors()
    graph, results = module.main, []
    for sample in samples:
        for value, detail, reals in zip(
            graph.inputs, runner.get_input_details(), sample, strict=True
        ):
            runner.set_tensor(detail["index"], from_real(value, np.asarray(reals)))
        runner.invoke()
        stored = [runner.get_tensor(detail["index"]) for detail in runner.get_output_details()]
        results.append(list(map(to_real, graph.outputs, stored)))
    return [np.stack(column) for column in zip(*results, strict=True)]


@functools.cache
def _recipe_models():
    return runpy.run_path(str(Path(__file__).parents[1] / "examples" / "make_recipe_models.py"))


def recipe_model(name, **options):
    """One of the models of the manual's recipes."""
    return _recipe_models()[name](**options)


def loss_on_litert(module, scheme, samples, **options):
    """Quantizes the module on the samples. Gives the worst output's SQNR on them, and the report."""
    expected = stream_on_litert(module, samples)
    report = quantize(module.main, scheme, target="litert", **{"data": samples} | options)
    return min(map(sqnr, expected, stream_on_litert(module, samples))), report
