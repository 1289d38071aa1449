"""Which files a run reads and writes."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._files.formats import FileFormat, choose_format, model_pieces
from .._files.output import StrPath
from .._files.run_files import RunFiles
from .._ir.module import Module
from .._passes.context import Context
from .._plugins.scope import Scope

if TYPE_CHECKING:
    from .pipeline import Pipeline

MODEL = "the input model"


def claim_files(context: Context, source: StrPath | None, output: StrPath | None) -> None:
    """Refuses, before any work, an output that cannot be written or would replace an input."""
    files = context.files
    if source is not None:
        files.source = Path(source)
        files.add_input(source, MODEL)
    files.add_input(context.pipeline._file, "the pipeline file")
    for word in context.registry._local_names:
        files.add_input(word, "a plugin")
    if output is not None:
        # A front end's source cannot be made again from the result.
        is_writable = files.source_format and files.source_format.can_write
        may_replace = [source] if source and is_writable else []
        files._add_output(output, "the output", may_replace=may_replace)
    claim_options(files, context._scope, {kind.name for kind in context.passes})


def claim_options(files: RunFiles, scope: Scope, passes: set[str]) -> None:
    given = [(option, held) for _, _, option, held in scope.given()]
    read = {option.name: list(_paths_in(held)) for option, held in given if option.reads}
    for option, held in given:
        writes = option.writes
        is_written = writes if isinstance(writes, bool) else not passes.isdisjoint(writes)
        if is_written and isinstance(held, str | os.PathLike):
            files._add_output(held, option.flag, may_replace=read.get(option.updates, ()))
        else:
            for path in read.get(option.name, ()):
                files.add_input(path, f"read for {option.flag}")


def _paths_in(held: Any) -> Iterator[StrPath]:
    """All that may be a path. Text may list several, as in `a.npz,decode=b.npz`."""
    if isinstance(held, Mapping):
        held = list(held.values())
    for item in held if isinstance(held, list | tuple) else [held]:
        if isinstance(item, str | os.PathLike):
            yield item
            yield from re.split("[,=]", os.fspath(item))


def save_pipeline_file(files: RunFiles, pipeline: Pipeline, path: StrPath) -> None:
    files._add_output(path, "--save-pipeline", may_replace=[pipeline._file])
    files.write(path, pipeline.to_toml())


def output_format(
    context: Context, output: StrPath, fallback: str, formats: Iterable[FileFormat]
) -> FileFormat:
    """The format that `output` gets, with a warning if its extension promises another."""
    found = choose_format(output, fallback, formats)
    if (suffix := Path(output).suffix) and not os.fspath(output).lower().endswith(found.suffix):
        known = ", ".join(dict.fromkeys(each.suffix for each in formats if each.can_write))
        context.warn(
            f"{os.fspath(output)} holds a {found.suffix} model: {suffix} is not among the formats "
            f"that can be written, which are {known}"
        )
    return found


def write_result(context: Context, module: Module, output: StrPath) -> None:
    files, report = context.files, context.report
    assert files.output_format is not None
    files._require_unchanged_inputs()  # reading a mapped file that has shrunk ends the process
    pieces, embedded_bytes = model_pieces(module, output, files.output_format, context.warn)
    file_bytes = files._draft(output, pieces)
    report.bytes_after = embedded_bytes or file_bytes
    context.registry.call("circle_after_write", context.plugins, context=context, module=module)
