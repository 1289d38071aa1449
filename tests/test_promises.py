"""What is public stays, and the manual says what the code does."""

import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pytest

from circle_core import load
from circle_core.testing import kinds

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")]
COMMANDS = ("circle-run ", "one-")


def tool(name):
    return runpy.run_path(str(ROOT / "tools" / f"{name}.py"))


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"))


def test_the_public_api_and_the_flags_match_their_snapshot():
    api = tool("public_api")
    promised, present = set(api["SNAPSHOT"].read_text().splitlines()), api["facts"]()
    lost = {fact for fact in promised - present if fact.replace("!", "") not in present}
    assert lost == set(), "this would break programs that rely on it"
    assert present - promised == set(), "if this is meant to be public, run tools/public_api.py"


def test_the_generated_pages_are_current():
    for path, text in tool("make_docs")["pages"]().items():
        assert path.read_text(encoding="utf-8") == text, "run tools/make_docs.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def run_in(folder, *words):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        words, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{words}\n{done.stdout}{done.stderr}"
    return done.stdout


@pytest.fixture(scope="module")
def example_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    (folder / "examples").symlink_to(ROOT / "examples")
    run_in(folder, "python", "examples/make_model.py")
    return folder


@pytest.fixture
def run_here(tmp_path, example_files):
    """Runs a command in a folder that has the example's model and samples."""
    shutil.copytree(example_files, tmp_path, symlinks=True, dirs_exist_ok=True)
    return partial(run_in, tmp_path)


def test_the_tutorial_runs(run_here, tmp_path):
    for text in (*blocks("docs/plugins.md", "python"), *blocks("docs/plugins.md", "cir")):
        (tmp_path / text.split()[1]).write_text(text, encoding="utf-8")
    lines = [line for block in blocks("docs/plugins.md", "sh") for line in block.splitlines()]
    fused, tests, _, pruned, more_tests, bounded, *_ = [run_here(*shlex.split(n)) for n in lines]

    assert "Logistic(%x)" in fused
    assert "the result of Exp 'odds' is needed elsewhere" in fused
    assert "2 passed" in tests
    assert "2 passed" in more_tests
    assert re.search(r" 1  prune\n", pruned)
    assert "3 activations of main are now bounded" in bounded
    for file, operator in ("gates.dsp.circle", "Pow"), ("custom.tflite", "AcmeProgram"):
        assert operator in kinds(load(tmp_path / file).main)
    assert kinds(load(tmp_path / "composite.tflite").graphs[1]).count("Conv2D") == 3


def test_the_page_on_targets_runs(run_here, tmp_path):
    (tmp_path / "tiny_mcu.py").write_text(*blocks("docs/targets.md", "python"), encoding="utf-8")
    for line in "".join(blocks("docs/targets.md", "sh")).splitlines():
        run_here(*shlex.split(line))
    tiny = load(tmp_path / "tiny.tflite").main
    assert kinds(tiny) == ["Conv2D", "Conv2D", "Add", "Conv2D", "Sum", "FullyConnected"]


def test_the_guides_to_further_extensions_run(run_here, tmp_path):
    for text in blocks("docs/extending.md", "python"):
        (tmp_path / text.split()[1]).write_text(text, encoding="utf-8")
    lines = [line for block in blocks("docs/extending.md", "sh") for line in block.splitlines()]
    plan, amended, depths, _, unpacked, timed, checked = [run_here(*shlex.split(n)) for n in lines]

    assert "it replaces fuse_activation_function" in plan
    assert "it extends fuse_squared_difference" in plan
    assert re.search(r" 3  fuse_relu_with_conv\n", amended)
    assert re.search(r"the longest path has \d+ operators", depths)
    assert "same results" in unpacked
    assert "fuse_activation_function" not in timed
    assert "fuse_affine_with_producer" in timed
    assert "judged by LiteRT's reference kernels" in checked


@pytest.mark.parametrize("page", ["docs/accuracy.md", "docs/error-report.md"])
def test_the_pages_on_accuracy_run(run_here, tmp_path, page):
    for text in blocks(page, "python"):
        (tmp_path / text.split()[1]).write_text(text, encoding="utf-8")
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    assert len([run_here(*shlex.split(line)) for line in lines if line.startswith(COMMANDS)]) > 2


def test_the_manual_lists_the_keys_of_the_summary(run_here):
    words = "model.tflite --quantize int8 --data samples.npz --target micro --check --errors --json"
    summary = json.loads(run_here("circle-run", *words.split()))
    check = summary["facts"]["check"]
    manual = (ROOT / "docs/command-line.md").read_text() + (ROOT / "docs/checking.md").read_text()
    keys = [*summary, *summary["facts"], *check, *check["lossy_outputs"][0]]
    assert [key for key in keys if f"`{key}`" not in manual] == []


def test_the_python_examples_run(run_here, tmp_path):
    run_here("python", "-c", "\n".join(blocks("docs/python.md", "python")))
    assert (tmp_path / "model.int8.tflite").exists()


GUIDES = (
    "accuracy", "calibration", "checking", "command-line", "error-report", "from-one",
    "from-tensorflow", "info", "memory", "quantization", "text",
)  # fmt: skip


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in GUIDES)])
def test_the_commands_run(run_here, tmp_path, page):
    if page == "README.md":
        run_here("python", "examples/make_onnx_model.py")
    for text in blocks(page, "python"):
        if re.match(r"# \w+\.py\n", text):
            (tmp_path / text.split()[1]).write_text(text, encoding="utf-8")
    with h5py.File(tmp_path / "samples.h5", "w") as file:
        file["value/0/0"] = np.load(tmp_path / "samples.npz")["input_0"][:1]
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith(COMMANDS)]
    assert commands
    for words in commands:
        run_here(*words)
