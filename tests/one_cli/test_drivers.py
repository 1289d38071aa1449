"""one-import-tflite, one-optimize and onecc."""

import io
import json
import os
import sys
import zipfile
from pathlib import Path

import pytest

from circle_core import Signature, load, save
from circle_core.testing import f32, kinds, randn, trace
from circle_one_cli import config, one_import_tflite, one_optimize, onecc
from litert import assert_same_values

FILES = ["-i", "in.circle", "-o", "out.circle"]
UNFUSED, HALF_FUSED, FUSED = ["Conv2D", "Mul", "Relu"], ["Conv2D", "Relu"], ["Conv2D"]

CONFIG = """\
[onecc]
one-optimize=True
one-quantize=False
one-import-tflite=True  ; it runs first all the same
include=O1

[one-import-tflite]
input_path=in.tflite
output_path=imported.circle

[one-optimize]
input_path=imported.circle
output_path=out.circle
fuse_activation_function=False
"""


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = trace(
        lambda g, x: g.relu(g.mul(g.conv2d(x, randn(4, 1, 1, 2), randn(4)), randn(4))),
        f32(1, 3, 3, 2),
    )
    save(graph.module, "in.circle")
    save(graph.module, "in.tflite")


@pytest.fixture
def ones_codegen(tmp_path, monkeypatch):
    """A program on the PATH that notes how it was called, and exits with $STATUS."""
    program = tmp_path / "bin" / "one-codegen"
    program.parent.mkdir()
    program.write_text(
        '#!/bin/sh\necho "$@" "$NOTE" > called\n'
        'while [ "$1" != --config ] && [ $# != 0 ]; do shift; done\n'
        '[ $# = 0 ] || cat "$2" > its_config\nexit ${STATUS:-0}\n'
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.defpath}")


def operators(path="out.circle"):
    return kinds(load(path).main)


def run_config(text, *flags):
    Path("a.cfg").write_bytes(text.encode())
    return onecc.main(["-C", "a.cfg", *flags])


def run_workflow(document):
    Path("a.json").write_text(json.dumps(document))
    return onecc.main(["-W", "a.json"])


def workflow(source, output, *after, tool="one-optimize", **settings):
    commands = {"input_path": source, "output_path": output, **settings}
    return {"run-after": after, "steps": ["S"], "S": {"one-cmd": tool, "commands": commands}}


def test_o1_keeps_the_results_and_logs_the_command(capsys):
    assert one_optimize.main(["-O1", *FILES]) == 0
    assert operators() == FUSED
    assert_same_values(load("in.circle").main, load("out.circle").main)
    program, *flags, source, output = Path("out.circle.log").read_text().split()
    assert (program, len(flags), source, output) == ("circle2circle", 61, "in.circle", "out.circle")
    assert capsys.readouterr() == ("", "")


def test_the_log_has_what_was_printed(capsys):
    assert one_optimize.main(["-V", "--fuse_mul_with_conv", *FILES]) == 0
    assert "operators  3 -> 2" in capsys.readouterr().err
    assert "operators  3 -> 2" in Path("out.circle.log").read_text()


@pytest.mark.parametrize(
    ("setting", "flags", "left"),
    [
        ("fuse_mul_with_conv=yes", [], HALF_FUSED),
        ("fuse_mul_with_conv=Off", [], UNFUSED),
        ("fuse_mul_with_conv=", [], UNFUSED),
        ("fuse_mul_with_conv=False", ["--fuse_mul_with_conv"], HALF_FUSED),
        ("fuse_activation_function=no", ["-O", "1"], HALF_FUSED),
    ],
)
def test_the_command_line_wins_over_the_file_and_that_over_a_group(setting, flags, left):
    Path("a.cfg").write_text(f"[one-optimize]\ninput_path=in.circle\noutput_path=x\n{setting}\n")
    assert one_optimize.main(["-C", "a.cfg", "-o", "out.circle", *flags]) == 0
    assert operators() == left


def test_groups_are_merged_and_the_flag_replaces_them(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "_GROUP_FOLDERS", [tmp_path])
    Path("OMul.cfg").write_text("[one-optimize]\nfuse_mul_with_conv=True")
    Path("ORelu.cfg").write_text("[one-optimize]\nfuse_activation_function=True")
    text = CONFIG.replace("O1", "OMul ORelu").replace("fuse_activation_function=False", "")
    assert (run_config(text), operators()) == (0, FUSED)
    assert (run_config(text, "-OMul"), operators()) == (0, HALF_FUSED)


