"""What the tests of the quantization plugins share."""

from circle_core import Pipeline, QParam
from circle_core.testing import random_inputs
from circle_interpreter.api import sqnr
from litert import run_on_litert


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
