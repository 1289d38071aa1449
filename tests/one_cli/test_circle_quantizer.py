import json

import numpy as np
import pytest

from circle_core import DType, SparseLevel, Sparsity, Value, load, save
from circle_core.testing import f32, kinds, randn, trace
from circle_one_cli.circle_quantizer import main
from quantizing import parameters, with_ranges

UINT8 = ["--quantize_with_minmax", "float32", "uint8", "channel"]


@pytest.fixture
def source(tmp_path):
    def build(g, x):
        hidden = g.conv2d(x, randn(2, 1, 1, 2), randn(2), name="hidden")
        return g.max_pool2d(hidden, name="out")

    path = tmp_path / "in.circle"
    save(with_ranges(trace(build, f32(1, 2, 2, 2)), out=(0, 1)).module, path)
    return path


def quantized(source, *flags):
    output = source.with_name("out.circle")
    assert main([*flags, str(source), str(output)]) == 0
    return load(output).main


@pytest.mark.parametrize(
    ("flags", "types"),
    [
        (UINT8, ["uint8", "uint8", "int32"]),
        (["--quantize_with_minmax", "FLOAT32", "Int16", "Channel"], ["int16", "int16", "int64"]),
        (["--quantize_weights", "float32", "int4", "channel"], ["float32", "int4", "float32"]),
        (["--quantize_dequantize_weights", "float32", "uint8", "layer"], ["float32"] * 3),
    ],
)
def test_modes(source, flags, types):
    conv = quantized(source, *flags).nodes[0]
    assert [str(value.dtype) for value in conv.operands] == types
    assert conv.filter.qparam.scale


def test_max_pool_is_tied_only_on_request(source):
    assert parameters(quantized(source, *UINT8).outputs[0])[1] == 0
    assert parameters(quantized(source, *UINT8, "--TF-style_maxpool").outputs[0])[1] == 128


def test_config_interface_and_ranges(source):
    config = source.with_name("config.json")
    config.write_text(
        json.dumps({"layers": [{"name": "out", "dtype": "int16", "granularity": "channel"}]})
    )
    graph = quantized(
        source, *UINT8, "--config", str(config), "--output_type", "float32", "--save_min_max"
    )
    assert kinds(graph) == ["Conv2D", "Quantize", "MaxPool2D", "Dequantize"]
    assert graph.inputs[0].qparam.min == (-1,)


def test_overrides_apply_in_order(source):
    quantized(source, *UINT8)
    flags = ["--force_quantparam", "out", "2", "-3", "--force_quantparam", "out", "0.5", "-4"]
    assert parameters(quantized(source.with_name("out.circle"), *flags).outputs[0]) == (0.5, -4)


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ([], "exactly one"),
        ([*UINT8, "--fake_quantize"], "exactly one"),
        (["--quantize_with_minmax", "float32", "int16", "layer"], "granularity"),
        (["--quantize_with_minmax", "float32", "int8", "channel"], "not int8"),
        (["--quantize_with_minmax", "float16", "uint8", "channel"], "not float16"),
        (["--quantize_with_minmax", "float32", "uint8", "tensor"], "tensor"),
        (["--requantize", "uint8", "int8"], "only int8 to uint8"),
        (["--copy_quantparam", "out", "nothing"], "nothing"),
    ],
)
def test_refusals_exit_with_255_and_write_nothing(source, capsys, flags, says):
    output = source.with_name("out.circle")
    assert main([*flags, str(source), str(output)]) == 255
    assert says in capsys.readouterr().err
    assert not output.exists()


def test_an_unreadable_model_exits_with_1(tmp_path):
    assert main([*UINT8, str(tmp_path / "absent.circle"), str(tmp_path / "out.circle")]) == 1


@pytest.mark.parametrize(("first", "stays_sparse"), [(1.0, True), (-1.0, False)])
def test_a_filter_stays_sparse_if_zero_is_level_0(tmp_path, first, stays_sparse):
    diagonal = Sparsity((0, 1), (), (SparseLevel(2), SparseLevel(0, (0, 1, 2), (0, 1))))
    weights = Value.sparse(np.float32([first, 3]), diagonal, like=Value(DType.FLOAT32, (2, 2)))
    source = tmp_path / "in.circle"
    save(
        with_ranges(trace(lambda g, x: g.fully_connected(x, weights, None), f32(1, 2))).module,
        source,
    )
    found = quantized(source, *UINT8[:3], "layer").nodes[0].filter
    assert bool(found.sparsity) == stays_sparse
    np.testing.assert_allclose(found.qparam.dequantize(found.data), weights.data, atol=0.01)
