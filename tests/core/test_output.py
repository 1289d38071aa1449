"""An output appears whole or not at all."""

import os
import resource
import signal
import stat
import subprocess
import sys
import threading

import numpy as np
import pytest

from circle_core import CircleError, Pipeline, atomic_output, load, run, save, to_bytes
from circle_core.testing import f32, randn, trace


@pytest.fixture
def model(tmp_path):
    save(trace(lambda g, x: g.add(x, randn(500_000)), f32(500_000)).module, tmp_path / "in.circle")
    return tmp_path / "in.circle"


def command(*words, **settings):
    return subprocess.run(
        [sys.executable, "-m", "circle_core", *words], capture_output=True, **settings
    )


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_the_output_may_be_the_input_or_a_link_to_it(model, link):
    text = str(load(model))
    output = model.with_name("link.circle") if link else model
    if link:
        link(model, output)
    run(model, output, plugins="none")
    assert str(load(model)) == str(load(output)) == text
    assert output.is_symlink() == (link is os.symlink)


def test_a_replaced_file_keeps_its_permissions(model):
    model.chmod(0o640)
    run(model, model, plugins="none")
    assert stat.S_IMODE(model.stat().st_mode) == 0o640


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ValueError])
def test_a_failure_in_mid_write_leaves_the_earlier_output_and_nothing_else(model, failure):
    before = model.read_bytes()

    def write():
        with atomic_output(model) as file:
            file.write(b"half")
            raise failure

    with pytest.raises(failure):
        write()
    assert model.read_bytes() == before
    assert list(model.parent.iterdir()) == [model]


def test_running_out_of_room_is_one_line_and_loses_nothing(model):
    before = model.read_bytes()
    done = command(
        model,
        "-o",
        model,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6)),
    )
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1)
    assert b"cannot write" in done.stderr
    assert model.read_bytes() == before
    assert list(model.parent.iterdir()) == [model]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_in_mid_write_leaves_the_earlier_output(model, number):
    before = model.read_bytes()
    script = f"""
import os, signal, sys
from circle_core import atomic_output, run_command

def body():
    with atomic_output(sys.argv[1]) as file:
        file.write(b"half")
        os.kill(os.getpid(), {int(number)})

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits none
sys.exit(run_command("writer", body))
"""
    done = subprocess.run([sys.executable, "-c", script, model], capture_output=True)
    assert done.returncode != 0
    assert b"Traceback" not in done.stderr
    assert model.read_bytes() == before
    assert number == signal.SIGKILL or list(model.parent.iterdir()) == [model]


def test_a_missing_folder_is_named(model):
    with pytest.raises(CircleError, match=r"cannot write .*nowhere"):
        run(model, model.parent / "nowhere" / "out.circle", plugins="none")


def test_a_pipe_is_written_to_and_stays_a_pipe(model):
    pipe, received = model.with_name("pipe"), []
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: received.append(pipe.read_bytes()))
    reader.start()
    run(model, pipe, plugins="none")
    reader.join()
    assert stat.S_ISFIFO(pipe.stat().st_mode)
    assert str(load(received[0])) == str(load(model))


def test_standard_input_to_standard_output_keeps_the_summary_apart(model):
    done = command("/dev/stdin", "-o", "/dev/stdout", input=model.read_bytes())
    assert str(load(done.stdout)) == str(load(model))
    assert b"operators" in done.stderr
    assert b"operators" not in done.stdout


def test_derived_constants_are_written_in_order_and_their_failures_reach_the_caller(tmp_path):
    def module(function):
        return trace(
            lambda g: [g.constant(randn(50_000, seed=n)).derive(function) for n in range(5)]
        ).module

    save(module(abs), tmp_path / "out.circle")
    for seed, output in enumerate(load(tmp_path / "out.circle").main.outputs):
        assert (output.data == abs(randn(50_000, seed=seed))).all()
    with pytest.raises(ZeroDivisionError):
        save(module(lambda data: 1 // 0), tmp_path / "other.circle")
    assert list(tmp_path.iterdir()) == [tmp_path / "out.circle"]


def test_the_room_that_is_reserved_for_a_large_output_never_shows(tmp_path):
    def build(g, x):
        g.add(x, g.constant(np.ones(10_000_000, np.float32)))  # nothing needs it
        return g.neg(x)

    save(trace(build, f32(1)).module, source := tmp_path / "in.circle")
    with pytest.raises(CircleError, match="unknown pass"):
        Pipeline().run_file(source, tmp_path / "out.circle", explain="nothing")
    assert list(tmp_path.iterdir()) == [source]
    module, _ = Pipeline().run_file(source, tmp_path / "out.circle")
    assert (tmp_path / "out.circle").read_bytes() == to_bytes(module)
    assert len(to_bytes(module)) < 1000
