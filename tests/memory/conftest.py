import pytest

from runtimes import Runtime


@pytest.fixture(scope="package")
def micro():
    with Runtime("micro") as runtime:
        yield runtime
