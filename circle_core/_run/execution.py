"""Carries a plan out."""

from __future__ import annotations

import contextlib
import os
import re
from functools import partial
from time import perf_counter
from typing import Any

from .._edit.verifier import Fingerprints, fingerprints
from .._errors import ModelError
from .._files.custom import recognise_custom_operators
from .._files.output import StrPath, atomic_output
from .._ir.module import Module
from .._ir.node import Node
from .._passes.base import Pass
from .._passes.context import Context, OutOfChanges
from .._passes.rewrite import Rewrite
from .._passes.targets import Target
from .planning import Step
from .verification import verify_since


def execute(
    context: Context,
    module: Module,
    *,
    observed: bool = True,
    dump: StrPath | None = None,
    max_changes: int | None = None,
    verify_each: bool = False,
) -> None:
    def announce(hook: str, **arguments: Any) -> None:
        if observed:
            context.registry.call(
                hook, context.plugins, context=context, module=module, **arguments
            )

    def is_due(step: Step) -> bool:
        first = step.passes[0]
        is_spare = first.finishes and not context.is_named(first.kind)
        return not is_spare or bool(context.report.changes) or context.pipeline.has_defaults

    def take(number: int, step: Step) -> None:
        announce("circle_before_pass", step=step)
        changed = _run_step(context, step, module)
        _dump(module, dump, f"{number:02}-{step.name}")
        if verify_each:
            _verify(context, module, sound, f"after {step.name}")
        announce("circle_after_pass", step=step, changed=changed)

    context._change_limit = max_changes
    recognise_custom_operators(module, context.collect("circle_operators"))
    steps = list(enumerate(context.steps if max_changes != 0 else (), 1))
    sound = fingerprints(module) if steps and observed else {}
    context._kept_targets = _ran_before(context, module) if steps else []
    announce("circle_before_run")
    _dump(module, dump, "00-input")
    is_cut_short = False
    for number, step in steps:
        if is_due(step) and (not is_cut_short or step.passes[0].finishes):
            try:
                take(number, step)
            except OutOfChanges:
                is_cut_short = True
    if steps and observed:
        _verify(context, module, sound, "after the passes; --verify-each finds the one at fault")
        _say_where_it_runs(context, module)
    announce("circle_after_run")


def _ran_before(context: Context, module: Module) -> list[Target]:
    """The other targets that run the input. A front end's source runs on none of them."""
    source = context.files.source_format
    if source and source.translate:
        return []
    return [target for target in context.target.portable_to if not _obstacles(target, module)]


def _verify(context: Context, module: Module, sound: Fingerprints, when: str) -> None:
    try:
        verify_since(sound, module, context)
    except ModelError as error:
        faults = error.lines[1:] or error.lines
        raise ModelError(f"the model is not sound {when}", *faults) from error


def _say_where_it_runs(context: Context, module: Module) -> None:
    target = context.target
    obstacles = _obstacles(target, module)
    for (kind, reason), nodes in obstacles.items():
        more = f" and {len(nodes) - 1} more {kind}" if nodes[1:] else ""
        context.warn(f"the target {target.name} cannot run {nodes[0]}{more}: {reason}")
    context.report.runs_on = [] if obstacles else [target.name]
    context.report.runs_on += [
        other.name
        for other in target.portable_to
        if other.description and not _obstacles(other, module)
    ]


def _obstacles(target: Target, module: Module) -> dict[tuple[str, str], list[Node]]:
    """The nodes that a target cannot run, by their kind and the reason."""
    found: dict[tuple[str, str], list[Node]] = {}
    for graph in module.graphs:
        for node in graph.nodes:
            if reason := target.obstacle(node):
                found.setdefault((node.kind, reason), []).append(node)
    return found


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