@pytest.mark.parametrize(
    "save_as",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", " \t\n\n  ").replace("=", " = "),
        lambda text: text.replace("input_path", "  input_path").replace("fuse_", "    fuse_"),
        lambda text: text.replace("True", "TRUE").replace("False", "false").replace("O1", "o1"),
    ],
)
def test_a_config_as_people_save_it(save_as):
    assert run_config(save_as(CONFIG)) == 0
    assert (operators("imported.circle"), operators()) == (UNFUSED, HALF_FUSED)


def test_defaults_reach_every_section_and_unused_sections_are_not_read():
    text = CONFIG.replace("input_path=in.tflite\n", "").replace("=out.", "=%(input_path)s.")
    assert run_config(f"[DEFAULT]\ninput_path=in.tflite\n{text}[one-pack]\nlevel=100%") == 0
    assert operators("imported.circle.circle") == HALF_FUSED


@pytest.mark.parametrize(
    ("old", "new", "status", "complaint"),
    [
        ("[onecc]", "[one]", 255, "no section [onecc]"),
        ("[onecc]", "", 255, "no section headers"),
        ("[one-optimize]", "[one-optimise]", 255, "no section [one-optimize]"),
        ("one-optimize=", "one-optimise=", 2, "did you mean 'one-optimize'"),
        ("one-optimize=True", "one-optimize=Ture", 2, "write True or False"),
        ("fuse_activation_function", "fuse_activaton", 2, "did you mean 'fuse_activation_function'"),
        ("fuse_activation_function", "output_path", 255, "already exists"),
        ("output_path=out.circle", "", 2, "output_path is required"),
        ("O1", "O2", 2, "optimization group 'O2'"),
        ("O1", "O1\none-infer=True\n[one-infer]", 255, "no one-infer, and ONE's is not on the PATH"),
        ("O1", "O1\0", 255, "not text in UTF-8"),
    ],
)  # fmt: skip
def test_a_bad_config_is_refused_before_anything_runs(
    old, new, status, complaint, capsys, monkeypatch
):
    monkeypatch.setenv("PATH", "")
    assert run_config(CONFIG.replace(old, new)) == status
    assert complaint in capsys.readouterr().err
    assert sorted(os.listdir()) == ["a.cfg", "in.circle", "in.tflite"]


def test_an_unknown_key_of_the_importer_is_a_warning(capsys):
    Path("a.cfg").write_text(CONFIG.replace("input_path=in.tflite", "input_path=in.tflite\nfast=1"))
    assert one_import_tflite.main(["-C", "a.cfg"]) == 0
    assert "ignored: unknown key of [one-import-tflite] 'fast'" in capsys.readouterr().err


def test_a_failing_step_ends_the_run_with_its_status():
    assert run_config(CONFIG.replace("input_path=imported", "input_path=absent")) == 1
    assert run_config(CONFIG.replace("in.tflite", "absent")) == 255
    assert not Path("out.circle").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="the program is a shell script")
@pytest.mark.usefixtures("ones_codegen")
@pytest.mark.parametrize(
    ("tool", "settings", "is_handed_over"),
    [
        ("one-import-tf", {"input_path": "bin", "saved_model": "True"}, True),
        ("one-import-onnx", {"input_path": "in.onnx", "ext_option": "1"}, True),
        ("one-pack", {"input_path": "in.circle", "compress": "True"}, True),
        ("one-pack", {"input_path": "in.circle"}, False),
    ],
)
def test_a_step_beyond_our_command_goes_to_ones_program_of_that_name(
    tool, settings, is_handed_over, monkeypatch, capsys
):
    os.rename("bin/one-codegen", f"bin/{tool}")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("STATUS", "7")
    status = 7 if is_handed_over else 0
    assert (
        run_workflow({"workflows": ["W"], "W": workflow("", "out", tool=tool, **settings)})
        == status
    )
    assert (
        Path("called").exists() == is_handed_over == ("takes this step" in capsys.readouterr().err)
    )
    if is_handed_over:
        assert all(
            f"{key}={value}" in Path("its_config").read_text() for key, value in settings.items()
        )
        assert onecc.main([*tool.split("-")[1:], "--novel"]) == 7
        assert Path("called").read_text().split() == ["--novel"]


