from importlib.util import find_spec

import pytest

from runtimes import Runtime


def _runtime(engine, package):
    if not find_spec(package):
        pytest.skip(f"{package} is not installed")
    with Runtime(engine) as runtime:
        yield runtime


@pytest.fixture(scope="session")
def micro():
    yield from _runtime("micro", "tflite_micro")


@pytest.fixture(scope="session")
def onert():
    yield from _runtime("onert", "onert")


@pytest.fixture(scope="session")
def vela():
    yield from _runtime("off the npu", "ethosu")
