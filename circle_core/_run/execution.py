"""Carries a plan out."""

from __future__ import annotations

import contextlib
import os
import re
from functools import partial
from time import perf_counter
from typing import Any

from .._files.custom import recognise_custom_operators
from .._files.output import StrPath, atomic_output
from .._ir.module import Module
from .._passes.base import Pass
from .._passes.context import Context, OutOfChanges
from .._passes.rewrite import Rewrite
from .planning import Step


def execute(
    context: Context,
    module: Module,
    *,
    observed: bool = True,
    dump: StrPath | None = None,
    max_changes: int | None = None,
) -> None:
    def announce(hook: str, **arguments: Any) -> None:
        if observed:
            context.registry.call(
                hook, context.plugins, context=context, module=module, **arguments
            )

    context._change_limit = max_changes
    recognise_custom_operators(module, context.collect("circle_operators"))
    announce("circle_before_run")
    _dump(module, dump, "00-input")
    with contextlib.suppress(OutOfChanges):
        for number, step in enumerate(context.steps if max_changes != 0 else (), 1):
            announce("circle_before_pass", step=step)
            changed = _run_step(context, step, module)
            _dump(module, dump, f"{number:02}-{step.name}")
            announce("circle_after_pass", step=step, changed=changed)
    announce("circle_after_run")


def _dump(module: Module, folder: StrPath | None, title: str) -> None:
    if folder is not None:
        with contextlib.suppress(OSError):  # writing then fails, and says why
            os.makedirs(folder, exist_ok=True)
        name = re.sub(r"[^\w+-]", "_", title)
        with atomic_output(os.path.join(folder, f"{name}.txt")) as file:
            file.write(f"{module}\n".encode())


def _run_step(context: Context, step: Step, module: Module) -> bool:
    """Rewrites share one worklist. A group's other passes take turns with it until all are quiet."""
    passes = [planned.kind(context) for planned in step.passes]
    rewrites = [each for each in passes if isinstance(each, Rewrite)]
    others = [each for each in passes if not isinstance(each, Rewrite)]
    if not step.repeats and not rewrites:
        return _run_pass(context, others[0], module)

    from .._passes.driver import Driver

    turns = [partial(_run_pass, context, each, module) for each in others]
    return Driver(rewrites, context).run(module.graphs, turns)


def _run_pass(context: Context, chosen: Pass, module: Module) -> bool:
    start = perf_counter()
    with context._blaming(chosen):
        changed = chosen.run_module(module)
    context.report.seconds[chosen.name] += perf_counter() - start
    if changed:
        context._count_change(chosen)
    return bool(changed)
