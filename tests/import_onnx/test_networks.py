"""Whole models: what is left of the literal translation, and what becomes of the interface."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnxruntime import quantization

import circle_core
import commands
from circle_core import DType, ModelError, UsageError, ops
from circle_core.testing import kinds, randn
from litert import run_on_litert
from onnx_models import Constant as C
from onnx_models import (
    assert_agree,
    assert_translates,
    converted,
    model_of,
    run_on_onnxruntime,
    saved,
)  # fmt: skip

ROOT = Path(__file__).parents[2]
IMAGE = randn(1, 4, 8, 8)
BLOCK = """a = Conv<pads=[1,1,1,1]>(x, w) b = BatchNormalization(a, v, v, v, v) c = Relu(b)
    d = Conv<pads=[1,1,1,1]>(c, w) y = Add(d, c) z = GlobalAveragePool(c)"""
TENSORS = {"x": IMAGE, "w": C(randn(4, 4, 3, 3) / 6), "v": C([1, 2, 3, 4.0])}


def test_transposes_remain_only_at_the_interface(tmp_path):
    graph = assert_translates(tmp_path, BLOCK, TENSORS)
    assert sorted(set(kinds(graph)) - {"Reshape"}) == ["Add", "Conv2D", "Mean", "Transpose"]
    assert kinds(graph).count("Transpose") == 2


def test_the_flags_for_nhwc_remove_those_too(tmp_path):
    flags = {"nchw_to_nhwc_input_shape": True, "nchw_to_nhwc_output_shape": True}
    model = model_of(BLOCK, TENSORS)
    module = converted(model, tmp_path, **flags)
    assert "Transpose" not in kinds(module.main)
    found = run_on_litert(module, [IMAGE.transpose(0, 2, 3, 1)])[0].transpose(0, 3, 1, 2)
    np.testing.assert_allclose(found, run_on_onnxruntime(model, {"x": IMAGE})[0], atol=1e-4)


def test_inputs_and_outputs_keep_their_names_and_their_order(tmp_path):
    tensors = {"x": IMAGE, "b": IMAGE + 1, "unused": np.array([True])}
    model = model_of("z = Sub(x, b) y = Identity(z)", tensors)
    model.graph.output.append(model.graph.input[1])
    module = converted(model, tmp_path)
    (signature,) = module.signatures
    assert [value.name for value in module.main.inputs] == ["x", "b", "unused"]
    assert [value.name for value in module.main.outputs] == ["y", "z", "b"]
    assert signature.outputs == {"y": 0, "z": 1, "b": 2}
    assert_agree(model, module, tensors)


def test_open_axes_stay_open_unless_they_are_fixed(tmp_path):
    model = model_of(BLOCK, TENSORS, open_axes=[0, 2, 3])
    assert_agree(model, converted(model, tmp_path), {"x": randn(3, 4, 5, 9)})
    fixed = converted(model, tmp_path, input_shapes="2,4,6,6")
    assert fixed.main.outputs[0].shape == (2, 4, 6, 6)
    with pytest.raises(UsageError, match="one shape for each input: x"):
        converted(model, tmp_path, input_shapes="2,4,6,6:1")
    with pytest.raises(ModelError, match="fix its axes with --input-shapes"):
        converted(model, tmp_path, target="micro")


def test_float16_is_computed_in_float32_behind_the_same_interface(tmp_path):
    x = IMAGE.astype(np.float16)
    model = model_of("y = Conv(x, w)", {"x": x, "w": C(TENSORS["w"].array, np.float16)})
    model.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    assert_agree(model, converted(model, tmp_path), {"x": x}, atol=4e-3)


def test_an_erf_inside_a_gelu_is_fused_before_it_is_spelled_out(tmp_path):
    text = "a = Div(x, root) b = Erf(a) c = Add(b, one) d = Mul(x, c) y = Mul(d, half)"
    tensors = {"x": IMAGE, "root": C(2**0.5), "one": C(1.0), "half": C(0.5)}
    assert kinds(assert_translates(tmp_path, text, tensors)) == ["Gelu"]


class Samples(quantization.CalibrationDataReader):
    def __init__(self):
        self.feeds = iter([{"x": IMAGE}, {"x": -IMAGE}])

    def get_next(self):
        return next(self.feeds, None)


@pytest.mark.parametrize(
    ("form", "activations"), [("QDQ", "QInt8"), ("QDQ", "QUInt8"), ("QOperator", "QUInt8")]
)
def test_a_quantized_model_computes_in_integers_with_its_own_scales(tmp_path, form, activations):
    text = """a = Conv<pads=[1,1,1,1]>(x, w, v) b = Relu(a) c = MaxPool<kernel_shape=[2,2]>(b)
        d = Conv<pads=[1,1,1,1]>(c, w, v) e = Add(d, c) f = GlobalAveragePool(e) g = Flatten(f)
        y = Gemm(g, u, v)"""
    source = onnx.shape_inference.infer_shapes(model_of(text, TENSORS | {"u": C(randn(4, 4))}))
    del source.opset_import[1:]
    quantization.quantize_static(
        saved(source, tmp_path),
        tmp_path / "quantized.onnx",
        Samples(),
        quant_format=quantization.QuantFormat[form],
        activation_type=quantization.QuantType[activations],
        per_channel=True,
        reduce_range=True,  # or ONNX Runtime's own sums saturate on some processors
    )
    model = onnx.load(tmp_path / "quantized.onnx")
    scales = {each.name: onnx.numpy_helper.to_array(each) for each in model.graph.initializer}
    module = converted(model, tmp_path)
    assert (kinds(module.main).count("Quantize"), kinds(module.main).count("Dequantize")) == (1, 1)
    first, _, last = (node for node in module.main if isinstance(node, ops.Linear))
    assert first.filter.dtype is last.result.dtype is DType.INT8
    assert first.filter.qparam.scale == tuple(scales["w_scale"])
    assert last.result.qparam.scale == (scales["y_scale"],)
    assert_agree(model, module, {"x": IMAGE}, atol=2.01 * scales["y_scale"])


@pytest.mark.parametrize(("zero_point", "operator"), [(-128, "Pad"), (0, "PadV2")])
def test_a_max_pool_pads_with_zeros_if_no_level_is_negative(tmp_path, zero_point, operator):
    text = """q = QuantizeLinear(x, s, n) d = DequantizeLinear(q, s, n)
        y = MaxPool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]>(d)"""
    tensors = {"x": IMAGE - 2, "s": C(0.03), "n": C(zero_point, np.int8)}
    assert operator in kinds(assert_translates(tmp_path, text, tensors))


def test_quantized_weights_alone_leave_the_activations_float(tmp_path):
    tensors = {"x": randn(2, 5), "q": C(40 * randn(5, 3), np.int8), "s": C([0.1, 0.2, 0.3])}
    graph = assert_translates(tmp_path, "w = DequantizeLinear(q, s) y = MatMul(x, w)", tensors)
    assert [value.dtype for value in graph.values() if value.is_constant] == [DType.INT8]


def test_the_check_finds_a_converter_that_is_wrong(tmp_path, capsys):
    plugin = tmp_path / "wrong.py"
    plugin.write_text(
        "from circle_core import Plugin, hookimpl\n"
        "@hookimpl\n"
        "def circle_plugin(): return Plugin(requires=['import_onnx'])\n"
        "@hookimpl\n"
        "def circle_onnx_converters(): return {'Cosh': lambda build, x: build.exp(x)}\n"
    )
    source = saved(model_of("y = Cosh(x)", {"x": IMAGE}), tmp_path)
    line = ["circle-run", str(source), "--plugins", f"default,{plugin}"]
    assert commands.run(line) == 0
    assert commands.run([*line, "--check"]) == 1
    assert "ONNX Runtime" in capsys.readouterr().err


def test_ones_command_imports_and_unrolls(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tensors = {"x": randn(3, 1, 2), "w": C(randn(1, 6, 2))}
    model = model_of("y = GRU<hidden_size=2>(x, w, w)", tensors)
    saved(model, tmp_path)
    assert commands.run("one-import-onnx -i model.onnx -o loop.circle --keep_io_order") == 0
    Path("steps.cfg").write_text(
        "[onecc]\none-import-onnx=True\n"
        "[one-import-onnx]\ninput_path=model.onnx\noutput_path=flat.circle\nunroll_rnn=True\n"
    )
    assert commands.run("onecc -C steps.cfg") == 0
    for name, has_loop in ("loop.circle", True), ("flat.circle", False):
        module = circle_core.load(name)
        assert ("While" in kinds(module.main)) == has_loop
        assert_agree(model, module, {"x": tensors["x"]})


def test_the_commands_of_the_manual_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(ROOT / "examples/make_onnx_model.py")["main"](tmp_path)
    page = (ROOT / "docs/importing.md").read_text(encoding="utf-8")
    (plugin,) = re.findall(r"(?ms)^```python\n(.*?)^```", page)
    Path("my_operators.py").write_text(plugin, encoding="utf-8")
    lines = re.findall(r"(?m)^(?:circle-run|one-import-onnx) .* -o .*", page)
    assert len(lines) > 3
    for line in lines:
        assert commands.run(shlex.split(line, comments=True)) == 0, line
    model = model_of("y = Cosh(x)", {"x": IMAGE})
    assert_agree(
        model, converted(model, tmp_path, plugins="default,./my_operators.py"), {"x": IMAGE}
    )
