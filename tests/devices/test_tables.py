"""Each table of kernels, held against its runtime."""

import pytest

from awkward_forms import cases
from circle_core import ModelError, Precision
from circle_ethos_u.npu import NPU
from circle_ethos_u.targets import ETHOS_U
from circle_micro.api import MICRO
from circle_onert.targets import ONERT
from kernel_examples import PRECISIONS
from runtimes import Refused


def claimed(target, precision):
    def has_kernel(operator):
        kernel = target.kernel_of(operator([]))
        return kernel and precision in kernel.precisions

    return {
        title: case for title, case in cases(precision, has_kernel) if target.supports(case.node)
    }


def failure(case, runtime, suffix):
    try:
        outputs = runtime.run(case.module, case.inputs, suffix)
    except (Refused, ModelError) as error:
        return str(error)
    return None if case.agrees(outputs) else f"{case.sqnr(outputs):.0f} dB"


@pytest.mark.parametrize(
    ("target", "suffix"), [(MICRO, ".tflite"), (ONERT, ".circle")], ids=["micro", "onert"]
)
def test_each_claimed_kernel_runs_and_is_right(target, suffix, request):
    runtime = request.getfixturevalue(target.name)
    outcomes = {
        (title, precision.name): failure(case, runtime, suffix)
        for precision in PRECISIONS
        for title, case in claimed(target, precision).items()
    }
    assert len(outcomes) > 400
    assert {key: why for key, why in outcomes.items() if why} == {}


def test_no_float_kernel_of_tflite_micro_is_denied(micro):
    """A gap in the table would be a false warning, and let a model lose its way to a device."""
    denied = [each for each in cases(Precision.FLOAT32) if not MICRO.supports(each[1].node)]
    assert len(denied) > 20
    right = [title for title, case in denied if not failure(case, micro, ".tflite")]
    # It pads with what the arena held, which in a fresh one may be zeros.
    assert [title for title in right if not title.startswith("SpaceToBatchND")] == []


def test_vela_leaves_to_the_cpu_just_what_the_table_says(vela):
    """The target's kernels are TFLite Micro's, whose values are checked above."""
    narrow, wide = (claimed(ETHOS_U, each) for each in (Precision.INT8, Precision.INT16))
    # The quantizer never makes a FullyConnected of two activations, which the NPU would take.
    del narrow["FullyConnected, computed filter"]
    runnable = [*narrow.items(), *(each for each in wide.items() if "," not in each[0])]
    assert sum(NPU.supports(case.node) for _, case in runnable) > 150
    surprises = [
        f"{title}: {case}"
        for title, case in runnable
        if NPU.supports(case.node) == bool(vela.run(case.module, []))
    ]
    assert surprises == []
