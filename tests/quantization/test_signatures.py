"""Models with several signatures."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from circle_core import CircleError, DType, load, run, save
from circle_core.testing import randn
from circle_interpreter.api import sqnr
from quantizing import recipe_model

X, Z = randn(16, 256), randn(16, 24)
FLOAT_ENDS = {"input_type": "float32", "output_type": "float32"}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(recipe_model("autoencoder"), "in.tflite")
    np.save("x.npy", X)
    np.save("z.npy", Z)
    np.savez("both.npz", x=X, z=Z)


def worst_loss():
    def call(path, key, **inputs):
        return Interpreter(path).get_signature_runner(key)(**inputs)["y"]

    calls = {"encode": {"x": X[:1]}, "decode": {"z": Z[:1]}, "reconstruct": {"x": X[:1]}}
    return min(
        sqnr(call("in.tflite", key, **inputs), call("out.tflite", key, **inputs))
        for key, inputs in calls.items()
    )


def stored_filters():
    """Their types, once for each distinct content."""
    values = (value for graph in load("out.tflite").graphs for value in graph.values())
    distinct = {
        each.data.tobytes(): each.dtype for each in values if each.is_stored and each.size > 1000
    }
    return sorted(map(str, distinct.values()))


@pytest.mark.parametrize(
    "options",
    [
        {"data": "x.npy,z.npy"},
        {"data": ["decode=z.npy", "x.npy"]},
        {"data": "both.npz"},
        {"data": {"encode": X, "decode": "z.npy", "reconstruct": iter(X)}},
        {"data": "both.npz", "effort": "high"},
    ],
    ids=range(5),
)
def test_all_become_integer_and_go_on_sharing_their_weights(options):
    run("in.tflite", "out.tflite", quantize="int8", **options, **FLOAT_ENDS)
    assert worst_loss() > 30
    assert stored_filters() == [str(DType.INT8)] * 2


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        ("x.npy", r"no samples for the signature decode.*--data decode=FILE.*--float-signatures"),
        ("x.npy,decod=z.npy", "unknown signature 'decod'"),
        ("x.npy,decode=x.npy", r"has the shape \[16,256\]; expected \[1,24\]"),
        (np.zeros((3, 7)), "fits no signature"),
        ("absent.npz", "^absent.npz: No such file or directory$"),
    ],
    ids=range(5),
)
def test_wrong_or_missing_data_is_refused(tmp_path, data, complaint):
    with pytest.raises(CircleError, match=complaint):
        run("in.tflite", "out.tflite", quantize="int8", data=data)
    assert not (tmp_path / "out.tflite").exists()


def test_a_signature_may_stay_float():
    run("in.tflite", "out.tflite", quantize="int8", data="x.npy", float_signatures=["decode"])
    inputs = [graph.inputs[0].dtype for graph in load("out.tflite").graphs]
    assert inputs == [DType.INT8, DType.FLOAT32, DType.INT8]


def test_a_file_that_grows_gets_a_warning_with_the_cause():
    options = {"data": "encode=x.npy,decode=z.npy", "float_signatures": ["reconstruct"]}
    report = run("in.tflite", "out.tflite", quantize="int8", **options)
    assert report.bytes_after > report.bytes_before
    assert "stored as integers, and as floats too" in report.warnings[0]


def test_weights_are_refined_with_the_data_that_there_is():
    report = run("in.tflite", "out.tflite", quantize="w8", effort="high", data="x.npy")
    assert "none for the signature decode" in str(report)
    assert worst_loss() > 30
    assert stored_filters() == [str(DType.INT8)] * 2
