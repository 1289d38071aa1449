"""`--check` on the target's real runtime, and on that of a front end's source."""

from pathlib import Path

import numpy as np
import pytest

from circle_core import CircleError, DType, QParam, run, save
from circle_core.testing import f32, quantized, randn, trace

PLANTED = Path(__file__).with_name("planted.py")


@pytest.fixture
def checked(tmp_path):
    def check(build, *inputs, **request):
        save(trace(build, *inputs).module, tmp_path / "in.tflite")
        request.setdefault("plugins", PLANTED)
        return run(tmp_path / "in.tflite", tmp_path / "out.tflite", check=True, **request)

    return check


def requantized_clamp(g, x):
    x.qparam = QParam(0.1, -10)
    return g.quantize(g.relu6(x, qparam=x.qparam), dtype=DType.INT8, qparam=QParam(0.025, -128))


def test_a_rewrite_that_is_wrong_only_on_micro_is_named(checked, tmp_path):
    case = requantized_clamp, quantized(DType.INT8, 1, 64)
    with pytest.raises(CircleError, match="the pass rescale_in_relu6 goes wrong on TFLite Micro"):
        checked(*case, passes="rescale_in_relu6", target="micro")
    assert not (tmp_path / "out.tflite").exists()

    report = checked(*case, passes="rescale_in_relu6", target="litert")
    assert report.changes == ["rescale_in_relu6"]
    assert report.facts["check"]["judges"] == ["LiteRT's built-in kernels", "our interpreter"]


def negations(g, x):
    return g.abs(g.neg(g.neg(x)))


@pytest.mark.parametrize(("target", "cause"), [("micro", "GELU"), ("touchy", "134 no Mul here")])
def test_a_result_that_no_longer_runs_names_the_pass_and_the_cause(checked, target, cause):
    with pytest.raises(CircleError, match=f"the pass bring_in_gelu .* no longer runs .*{cause}"):
        checked(negations, f32(1, 4), passes="right,bring_in_gelu", target=target)


def test_where_the_input_does_not_run_the_interpreter_gives_the_reference(checked):
    report = checked(
        lambda g, x: g.abs(g.mul(x, 1.0)), f32(4), plugins=["default", PLANTED], target="touchy"
    )
    assert report.facts["check"]["complete"]
    assert "Touchy" in report.facts["check"]["judges"]


def test_a_runtime_that_runs_neither_leaves_the_check_incomplete(checked, tmp_path):
    report = checked(
        lambda g, x: g.mul(negations(g, x), x), f32(4), passes="right", target="touchy"
    )
    assert not report.facts["check"]["complete"]
    assert "runs neither that nor the input" in report.warnings[0]
    assert (tmp_path / "out.tflite").exists()


def test_without_the_runtime_the_interpreter_judges_and_the_bytes_are_the_same(checked, tmp_path):
    written = []
    for target in ("litert", "absent"):
        report = checked(negations, f32(4), passes="right", target=target)
        written.append((tmp_path / "out.tflite").read_bytes())
    assert written[0] == written[1]
    assert report.facts["check"]["judges"] == ["our interpreter"]
    assert "Absent is not installed" in str(report)


def layers(g, x):
    hidden = g.tanh(g.fully_connected(x, randn(32, 32) / 6, randn(32)), name="squashed")
    return g.fully_connected(hidden, randn(8, 32, seed=1), randn(8))


INT8 = {"plugins": ["default", PLANTED], "quantize": "int8", "data": randn(16, 1, 32)}


def test_a_quantized_model_gets_the_runtimes_figure(checked):
    report = checked(layers, f32(1, 32), target="micro", **INT8)
    (output,) = report.facts["check"]["lossy_outputs"]
    assert output["judge"] == "TFLite Micro"
    assert output["sqnr"] == pytest.approx(output["simulated_sqnr"], abs=2)
    assert output["sqnr"] > 25
    assert "judged by our interpreter; the result ran on TFLite Micro" in str(report)
    assert report.warnings == []


@pytest.mark.parametrize(
    ("options", "shortfall"), [({}, "our simulation gives"), ({"min_sqnr": 20}, "below the 20 dB")]
)
def test_a_gap_to_our_simulation_names_the_first_operator(checked, options, shortfall):
    warnings = checked(layers, f32(1, 32), target="sloppy", **INT8, **options).warnings
    (warning,) = (each for each in warnings if shortfall in each)
    assert "first part at Tanh 'squashed'" in warning


def test_a_translation_is_checked_against_its_source(tmp_path):
    line, parabola = tmp_path / "line.poly", tmp_path / "parabola.poly"
    np.savetxt(line, [2, 3])
    np.savetxt(parabola, [1, 2, 3])
    assert "NumPy" in run(line, plugins=PLANTED, check=True).facts["check"]["judges"]
    with pytest.raises(CircleError, match=r"would overwrite .*line\.poly, which is the input"):
        run(line, line, plugins=PLANTED)
    with pytest.raises(CircleError, match=r"the translation differs from parabola\.poly on NumPy"):
        run(parabola, plugins=PLANTED, check=True)
