"""The real runtimes as fixtures. Each has one process for the whole session."""

from importlib.util import find_spec

import pytest

from runtimes import Runtime


def _fixture(engine, package):
    @pytest.fixture(scope="session")
    def runtime():
        if not find_spec(package):
            pytest.skip(f"{package} is not installed")
        with Runtime(engine) as started:
            yield started

    return runtime


builtin = _fixture("litert", "ai_edge_litert")
xnnpack = _fixture("xnnpack", "ai_edge_litert")
off_the_delegate = _fixture("off the delegate", "ai_edge_litert")
tflite_2_14 = _fixture("tflite-2.14", "tflite_runtime")  # it needs an environment with numpy 1
micro = _fixture("micro", "tflite_micro")
onert = _fixture("onert", "onert")
vela = _fixture("off the npu", "ethosu")
