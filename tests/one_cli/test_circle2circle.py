import struct
import types
from pathlib import Path

import pytest

from circle_core import Pass, Registry, Signature, hookimpl, load, ops, save
from circle_core.testing import f32, kinds, randn, trace
from circle_one_cli import circle2circle, tflite2circle
from litert import assert_same_values

FILES = ["in.circle", "out.circle"]


def scaled_conv(g, x):
    g.abs(x, name="dead")
    conv = g.conv2d(g.neg(x, name="neg"), randn(4, 1, 1, 2), randn(4), name="conv")
    return g.relu(g.mul(conv, randn(4), name="mul"), name="relu")


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(trace(scaled_conv, f32(None, 3, 3, 2)).module, "in.circle")


def optimized(*flags):
    assert circle2circle.main([*flags, *FILES]) == 0
    return load("out.circle").main


def test_flags_stand_anywhere_and_run_only_their_passes(capsys):
    assert circle2circle.main(["in.circle", "--fuse_mul_with_conv", "out.circle"]) == 0
    assert kinds(load("out.circle").main) == ["Neg", "Conv2D", "Relu"]
    assert_same_values(load("in.circle").main, load("out.circle").main)
    assert capsys.readouterr() == ("", "")


def test_the_output_is_circle_whatever_its_name():
    assert circle2circle.main(["in.circle", "out.tflite"]) == 0
    assert Path("out.tflite").read_bytes()[4:8] == b"CIR0"


def test_the_interface_changes_first_and_the_last_value_wins():
    graph = optimized(
        "--change_outputs", "neg", "--change_outputs", "conv", "--fuse_mul_with_conv",
        "--dynamic_batch_to_single_batch",
    )  # fmt: skip
    assert [(value.name, value.type) for value in graph.outputs] == [("conv", f32(1, 3, 3, 4))]
    assert (graph.nodes[-1].filter.data == randn(4, 1, 1, 2)).all()


@pytest.mark.parametrize(
    ("flags", "left"),
    [
        ([], ["TransposeConv", "Relu"]),
        (["--fuse_activation_function"], ["TransposeConv", "Relu"]),
        (["--exp_disable_sep_transposeconv_actfunc"], ["TransposeConv"]),
    ],
)
def test_the_activation_of_a_transpose_conv_is_separated(flags, left):
    def build(g, x):
        return g.transpose_conv([1, 3, 3, 4], randn(4, 1, 1, 2), x, activation=ops.Activation.RELU)

    save(trace(build, f32(1, 3, 3, 2)).module, "in.circle")
    assert kinds(optimized(*flags)) == left


def test_a_changed_layout_of_the_interface_passes_validation():
    save(trace(lambda g, x: g.relu(x), f32(1, 2, 3, 4)).module, "in.circle")
    graph = optimized(
        "--convert_nchw_to_nhwc", "--nchw_to_nhwc_input_shape", "--nchw_to_nhwc_output_shape",
        "--remove_redundant_transpose",
    )  # fmt: skip
    assert (kinds(graph), graph.outputs[0].type) == (["Relu"], f32(1, 3, 4, 2))


def test_an_output_that_is_not_as_declared(capsys):
    graph = trace(lambda g, x: g.neg(x, name="y"), f32(2, 3))
    graph.outputs[0].shape = (3, 2)
    save(graph.module, "in.circle")
    assert circle2circle.main(FILES) == 255
    assert "error: the output 'y' is declared as f32[3,2]" in capsys.readouterr().err
    assert not Path("out.circle").exists()
    assert optimized("--disable_validation").outputs[0].shape == (2, 3)
    assert "warning" in capsys.readouterr().err
    optimized("--disable_validation", "--mute_warnings")
    assert capsys.readouterr().err == ""


def test_a_pass_of_another_package_is_a_flag(monkeypatch):
    class Rename(Pass):
        name = "rename_output"

        def run(self, graph):
            graph.outputs[0].name = "renamed"
            return True

    plugin = types.ModuleType("plugin")
    plugin.circle_passes = hookimpl(lambda: [Rename])
    registry = Registry({"stranger": plugin})
    monkeypatch.setattr(Registry, "default", lambda: registry)
    assert optimized("--rename_output").outputs[0].name == "renamed"


def test_profile_data_follows_operators_through_two_runs():
    optimized("--generate_profile_data", "--fuse_mul_with_conv")
    Path("out.circle").replace("in.circle")
    tables = dict(
        optimized("--generate_profile_data", "--fuse_activation_function").module.metadata
    )
    names = [b"dead\0", b"neg\0", b"conv\0", b"mul\0", b"relu\0"]
    rows = [struct.pack("<2I", number, len(name)) + name for number, name in enumerate(names)]
    assert tables["ONE_source_table"] == struct.pack("<I", 5) + b"".join(rows)
    assert tables["ONE_op_table"] == struct.pack("<9I", 2, *(0, 1, 1), *(1, 3, 2, 3, 4))


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--fuse_mul_with_cnv", *FILES], "did you mean '--fuse_mul_with_conv'"),
        (["in.circle"], "required: output"),
        ([*FILES, "--change_outputs"], "expected one argument"),
        ([*FILES, "--change_outputs", "-absent"], "-absent"),
        ([*FILES, "--sparsify_tensor", "w"], "needs --sparsify_block_size"),
    ],
)
def test_bad_command_lines(words, complaint, capsys):
    assert circle2circle.main(words) == 255
    assert complaint in capsys.readouterr().err
    assert not Path("out.circle").exists()


def test_each_program_takes_only_its_format(capsys):
    save(load("in.circle"), "in.tflite")
    assert circle2circle.main(["in.tflite", "out.circle"]) == 1
    assert "use tflite2circle" in capsys.readouterr().err
    assert tflite2circle.main(FILES) == 255
    assert "Circle already" in capsys.readouterr().err


def test_tflite2circle_sorts_inputs_and_outputs_by_alias():
    def build(g, x, y):
        return g.sub(x, y, name="difference"), g.neg(x, name="negative"), g.abs(y, name="size")

    module = trace(build, f32(2), f32(1)).module
    module.signatures = [Signature("serve", 0, {"a": 0, "B": 1}, {"z": 0, "m": 1, "n": 2})]
    save(module, "in.tflite")
    assert tflite2circle.main(["in.tflite", "out.circle"]) == 0
    module = load("out.circle")
    assert [value.name for value in module.main.inputs] == ["input_1", "input_0"]
    assert [value.name for value in module.main.outputs] == ["negative", "size", "difference"]
    assert module.signatures == [Signature("serve", 0, {"a": 1, "B": 0}, {"z": 2, "m": 0, "n": 1})]
