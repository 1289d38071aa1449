import json
import os
import subprocess
import sys
import tomllib

import pytest

from circle_core import Pipeline, UsageError, load, run, save
from circle_core._cli.main import main
from circle_core.testing import f32, kinds, randn, trace


@pytest.fixture
def command(capsys):
    def call(*words):
        status = main(list(map(str, words)))
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return call


def test_a_default_run_says_what_it_did(command, model):
    status, printed = command(model, "-o", model.with_name("out.circle"))
    assert status == 0
    assert "operators  3 -> 1" in printed
    assert "runs on    circle" in printed
    assert "fuse_activation_function" not in printed
    assert "1  fuse_activation_function" in command(model, "-v")[1]
    assert kinds(load(model.with_name("out.circle")).main) == ["Conv2D"]


def test_without_an_output_nothing_is_written(command, model):
    assert "nothing was written" in command(model)[1]
    assert list(model.parent.iterdir()) == [model]


def test_json_and_quiet(command, model):
    summary = json.loads(command(model, "--json")[1])
    assert summary["operators"] == {"before": 3, "after": 1}
    assert summary["passes"]["fuse_activation_function"]["changes"] == 1
    assert command(model, "-q") == (0, "")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--plugins", "infrence"], "did you mean 'inference'"),
        (["--passes", "fuse_prleu"], "did you mean 'fuse_prelu'"),
        (["--skip", "fuse_prleu"], "did you mean 'fuse_prelu'"),
        (["--explain", "fuse_prleu"], "did you mean 'fuse_prelu'"),
        (["--target", "liter"], "did you mean 'litert'"),
        (["--plugns", "fuse"], "did you mean '--plugins'"),
        (["second.tflite"], "-o"),
        (["--target"], "expected one argument"),
    ],
)
def test_a_bad_command_line_exits_with_2(command, model, words, message):
    status, printed = command(model, *words)
    assert (status, printed.count("\n")) == (2, 1)
    assert message in printed


def test_a_bad_model_is_one_line_and_only_verbose_traces_it(command, model):
    model.write_bytes(model.read_bytes()[:200])
    status, printed = command(model, "-o", model.with_name("out.tflite"))
    assert (status, printed.count("\n")) == (1, 1)
    assert "truncated" in printed
    assert list(model.parent.iterdir()) == [model]
    assert "Traceback" in command(model, "-v")[1]


def test_explain_gives_the_reason_for_a_near_match(command, tmp_path):
    graph = trace(lambda g, x: [y := g.add(x, x, name="shared"), g.relu(y)], f32(2))
    save(graph.module, tmp_path / "in.circle")
    _, printed = command(tmp_path / "in.circle", "--explain", "fuse_activation_function")
    assert "the result of Add 'shared' is needed elsewhere" in printed


def test_dump_and_max_changes_show_the_model_on_its_way(command, model):
    command(model, "--dump", model.parent / "steps")
    first, *_, last = sorted((model.parent / "steps").iterdir())
    assert ("Relu(" in first.read_text(), "Relu(" in last.read_text()) == (True, False)
    assert "operators  3 -> 2" in command(model, "--max-changes", "1")[1]


def test_odd_names_stay_text_and_survive(command, tmp_path):
    name = "\x1b[2J../<b>\n\udcff"
    save(
        trace(lambda g, x: [y := g.add(x, x, name=name), g.relu(y)], f32(2)).module,
        tmp_path / "in.circle",
    )
    words = [
        tmp_path / "in.circle",
        "-o",
        tmp_path / "out.tflite",
        "--explain",
        "fuse_activation_function",
    ]
    for extra in (["--print"], ["--json"]):
        _, printed = command(*words, *extra)
        assert printed.replace("\n", "").isprintable()
        assert "[2J" in printed
    assert load(tmp_path / "out.tflite").main.outputs[0].name == name


def test_a_saved_pipeline_repeats_the_run_exactly(command, model):
    first, second, file = (model.with_name(name) for name in ("1.circle", "2.circle", "run.toml"))
    command(model, "-o", first, "--skip", "fuse_activation_function", "--save-pipeline", file)
    command(model, "-o", second, "--pipeline", file)
    assert first.read_bytes() == second.read_bytes()
    assert "Relu" in kinds(load(second).main)


def test_flags_override_a_pipeline_file(command, model):
    model.with_name("run.toml").write_text('version = 1\nplugins = ["fuse"]\n')
    assert (
        "3 -> 3"
        in command(model, "--pipeline", model.with_name("run.toml"), "--plugins", "none")[1]
    )


VERSION_1 = """version = 1
target = "litert"
plugins = ["fuse", "layout"]
passes = ["decompose_softmax"]
skip = ["fuse_prelu"]

[options]
check = true
max_percentile = 99.5
layers = [
    { name = "a \\"b\\"\\né*", dtype = "int16" },
]
"""


def test_a_version_1_pipeline_file_is_read_whole_and_written_alike(tmp_path):
    (tmp_path / "in.toml").write_text(VERSION_1, encoding="utf-8")
    pipeline = Pipeline.load(tmp_path / "in.toml")
    layers = [{"name": 'a "b"\né*', "dtype": "int16"}]
    assert pipeline == Pipeline(
        target="litert",
        plugins="fuse,layout",
        passes="decompose_softmax",
        skip="fuse_prelu",
        options={"check": True, "max_percentile": 99.5, "layers": layers},
    )
    pipeline.save(tmp_path / "out.toml")
    assert tomllib.loads((tmp_path / "out.toml").read_text("utf-8")) == tomllib.loads(VERSION_1)


def test_a_pipeline_file_may_be_saved_as_people_save_it(tmp_path):
    (tmp_path / "run.toml").write_bytes(
        b'\xef\xbb\xbfversion = 1  \r\n\r\nplugins = ["Fuse "] \r\ntarget = "LiteRT"\r\n'
    )
    assert (
        Pipeline.load(tmp_path / "run.toml").plan()
        == Pipeline(plugins="fuse", target="litert").plan()
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"version = 1\nplugin = []", "did you mean 'plugins'"),
        (b"plugins = []", "version = 1"),
        (b"version = 2\nnovelty = 1", "newer circle-run"),
        (b"version = 1\npasses = [1]", "`passes` must be a list of names"),
        (b"version = 1\npasses = [", "run.toml"),
        (b"\xff\xfe", "run.toml"),
    ],
)
def test_a_bad_pipeline_file_says_what_is_wrong(tmp_path, text, message):
    (tmp_path / "run.toml").write_bytes(text)
    with pytest.raises(UsageError, match=message):
        Pipeline.load(tmp_path / "run.toml")


def test_the_bytes_do_not_depend_on_the_hash_seed(tmp_path):
    def build(g, x):
        branches = [
            g.transpose(g.conv2d(x, randn(2, 1, 1, 2, seed=seed)), [0, 3, 1, 2])
            for seed in range(4)
        ]
        scaled = [g.relu(g.mul(branch, randn(2, 1, 1))) for branch in branches]
        return g.transpose(
            g.add(g.concatenation(*scaled, axis=1), g.concatenation(*scaled, axis=1)), [0, 2, 3, 1]
        )

    source = tmp_path / "in.circle"
    save(trace(build, f32(1, 3, 3, 2)).module, source)
    run(source, tmp_path / "out.circle")
    for seed in "12":
        words = [sys.executable, "-m", "circle_core", source, "-o", "/dev/stdout"]
        done = subprocess.run(words, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True)
        assert done.stdout == (tmp_path / "out.circle").read_bytes()
