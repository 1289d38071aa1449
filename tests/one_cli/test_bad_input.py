"""Whatever a command is given, it works or gives an error of ours, and leaves no file behind."""

import gzip
import json
import os
import random
from pathlib import Path

import pytest

import raw_models
from circle_core import CircleError
from circle_one_cli import (
    circle2circle,
    one_import_tflite,
    one_optimize,
    one_quantize,
    onecc,
    tflite2circle,
)
from circle_one_cli.steps import config_steps, workflow_steps

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "150"))
FILES = ["-i", "in", "-o", "out"]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("command", "words", "identifier", "status"),
    [
        (circle2circle, ["in", "out"], b"CIR0", 1),
        (one_optimize, FILES, b"CIR0", 1),
        (one_quantize, [*FILES, "--save_intermediate"], b"CIR0", 1),
        (onecc, ["optimize", *FILES], b"CIR0", 1),
        (tflite2circle, ["in", "out"], b"TFL3", 255),
        (one_import_tflite, FILES, b"TFL3", 255),
    ],
)
@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda raw: None, "no such file"),
        (lambda raw: b"", "empty"),
        (lambda raw: raw[: len(raw) // 2], "truncated"),
        (gzip.compress, "gzip"),
    ],
)
def test_a_bad_model(command, words, identifier, status, spoil, complaint, capsys):
    spoilt = spoil(raw_models.pack(raw_models.adder(), identifier))
    if spoilt is not None:
        Path("in").write_bytes(spoilt)
    Path("out").write_text("an earlier result")
    assert command.main(words) == status
    assert complaint in capsys.readouterr().err.lower()
    assert set(os.listdir()) - {"in"} == {"out"}
    assert Path("out").read_text() == "an earlier result"


CONFIG = """\
[Environment]
A="b"
[onecc]
one-import-tflite=True
one-optimize=yes ; comment
one-quantize=True
include=O1
[one-import-tflite]
input_path=a
output_path=%(input_path)s.circle
[one-optimize]
input_path=b
output_path=c
fuse_mul_with_conv=False
change_outputs=x,y
[one-quantize]
input_path=c
output_path=d
granularity=channel
min_percentile=1.5
force_quantparam=0
tensor_name=t
"""
WORKFLOW = {
    "Environment": {"A": "b"},
    "workflows": ["B", "A"],
    "A": {"cfg-reference": {"path": "good.cfg"}},
    "B": {
        "run-after": ["A"],
        "steps": ["S"],
        "S": {
            "one-cmd": "one-quantize",
            "commands": {"input_path": "a", "output_path": "b", "requantize": "False"},
        },
    },
}
SCRAPS = [
    *(bytes([char]) for char in b'[]{}=:,"%#;-\\ \t\r\n\0\xff1'),
    *b"[DEFAULT]\n %( )s -- -h True null NaN \\u0000 \\ud800 \xef\xbb\xbf \xe2\x80\xa8".split(b" "),
    *(f"\n{key}=1\n".encode() for key in ("ampq", "help", "config", "quant_config", "scale")),
]
ODD_VALUES = [
    None,
    True,
    1.5,
    10**30,
    "",
    "A",
    "B",
    "S",
    "--",
    "-x",
    "\0",
    "a=b",
    [],
    ["B"],
    [[]],
    {},
]


def mutated_text(text, rng):
    raw = text.encode()
    for _ in range(rng.randint(1, 3)):
        start, other = rng.randrange(len(raw) + 1), rng.randrange(len(raw) + 1)
        insert = rng.choice([b"", rng.choice(SCRAPS), raw[other : other + rng.randrange(30)]])
        raw = raw[:start] + insert + raw[start + rng.choice([0, 0, 1, 2, 12]) :]
    return raw


def mutated_tree(item, rng):
    if rng.random() < 0.04:
        return rng.choice(ODD_VALUES)
    if isinstance(item, dict):
        return {key: mutated_tree(part, rng) for key, part in item.items() if rng.random() > 0.02}
    return [mutated_tree(part, rng) for part in item] if isinstance(item, list) else item


@pytest.mark.parametrize(
    ("read", "mutate"),
    [
        (config_steps, lambda rng: mutated_text(CONFIG, rng)),
        (workflow_steps, lambda rng: mutated_text(json.dumps(WORKFLOW), rng)),
        (workflow_steps, lambda rng: json.dumps(mutated_tree(WORKFLOW, rng)).encode()),
    ],
    ids=["config", "workflow text", "workflow structure"],
)
def test_mutated_files(read, mutate, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    Path("good.cfg").write_text(CONFIG.replace("one-optimize=yes", ""))
    rng, accepted = random.Random(0), 0
    for _ in range(ROUNDS):
        Path("mutant").write_bytes(mutate(rng))
        try:
            for step in read("mutant"):
                onecc.prepare(step, tmp_path)
            accepted += 1
        except CircleError:
            pass
    assert 0 < accepted < ROUNDS
