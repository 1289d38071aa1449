import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from circle_core import to_bytes
from circle_core.testing import f32, randn, trace
from circle_interpreter.api import in_parallel
from quantizing import quantize


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


needs_threads = pytest.mark.skipif(not blas_threads(), reason="this BLAS cannot be controlled")


@needs_threads
def test_items_run_side_by_side_on_one_blas_thread_each():
    meeting = threading.Barrier(2, timeout=30)

    def work(item):
        meeting.wait()
        return item, blas_threads()

    with threadpool_limits(2):
        assert list(in_parallel(work, range(4))) == [(item, {1}) for item in range(4)]
        assert blas_threads() == {2}


def test_the_bytes_do_not_depend_on_the_number_of_cores():
    def quantized(cores):
        def body(g, x):
            return g.conv2d(
                g.conv2d(x, randn(67, 3, 3, 5), randn(67)), randn(33, 3, 3, 67), randn(33)
            )

        graph = trace(body, f32(1, 45, 45, 5))
        with threadpool_limits(cores):
            quantize(graph, "int8", data=randn(5, 45, 45, 5))
        return to_bytes(graph.module, ".tflite")

    assert quantized(1) == quantized(3)
