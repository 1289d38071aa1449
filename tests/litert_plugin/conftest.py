import pytest

from circle_litert.runtimes import TensorFlowLite
from runtimes import Runtime


@pytest.fixture(scope="session")
def builtin():
    with Runtime("litert") as runtime:
        yield runtime


@pytest.fixture(scope="session")
def xnnpack():
    with Runtime("xnnpack") as runtime:
        yield runtime


@pytest.fixture(scope="session")
def off_the_delegate():
    with Runtime("off the delegate") as runtime:
        yield lambda module: runtime.run(module, [])


@pytest.fixture(scope="session")
def tflite_2_14():
    if not TensorFlowLite.is_installed():
        pytest.skip("tflite-runtime needs an environment with numpy 1")
    with Runtime("tflite-2.14") as runtime:
        yield runtime