@pytest.mark.skipif(sys.platform == "win32", reason="the program is a shell script")
@pytest.mark.usefixtures("ones_codegen")
def test_a_step_that_we_lack_runs_ones_program():
    text = CONFIG.replace("include", "one-codegen=True\ninclude") + "[one-codegen]\n"
    assert run_config(text + '[Environment]\nNOTE="a b"\nSTATUS=7', "-b", "npu") == 7
    assert (
        Path("called").read_text() == '--backend npu --config a.cfg --section one-codegen "a b"\n'
    )
    assert (operators(), os.environ.get("NOTE")) == (HALF_FUSED, None)

    assert onecc.main(["codegen", "-b", "npu", "model"]) == 0
    assert Path("called").read_text() == "-b npu model \n"

    step = {"one-cmd": "one-codegen", "commands": {"command": "-o 100%"}}
    assert run_workflow({"workflows": ["A"], "A": {"steps": ["S"], "S": step}}) == 0
    assert Path("its_config").read_text() == "[one-codegen]\ncommand=-o 100%%\n"


def test_signatures_metadata_and_the_archive_survive_every_step():
    def build(g, x):
        return g.neg(x, name="negative"), g.abs(x, name="size"), g.tanh(x, name="squashed")

    module, archive = trace(build, f32(1, 4)).module, io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("labels.txt", "cat")
    module.archive, module.metadata = archive.getvalue(), [("TFLITE_METADATA", b"about")]
    module.signatures = [Signature("serve", 0, {"x": 0}, {"c": 0, "a": 1, "b": 2})]
    save(module, "in.tflite")
    quantize = "[one-quantize]\ninput_path=out.circle\noutput_path=q.circle"
    assert run_config(CONFIG.replace("one-quantize=False", "one-quantize=True") + quantize) == 0
    module = load("q.circle")
    named = {
        alias: module.main.outputs[at].name for alias, at in module.signatures[0].outputs.items()
    }
    assert named == {"a": "size", "b": "squashed", "c": "negative"}
    assert module.main.outputs[0].is_quantized
    assert module.metadata == [("TFLITE_METADATA", b"about")]
    assert zipfile.ZipFile("q.circle").read("labels.txt") == b"cat"


@pytest.mark.parametrize("command", [onecc, one_optimize, one_import_tflite])
def test_help_and_version(command, capsys):
    assert (command.main(["-h"]), command.main(["-v"])) == (0, 0)
    printed = capsys.readouterr().out
    assert "--config" in printed
    assert printed.endswith("(circle-run)\n")


def test_a_single_tool():
    assert onecc.main(["import", "tflite", "-i", "in.tflite", "-o", "a.circle"]) == 0
    assert onecc.main(["optimize", "-O1", "-i", "a.circle", "-o", "out.circle"]) == 0
    assert operators() == FUSED


def test_workflows_run_as_listed_within_their_dependencies():
    Path("a.cfg").write_text(CONFIG.replace("one-optimize=True", ""))
    document = {
        "workflows": ["third", "first", "second", "fourth"],
        "first": {"cfg-reference": {"path": "a.cfg"}},
        "second": workflow("imported.circle", "b.circle", "first", fuse_mul_with_conv="True"),
        "third": workflow("b.circle", "c.circle", "second", fuse_activation_function="False"),
        "fourth": workflow("c.circle", "out.circle", fuse_activation_function=True),
    }
    assert run_workflow(document) == 0
    assert (operators("c.circle"), operators()) == (HALF_FUSED, FUSED)


@pytest.mark.parametrize(
    ("second", "complaint"),
    [
        (workflow("a", "b", "B"), "in a cycle: B -> B"),
        (workflow("a", "b", "C"), "runs after 'C'"),
        (workflow("a", "b", fuse_gleu="True"), "did you mean 'fuse_gelu'"),
        (workflow("a", "b", tool="rm"), "unknown step 'rm'"),
        (workflow("a", ["b"]), "string value"),
        (workflow("a", "b\0"), "one line of text"),
        ({"steps": [], "cfg-reference": {}}, "exactly one"),
        ({"steps": ["S"]}, "'S' is missing"),
        ([], "'B' should be an object"),
    ],
)
def test_a_bad_workflow_is_refused_before_anything_runs(second, complaint, capsys):
    assert run_workflow({"workflows": ["A", "B"], "A": workflow(*FILES[1::2]), "B": second})
    assert complaint in capsys.readouterr().err
    assert not Path("out.circle").exists()
