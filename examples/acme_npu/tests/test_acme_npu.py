import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from acme_npu.swish import FuseSwish

from circle_core import load, save
from circle_core.testing import assert_rewrites, assert_unchanged, f32, kinds, randn, trace


@pytest.mark.parametrize("gate", [lambda g, x: x, lambda g, x: g.mul(x, 1.702)])
def test_swish_is_fused(gate):
    graph = trace(lambda g, x: g.mul(g.logistic(gate(g, x)), x), f32(2, 8))
    assert_rewrites(FuseSwish(), graph, into=["Swish"])


def test_a_gate_on_another_tensor_stays():
    assert_unchanged(FuseSwish(), trace(lambda g, x, y: g.mul(x, g.logistic(y)), f32(8), f32(8)))


def compile_for_acme(folder, build):
    save(trace(build, f32(1, 8, 8, 3)).module, folder / "in.tflite")
    np.save(folder / "samples.npy", randn(32, 8, 8, 3))
    flags = "in.tflite -o out.circle --target acme --quantize acme8 --data samples.npy --check"
    command = [Path(sys.executable).with_name("circle-run"), *flags.split()]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_one_command_fuses_lowers_quantizes_and_checks(tmp_path):
    def network(g, x):
        x = g.conv2d(x, randn(4, 3, 3, 3) / 4, randn(4))
        x = g.mul(x, g.logistic(g.mul(x, 1.5)))
        return g.hard_swish(g.conv2d(x, randn(2, 1, 1, 4), randn(2)))

    done = compile_for_acme(tmp_path, network)
    assert done.returncode == 0, done.stderr
    assert "SQNR" in done.stdout
    graph = load(tmp_path / "out.circle").main
    assert "HardSwish" not in kinds(graph)
    assert graph.nodes[1].kind == "AcmeSwish"
    assert graph.nodes[1].parsed_options() == {"beta": 1.5}
    assert all(result.is_quantized for node in graph for result in node.results)
    scales = [
        scale for value in graph.values() if value.is_quantized for scale in value.qparam.scale
    ]
    assert (np.log2(scales) % 1 == 0).all()


def test_what_the_device_cannot_run_is_named(tmp_path):
    done = compile_for_acme(tmp_path, lambda g, x: g.cos(g.sin(x, name="wave"), name="ripple"))
    assert done.returncode == 1
    assert "Sin 'wave'" in done.stderr
    assert "Cos 'ripple'" in done.stderr
    assert not (tmp_path / "out.circle").exists()
