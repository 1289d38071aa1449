"""Runs model files on a real runtime, in a child process, since runtimes abort on some models."""

from __future__ import annotations

import contextlib
import faulthandler
import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from circle_core import Array, CircleError, Module, Runtime, save

_PATIENCE_SECONDS = 600
"""For one sample. The largest models take under a minute, so this is a runtime that hangs."""
_LONGEST_REASON = 400
"""Characters: five lines of a terminal. A runtime may print a whole graph."""


class RuntimeFailure(CircleError):
    """A runtime cannot load or run a model."""


class RuntimeProcess:
    """A runtime in a process of its own, which starts when needed and ends with the `with` block.

    A file is loaded when it first runs, and its variables last until `reset`.
    """

    def __init__(self, runtime: type[Runtime]) -> None:
        self.runtime = runtime
        self._scratch = tempfile.TemporaryDirectory(
            prefix="circle-run-", ignore_cleanup_errors=True
        )
        self._log = Path(self._scratch.name, "log")
        self._child: subprocess.Popen[bytes] | None = None
        self._saved = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._scratch.cleanup()

    def save(self, module: Module, suffix: str = "") -> Path:
        """A temporary file with the model: in that format, if the runtime loads it."""
        suffixes = self.runtime.suffixes
        self._saved += 1
        name = f"{self._saved}{suffix if suffix in suffixes else suffixes[0]}"
        save(module, Path(self._scratch.name, name), warn=lambda _: None)
        return Path(self._scratch.name, name)

    def run(self, path: Path, inputs: Sequence[Array]) -> list[Array]:
        """The outputs of the main graph. Raises a `RuntimeFailure`."""
        return list(self._ask(path, "run", list(inputs)))

    def run_signature(self, path: Path, key: str, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """The same for another graph, by the names in its signature."""
        return dict(self._ask(path, "run_signature", key, dict(inputs)))

    def reset(self, path: Path) -> None:
        """Unloads the file, so that its next run starts afresh."""
        if self._child:
            self._ask(path, "")

    def _ask(self, path: Path, method: str, *arguments: object) -> Any:
        child = self._child = self._child or self._start()
        assert child.stdin is not None
        assert child.stdout is not None
        printed_before = self._log.stat().st_size
        try:
            pickle.dump((path, method, arguments), child.stdin)
            child.stdin.flush()
            answer, fault = pickle.load(child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            answer, fault = None, f"it ended with status {self._stop()}"
        if fault:
            # Some runtimes raise a bare "invoke failed", and print the cause.
            printed = self._log.read_bytes()[printed_before:].decode(errors="replace")
            if "Timeout (" in printed:
                raise RuntimeFailure(f"it gave no answer in {_PATIENCE_SECONDS} seconds")
            words = " ".join([fault, *printed.strip().splitlines()[-3:]]).split()
            reason = " ".join(words).replace(self._scratch.name + os.sep, "")
            raise RuntimeFailure(reason[:_LONGEST_REASON])
        return answer

    def _start(self) -> subprocess.Popen[bytes]:
        # Not `multiprocessing`, which would run the caller's script again.
        runtime = self.runtime.__module__, self.runtime.__qualname__
        command = [sys.executable, "-P", "-m", __name__, ":".join(runtime)]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        with self._log.open("ab") as log:
            pipe = subprocess.PIPE
            return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, env=environment)

    def _stop(self) -> int | None:
        child, self._child = self._child, None
        if child is None:
            return None
        with contextlib.suppress(OSError), child:
            child.kill()
        return child.wait()


def _serve(runtime_name: str) -> None:
    """The child's side. It ends when the parent's end of the pipe closes."""
    import pkgutil

    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a runtime prints must not get among the answers
    loaded: dict[Path, Runtime] = {}

    def answer(path: Path, method: str, arguments: Sequence[object]) -> object:
        if not method:
            loaded.pop(path, None)
            return None
        if path not in loaded:
            loaded[path] = pkgutil.resolve_name(runtime_name)(path)
        outputs = getattr(loaded[path], method)(*arguments)
        if isinstance(outputs, Mapping):
            return {name: np.asarray(array) for name, array in outputs.items()}
        return list(map(np.asarray, outputs))

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)  # even in the middle of a model that never ends

    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=listen, daemon=True).start()
    while request := requests.get():
        # Unlike a thread of ours, this works while a runtime holds the interpreter's lock.
        faulthandler.dump_traceback_later(_PATIENCE_SECONDS, exit=True)
        try:
            reply = answer(*request), ""
        except Exception as error:
            reply = None, str(error) or type(error).__name__
        faulthandler.cancel_dump_traceback_later()
        sys.stdout.flush()
        pickle.dump(reply, answers)
        answers.flush()


if __name__ == "__main__":
    _serve(sys.argv[1])
