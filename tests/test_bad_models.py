"""Every command refuses a bad model in one line that names the cause, and writes nothing."""

from pathlib import Path

import numpy as np
import pytest

import commands
from circle_core import to_bytes
from circle_core.testing import f32, randn, trace


def convolution():
    def build(g, x):
        return g.add(g.conv2d(x, randn(3, 1, 1, 2), randn(3)), randn(3, seed=1))

    return trace(build, f32(1, 4, 4, 2))


def truncated(suffix):
    return to_bytes(convolution().module, suffix)[:200]


def zero_stride(suffix):
    graph = convolution()
    graph.nodes[0].stride_h = 0
    return to_bytes(graph.module, suffix)


def operands_that_do_not_fit(suffix):
    graph = convolution()
    conv, add = graph.nodes
    add.y = conv.input
    return to_bytes(graph.module, suffix)


CAUSES = {truncated: "truncated", zero_stride: "stride 0", operands_that_do_not_fit: "broadcast"}
ALWAYS_255 = ("tflite2circle", "one-import-tflite", "record-minmax")


@pytest.mark.parametrize("line", [*commands.FLOAT, *commands.QUANTIZING, *commands.READING])
@pytest.mark.parametrize("make", CAUSES)
def test_a_bad_model_is_refused(make, line, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for suffix in (".tflite", ".circle"):
        Path(f"in{suffix}").write_bytes(make(suffix))
    np.savez("data.npz", randn(1, 4, 4, 2))

    assert commands.run(line) == (255 if line.startswith(ALWAYS_255) else 1)
    (error,) = (line for line in capsys.readouterr().err.splitlines() if ": warning: " not in line)
    assert CAUSES[make] in error
    assert {path.name for path in tmp_path.iterdir()} == {"in.tflite", "in.circle", "data.npz"}
