"""The manual's pages on quantization run as they stand, on the files that the examples write."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest

from circle_core import load
from circle_interpreter.api import sqnr
from commands import run
from quantizing import stream_on_litert

ROOT = Path(__file__).resolve().parents[2]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


def follow(page, example):
    """Saves the page's plugins, and runs its commands. Gives the names of the files they write."""
    runpy.run_path(str(ROOT / "examples" / example))["main"](Path())
    for code in blocks(page, "python"):
        if saved := re.match(r"# (\w+\.py)\n", code):
            Path(saved[1]).write_text(code, encoding="utf-8")
        elif "circle_core.run" in code:
            exec(code, {})
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("circle-run")]
    assert [words for words in commands if run(words)] == []
    return {words[words.index("-o") + 1]: words[1] for words in commands if "-o" in words}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", ["calibration.md", "quantization.md"])
def test_the_reference_pages(page):
    assert "model.int8.tflite" in follow(page, "make_model.py")
    assert Path("model.int8.tflite").stat().st_size < Path("model.tflite").stat().st_size / 2


def test_each_recipe_gives_a_smaller_model_with_like_results(capsys):
    written = follow("recipes.md", "make_recipe_models.py")
    assert capsys.readouterr().err == ""
    assert Path("by_key.tflite").read_bytes() == Path("pairs.tflite").read_bytes()

    rng = np.random.default_rng(1)
    tokens = np.load("tokens.npz")
    samples = {
        "wake_word": rng.uniform(0, 1, (30, 1, 1, 40)),
        "decoder": list(zip(tokens["token"], tokens["past_keys"], tokens["position"], strict=True)),
        "sentiment": np.load("words.npy")[:, None, None],
        "detector": rng.uniform(-0.6, 0.6, (4, 1, 1, 32, 32, 3)),
        "sound": rng.normal(0, 0.2, (4, 1, 1, 256)),
    }
    assert len(written) == 10
    for result, source in written.items():
        before, name = load(source), Path(source).stem
        stream = samples.get(name, rng.normal(size=(4, 1, *before.main.inputs[0].shape)))
        output = 2 if name == "detector" else 0  # scores, as boxes may change places
        wanted, found = (stream_on_litert(each, stream)[output] for each in (before, load(result)))
        assert sqnr(wanted, found) > 25, result
        if result != "encoder.int8.tflite":
            assert Path(result).stat().st_size < 0.6 * Path(source).stat().st_size
