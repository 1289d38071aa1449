import json
import os
import re
from pathlib import Path

import numpy as np
import pytest

from circle_core import DType, load, save
from circle_core.testing import f32, kinds, quantized, randn, trace
from circle_one_cli import circle_quantizer, record_minmax
from circle_one_cli.one_quantize import main
from litert import run_on_litert

FILES = ["-i", "in.circle", "-o", "out.circle"]
DATA = ["-d", "samples", "-f", "dir"]
SAMPLES = [randn(1, 4, seed=seed) for seed in range(5)]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    def build(g, x):
        hidden = g.fully_connected(x, randn(6, 4), randn(6), name="hidden")
        return g.fully_connected(hidden, randn(6, 6), randn(6), name="y")

    monkeypatch.chdir(tmp_path)
    save(trace(build, f32(1, 4)).module, "in.circle")
    os.mkdir("samples")
    for number, sample in enumerate(SAMPLES):
        sample.tofile(f"samples/{number}")


def result(*flags, source="in.circle"):
    assert main(["-i", source, "-o", "out.circle", *flags]) == 0
    return load("out.circle").main


def test_it_is_the_three_programs_in_a_row():
    result(*DATA, "--granularity", "Channel", "--max_percentile", "50", "--save_intermediate")
    scheme = ["float32", "uint8", "channel"]
    circle_quantizer.main(["--quantize_dequantize_weights", *scheme, "in.circle", "a"])
    samples = ["--input_data", "samples", "--input_data_format", "dir", "--max_percentile", "50"]
    record_minmax.main(["--input_model", "a", "--output_model", "b", *samples])
    circle_quantizer.main(["--quantize_with_minmax", *scheme, "b", "c"])
    ours = "in.weights_fake_quant.circle", "in.minmax_recorded.circle", "out.circle"
    assert [Path(name).read_bytes() for name in ours] == [Path(name).read_bytes() for name in "abc"]


def test_the_default_is_uint8_by_layer_and_leaves_only_a_log():
    graph = result(*DATA)
    assert [(node.filter.dtype, len(node.filter.qparam.scale)) for node in graph] == [
        (DType.UINT8, 1)
    ] * 2
    assert sorted(os.listdir()) == ["in.circle", "out.circle", "out.circle.log", "samples"]


@pytest.mark.parametrize(
    ("flags", "dtype"), [([], DType.INT16), (["--quantized_dtype", "uint8"], DType.UINT8)]
)
def test_flags_win_over_the_defaults_of_a_quant_config(flags, dtype):
    layers = [{"name": "hidden", "dtype": "int16", "granularity": "channel"}]
    defaults = {"default_quantization_dtype": "INT16", "default_granularity": "channel"}
    Path("q.json").write_text("\ufeff" + json.dumps({**defaults, "layers": layers}))
    graph = result(*DATA, "--quant_config", "q.json", "--input_type", "Float32", *flags)
    assert (graph.inputs[0].dtype, graph.outputs[0].dtype) == (DType.FLOAT32, dtype)
    assert graph.find("hidden").dtype is DType.INT16


def test_a_file_adds_to_repeatable_flags_and_false_is_off():
    result(*DATA)
    Path("a.cfg").write_text(
        "[one-quantize]\nampq=False\nforce_quantparam=True\ntensor_name=y\nscale=2\nzero_point=3"
    )
    edit = ["--tensor_name", "hidden", "--scale", "5e-1", "--zero_point", "7"]
    graph = result("-C", "a.cfg", *edit, source="out.circle")
    found = [(node.result.qparam.scale, node.result.qparam.zero_point) for node in graph]
    assert found == [((0.5,), (7,)), ((2,), (3,))]

    copy = ["--copy_quantparam", "--src_tensor_name", "y", "--dst_tensor_name", "hidden"]
    assert result(*copy, source="out.circle").find("hidden").qparam.scale == (2,)


def test_requantize():
    save(trace(lambda g, x: g.reshape(x, [2]), quantized(DType.INT8, 1, 2)).module, "in.circle")
    graph = result("--requantize", "--input_dtype", "int8", "--quantized_dtype", "uint8")
    assert (graph.outputs[0].dtype, graph.outputs[0].qparam.zero_point) == (DType.UINT8, (128,))


def test_the_evaluation_is_that_of_the_fake_quantized_model(capsys):
    result(
        *DATA, "--evaluate_result", "--test_data", "samples", "--print_mae", "--print_top1_match"
    )
    printed = capsys.readouterr().out
    assert printed in Path("out.circle.log").read_text()
    assert len(printed.splitlines()) == 2
    imitation = result("--fake_quantize", source="out.circle")
    assert "Dequantize" in kinds(imitation)
    errors = [
        run_on_litert(imitation.module, [x])[0] - run_on_litert(load("in.circle"), [x])[0]
        for x in SAMPLES
    ]
    mae = float(re.search(r"MAE for y is (\S+)", printed)[1])
    assert mae == pytest.approx(np.abs(errors).mean(), rel=0.05)


@pytest.mark.parametrize(("ratio", "dtype"), [("0", DType.INT16), ("1", DType.UINT8)])
def test_the_mixed_precision_search_meets_its_ratio(ratio, dtype):
    graph = result(*DATA, "--ampq", "--ampq_qerror_ratio", ratio, "--bisection_type", "i16_front")
    assert graph.find("hidden").dtype is dtype


@pytest.mark.parametrize(
    ("flags", "status", "complaint"),
    [
        (["--force_quantparam", "--tensor_name", "y", "--scale", "1"], 2, "equally often"),
        (["--requantize"], 2, "needs --input_model_dtype"),
        (["--ampq"], 2, "needs --input_data"),
        (["--granularity", "tensor"], 2, "invalid choice"),
        (["--min_percentile", "low"], 2, "invalid float"),
        (["--evaluate_result", "-o", "./in.circle"], 2, "would replace"),
        (["--quant_config", "absent.json"], 255, "cannot read absent.json"),
        (["-d", "absent.h5"], 255, "absent.h5"),
        (["--quantized_dtype", "int16"], 255, "channel"),
    ],
)
def test_refusals(flags, status, complaint, capsys):
    assert main([*FILES, *flags]) == status
    assert complaint in capsys.readouterr().err.splitlines()[-1]
    assert sorted(os.listdir()) == ["in.circle", "samples"]
