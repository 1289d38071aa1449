"""How commands start and end, and what they need of the platform."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from circle_core import Pipeline
from circle_core.testing import f32, randn, trace


def python(script, *words, **settings):
    return subprocess.run([sys.executable, "-c", script, *words], capture_output=True, **settings)


def test_ctrl_c_while_the_code_is_imported_prints_no_traceback():
    script = """
import sys

class Interrupt:
    def find_spec(self, name, *_):
        if name == "numpy":
            raise KeyboardInterrupt

sys.meta_path.insert(0, Interrupt())
from circle_core._cli.main import main
"""
    done = python(script)
    assert done.returncode != 0
    assert b"Traceback" not in done.stderr


def test_a_run_needs_no_signal_fork_or_encoding_that_windows_lacks(model):
    script = """
import os, signal, sys
del os.fork, signal.SIGPIPE, signal.SIGHUP
sys.modules["resource"] = None
from circle_core._cli.main import main
sys.exit(main(["--list"]) or main(sys.argv[1:]))
"""
    done = python(script, model, "--check", env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 0, done.stderr
    assert b"fuse_gelu" in done.stdout
    assert b"same results" in done.stdout


STARTING = {
    "a worker": """
from circle_calibrate.executors import open_executor
with open_executor(2, None) as (pool, _):
    pool.submit(os.write, 1, b"ready").result()
    time.sleep(60)
""",
    "a runtime": """
from circle_interpreter.runtimes import RuntimeProcess
from endless import Endless
with RuntimeProcess(Endless) as process:
    process.run(sys.argv[1], [])
""",
}
ENDLESS = """
import time

class Endless:
    def __init__(self, path):
        self.kept_open = open(path, "wb", 0)
        self.kept_open.write(b"ready")
        time.sleep(60)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="uses a named pipe")
@pytest.mark.parametrize("child", STARTING)
def test_a_child_ends_when_its_parent_is_killed(tmp_path, child):
    """The pipe reaches its end only when no process holds it."""
    (tmp_path / "endless.py").write_text(ENDLESS)
    os.mkfifo(pipe := tmp_path / "pipe")
    script = "import os, sys, time\nos.dup2(os.open(sys.argv[1], os.O_WRONLY), 1)" + STARTING[child]
    settings = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(tmp_path)}}
    with (
        subprocess.Popen([sys.executable, "-c", script, pipe], **settings) as parent,
        open(pipe, "rb") as reader,
    ):
        assert reader.read(5) == b"ready"
        parent.send_signal(signal.SIGKILL)
        waiting = threading.Thread(target=reader.read)
        waiting.start()
        waiting.join(30)
        assert not waiting.is_alive()


def test_a_scheduler_without_workers_says_what_it_waits_for(capsys):
    from distributed import LocalCluster

    settings = {"processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    with LocalCluster(n_workers=0, dashboard_address=None, **settings) as cluster:
        said = []

        def add_a_worker_when_asked():
            deadline = time.monotonic() + 30
            while not any(said) and time.monotonic() < deadline:
                said.append(capsys.readouterr().err)
                time.sleep(0.05)
            cluster.scale(1)

        threading.Thread(target=add_a_worker_when_asked).start()
        options = {"data": randn(2, 1, 2), "scheduler": cluster.scheduler_address}
        module = trace(lambda g, x: g.neg(x), f32(1, 2)).module
        report = Pipeline(passes="record_minmax", options=options).run(module)
    assert "waiting for a worker to join" in "".join(said)
    assert "calibrated on 2 samples" in report.notes
