import numpy as np
import pytest

from circle_core import DType, load, save
from circle_core.testing import f32, i32, tensor, trace
from circle_one_cli.record_minmax import main
from circle_one_cli.samples import random_samples

FILES = ["--input_model", "in.circle", "--output_model", "out.circle"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(trace(lambda g, x: g.abs(x), f32(2)).module, "in.circle")
    (tmp_path / "samples").mkdir()
    for number in range(101):
        np.array([-number, 0.5], np.float32).tofile(f"samples/{number}")
    return tmp_path


@pytest.mark.parametrize(
    ("flags", "low"),
    [
        ([], -99),
        (["--min_percentile", "50", "--num_threads", "2"], -50),
        (["--mode", "moving_average", "--moving_avg_batch", "51", "--moving_avg_const", ".5"], -75),
    ],
)
def test_modes(flags, low):
    assert main([*FILES, "--input_data", "samples", "--input_data_format", "dir", *flags]) == 0
    recorded = load("out.circle").main.inputs[0].qparam
    assert (*recorded.min, *recorded.max) == pytest.approx((low, 0.5))


def test_random_data_comes_with_a_warning(capsys):
    assert main(FILES) == 0
    assert "not meaningful" in capsys.readouterr().err
    assert 0 < load("out.circle").main.outputs[0].qparam.max[0] <= 5


def test_random_data_follows_the_mersenne_twister():
    graph = trace(lambda g, *inputs: inputs, f32(1), i32(), tensor(DType.BOOL, 1))
    (real, whole, truth), *others = random_samples(graph)
    # std::mt19937 begins with 3499211612, 581869302, 3890346734.
    assert (real, whole, truth, len(others)) == (pytest.approx(3.147237), 13, True, 2)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--input_data", "missing.h5"], "missing.h5"),
        (["--max_percentile", "101"], "101"),
        (["--num_threads", "0"], "at least 1"),
    ],
)
def test_failures_exit_with_255_and_write_nothing(folder, flags, complaint, capsys):
    assert main([*FILES, *flags]) == 255
    assert complaint in capsys.readouterr().err.splitlines()[-1]
    assert not (folder / "out.circle").exists()


def test_no_random_data_is_made_for_an_input_of_terabytes(capsys):
    save(trace(lambda g, x: g.abs(x), f32(2**20, 2**20)).module, "in.circle")
    assert main(FILES) == 255
    assert "'input_0' is f32[1048576,1048576], too large" in capsys.readouterr().err
