import numpy as np
import pytest

from circle_core import Context
from circle_core.testing import random_inputs
from circle_interpreter.api import Interpreter
from litert import run_on_litert


@pytest.fixture(scope="session")
def interpreter():
    return Interpreter(Context.standalone())


@pytest.fixture(scope="session")
def like_litert(interpreter):
    """Asserts that a graph gives LiteRT's outputs; quantized ones to within a step."""

    def compare(graph, inputs=None, tolerance=1e-4):
        inputs = random_inputs(graph) if inputs is None else inputs
        outputs = zip(
            graph.outputs,
            interpreter.run(graph, inputs),
            run_on_litert(graph.module, inputs),
            strict=True,
        )
        for value, ours, theirs in outputs:
            assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), graph
            slack = 1 if value.is_quantized else tolerance if value.dtype.is_float else 0
            np.testing.assert_allclose(
                ours.astype(float),
                theirs,
                tolerance * value.dtype.is_float,
                slack,
                err_msg=str(graph),
            )

    return compare
