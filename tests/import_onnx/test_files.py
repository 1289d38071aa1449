"""External data, and files that are damaged."""

import os
import random
import sys

import numpy as np
import onnx
import pytest

import circle_core
import commands
from circle_core import CircleError, ModelError, PluginError
from circle_core.testing import randn
from onnx_models import Constant as C
from onnx_models import assert_agree, converted, model_of, saved

X = randn(1, 2, 4, 4)


def small_model():
    return model_of("a = Conv(x, w) y = Relu(a)", {"x": X, "w": C(randn(3, 2, 2, 2))})


def with_external_data(folder, location="weights.bin"):
    """Saves the small model with its weights in weights.bin, and says that they are in `location`."""
    folder.mkdir(exist_ok=True)
    model, path = small_model(), folder / "model.onnx"
    onnx.save(model, path, save_as_external_data=True, location="weights.bin", size_threshold=0)
    model.graph.initializer[0].external_data[0].value = location
    path.write_bytes(model.SerializeToString())
    return path


def test_external_data_is_read_and_protected(tmp_path):
    path = with_external_data(tmp_path)
    assert_agree(small_model(), circle_core.load(path), {"x": X})
    with pytest.raises(CircleError, match="the model's weights"):
        circle_core.run(path, tmp_path / "weights.bin")
    weights = (tmp_path / "weights.bin").read_bytes()
    assert commands.run(["one-import-onnx", "-i", str(path), "-o", str(tmp_path / "weights.bin")])
    assert (tmp_path / "weights.bin").read_bytes() == weights


def test_without_the_extra_the_error_says_how_to_install_it(tmp_path, monkeypatch):
    path = saved(small_model(), tmp_path)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(CircleError, match=r'needs onnx: in a clone, run pip install "\.\[onnx\]"'):
        circle_core.load(path)


def test_a_download_cache_may_link_both_files_elsewhere(tmp_path):
    with_external_data(tmp_path / "blobs")
    for name in "model.onnx", "weights.bin":
        (tmp_path / "snapshot").mkdir(exist_ok=True)
        (tmp_path / "snapshot" / name).symlink_to(tmp_path / "blobs" / name)
    assert_agree(small_model(), circle_core.load(tmp_path / "snapshot/model.onnx"), {"x": X})


@pytest.mark.parametrize("location", ["../other/weights.bin", "{other}/weights.bin", "link.bin"])
def test_external_data_outside_the_folder_is_refused(tmp_path, location):
    other = with_external_data(tmp_path / "other").parent
    path = with_external_data(tmp_path / "own", location.format(other=other))
    (path.parent / "link.bin").symlink_to(other / "weights.bin")
    with pytest.raises(ModelError, match="outside the model's folder"):
        circle_core.load(path)


def test_missing_or_short_external_data_is_named(tmp_path):
    path = with_external_data(tmp_path)
    os.truncate(tmp_path / "weights.bin", 8)
    with pytest.raises(ModelError, match="'w' is damaged or cut short"):
        circle_core.load(path)
    os.remove(tmp_path / "weights.bin")
    with pytest.raises(ModelError, match=r"'weights\.bin', which is not beside it"):
        circle_core.load(path)


def test_nodes_may_be_out_of_order_and_initializers_listed_as_inputs(tmp_path):
    model = small_model()
    model.graph.node.reverse()
    model.graph.input.append(onnx.helper.make_tensor_value_info("w", 1, [3, 2, 2, 2]))
    assert_agree(small_model(), converted(model, tmp_path), {"x": X})


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("a = Add(x, y) y = Relu(a)", "is part of a cycle"),
        ("y = Add(x, b)", "needs 'b', which nothing computes"),
        ("y = Relu(x) y = Neg(x)", "two tensors are called 'y'"),
        ("a = Relu(x)", "no outputs"),
        ("y = ConstantOfShape(huge)", "exceeds 32 bits"),
        ("a = Foo(x) y = Bar<n=1>(a) z = Relu<n=1>(y)", r"(?s)Foo 'a', Bar 'y'.*Relu 'z'"),
    ],
)
def test_an_unsound_graph_is_refused_with_its_fault(tmp_path, text, reason):
    with pytest.raises(ModelError, match=reason):
        converted(model_of(text, {"x": X, "huge": C([2**40])}), tmp_path)


def test_a_constant_that_claims_a_huge_shape_is_refused(tmp_path):
    model = small_model()
    model.graph.initializer[0].dims[:] = [2**30, 2**30]
    with pytest.raises(ModelError, match="oversized"):
        converted(model, tmp_path)


def test_a_file_that_is_cut_short_is_refused(tmp_path):
    path = saved(small_model(), tmp_path)
    os.truncate(path, 100)
    with pytest.raises(ModelError, match="cut short"):
        circle_core.load(path)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_mutated_file_is_converted_or_refused(tmp_path):
    text = """a = Conv<pads=[1,1,1,1], strides=[2,1]>(x, w) b = Resize<mode="linear">(a, , s)
        c = AveragePool<kernel_shape=[2,2]>(b) d = Reshape(c, shape) e = Softmax<axis=0>(d)
        y = If(flag) <then_branch = p () => (float[] r) { r = Gather(e, i) },
                      else_branch = q () => (float[] r) { r = Slice(e, i, shape) }>"""
    tensors = {"x": X, "flag": np.array(True), "w": C(randn(1, 2, 1, 1)), "s": C([1, 1, 2, 2.0])}
    sound = model_of(text, tensors | {"shape": C([5, -1]), "i": C([0, 1])}).SerializeToString()
    rng, path, outcomes = random.Random(0), tmp_path / "model.onnx", set()
    for _ in range(int(os.environ.get("FUZZ_INPUTS", 120))):
        mutated = bytearray(sound)
        mutated[rng.randrange(len(sound))] = rng.choice([0, 1, 2, 3, 127, rng.randrange(256)])
        path.write_bytes(mutated)
        try:
            circle_core.verify(circle_core.load(path))
            outcomes.add("converted")
        except CircleError as error:
            outcomes.add(repr(error) if isinstance(error, PluginError) else "refused")
    assert outcomes == {"converted", "refused"}
