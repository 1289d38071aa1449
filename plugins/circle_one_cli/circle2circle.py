"""The command `circle2circle`: each flag names a pass, and they run in ONE's stages."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from circle_core import ModelError, Module, Pipeline, TensorType, UsageError, Value

from .arguments import Parser
from .pass_flags import (
    LAYOUT_OPTIONS,
    LAYOUT_PASS,
    SPARSIFY_OPTIONS,
    add_pass_flags,
    installed_passes,
)
from .program import add_profile_switch, editing, run_pipeline, run_program, warn

_INTERFACE = ("dynamic_batch_to_single_batch", "change_inputs", "change_outputs")
_CLEAN_UP = ("remove_dead_nodes", "canonicalize")
_RESOLVE = (
    "resolve_customop_add", "resolve_customop_batchmatmul", "resolve_customop_matmul",
    "resolve_customop_max_pool_with_argmax", "resolve_customop_splitv", "resolve_former_customop",
)  # fmt: skip
_BEFORE_LAYOUT = ("fuse_add_with_fully_connected", "fuse_gelu")
"""The layout change would put transposes inside the patterns of these."""


class _Stage(NamedTuple):
    passes: Sequence[str]
    options: Iterable[str] = ()
    changes_outputs: bool = False


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser("circle2circle", "Runs the passes that the flags name on a Circle model.")
    parser.usage = "%(prog)s [flags] input output"
    parser.add_argument("input", help="the Circle model to read")
    parser.add_argument("output", help="the Circle model to write")
    parser.add_switch("--mute_warnings", help="print no warnings")
    parser.add_switch("--disable_validation", help="only warn if an output's type or shape changes")
    parser.add_switch(
        "--exp_disable_sep_transposeconv_actfunc", help="leave TransposeConv's activation fused"
    )
    add_profile_switch(parser)
    flags = add_pass_flags(parser)
    return run_program(parser, lambda arguments: _optimize(arguments, flags), argv)


def _optimize(arguments: Namespace, flags: list[str]) -> None:
    values = {name: getattr(arguments, name.replace("-", "_")) for name in flags}
    given = {name: held for name, held in values.items() if held not in (None, False)}
    if "sparsify_tensor" in given and "sparsify_block_size" not in given:
        raise UsageError("--sparsify_tensor needs --sparsify_block_size")
    for name in LAYOUT_OPTIONS:
        if name in given and LAYOUT_PASS not in given:
            warn(arguments, f"--{name} does nothing without --{LAYOUT_PASS}")

    with editing(arguments, arguments.input, arguments.output) as module:
        declared = _output_types(module)
        for stage in _stages(arguments, list(given)):
            valued = [name for name in stage.passes if isinstance(given.get(name), str)]
            options = {name: given[name] for name in (*valued, *stage.options) if name in given}
            pipeline = Pipeline(plugins="inference", passes=stage.passes, options=options)
            run_pipeline(arguments, pipeline, module)
            if stage.changes_outputs:
                declared = _output_types(module)
        _validate(arguments, module, declared)


def _stages(arguments: Namespace, given: list[str]) -> Iterator[_Stage]:
    installed = installed_passes()

    def unasked(*names: str) -> list[str]:
        return [name for name in names if name in installed]

    def asked(*names: str) -> list[str]:
        return [name for name in names if name in given]

    for name in asked(*_INTERFACE):
        yield _Stage([name], changes_outputs=name == "change_outputs")
    if LAYOUT_PASS in given:
        yield _Stage([*unasked(*_CLEAN_UP, *_RESOLVE), *asked(*_BEFORE_LAYOUT)])
        yield _Stage([LAYOUT_PASS], LAYOUT_OPTIONS, arguments.nchw_to_nhwc_output_shape)
    staged = (*_INTERFACE, LAYOUT_PASS, *LAYOUT_OPTIONS, *SPARSIFY_OPTIONS)
    yield _Stage([*unasked(*_CLEAN_UP), *(name for name in given if name not in staged)])
    # These come last, so that no fusion undoes them.
    last = asked("sparsify_tensor")
    if not arguments.exp_disable_sep_transposeconv_actfunc:
        last += unasked("separate_transposeconv_activation")
    if last:
        yield _Stage(last, SPARSIFY_OPTIONS)


def _output_types(module: Module) -> list[TensorType | None]:
    return [value.type if value.has_rank else None for value in module.main.outputs]


def _validate(arguments: Namespace, module: Module, declared: list[TensorType | None]) -> None:
    for value, promised in zip(module.main.outputs, declared, strict=False):
        if promised and not _fits(value, promised):
            complaint = f"the output {value.name!r} is declared as {promised}, but is {value.type}"
            if not arguments.disable_validation:
                raise ModelError(f"{complaint}; --disable_validation accepts that")
            warn(arguments, complaint)


def _fits(value: Value, promised: TensorType) -> bool:
    return (value.dtype, value.rank) == (promised.dtype, len(promised.shape)) and all(
        None in dims or dims[0] == dims[1] for dims in zip(value.shape, promised.shape, strict=True)
    )
