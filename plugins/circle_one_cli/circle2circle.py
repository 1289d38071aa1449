"""The command `circle2circle`: each flag names a pass, and they run in ONE's stages."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator, Sequence

from circle_core import ModelError, Module, Pipeline, TensorType, UsageError, Value

from .arguments import Parser
from .models import editing, run_pipeline
from .pass_flags import SPARSIFY_OPTIONS, add_pass_flags, installed_passes
from .program import add_profile_switch, run_program, warn

_INTERFACE = ("dynamic_batch_to_single_batch", "change_inputs", "change_outputs")
_CLEAN_UP = ("remove_dead_nodes", "canonicalize")
_RESOLVE = (
    "resolve_customop_add", "resolve_customop_batchmatmul", "resolve_customop_matmul",
    "resolve_customop_max_pool_with_argmax", "resolve_customop_splitv", "resolve_former_customop",
)  # fmt: skip
_LAYOUT = "convert_nchw_to_nhwc"
_LAYOUT_OF_INTERFACE = ("nchw_to_nhwc_input_shape", "nchw_to_nhwc_output_shape")
_BEFORE_LAYOUT = ("fuse_add_with_fully_connected", "fuse_gelu")
"""The layout change would put transposes inside the patterns of these."""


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
    for name in _LAYOUT_OF_INTERFACE:
        if name in given and _LAYOUT not in given:
            warn(arguments, f"--{name} does nothing without --{_LAYOUT}")

    installed = installed_passes()
    with editing(arguments, arguments.input, arguments.output) as module:
        for stage in _stages(arguments, list(given)):
            passes = [name for name in stage if name not in SPARSIFY_OPTIONS]
            options = {name: given[name] for name in stage if isinstance(given.get(name), str)}
            declared = _output_types(module)
            pipeline = Pipeline(plugins="inference", passes=passes, options=options)
            run_pipeline(arguments, pipeline, module)
            if not any(installed[name].changes_interface for name in passes):
                _validate(arguments, module, declared)


def _stages(arguments: Namespace, given: list[str]) -> Iterator[list[str]]:
    """The passes and options of each pipeline, with those that ONE runs unasked."""

    def if_given(*names: str) -> list[str]:
        return [name for name in names if name in given]

    for name in if_given(*_INTERFACE):
        yield [name]
    if _LAYOUT in given:
        yield [*_CLEAN_UP, *_RESOLVE, *if_given(*_BEFORE_LAYOUT)]
        yield if_given(_LAYOUT, *_LAYOUT_OF_INTERFACE)
    staged = (*_INTERFACE, _LAYOUT, *_LAYOUT_OF_INTERFACE, "sparsify_tensor", *SPARSIFY_OPTIONS)
    yield [*_CLEAN_UP, *(name for name in given if name not in staged)]
    # These come last, so that no fusion undoes them.
    if not arguments.exp_disable_sep_transposeconv_actfunc:
        yield ["separate_transposeconv_activation"]
    if "sparsify_tensor" in given:
        yield if_given("sparsify_tensor", *SPARSIFY_OPTIONS)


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
