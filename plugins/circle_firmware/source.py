"""The C++ text: the model's bytes, the size of its arena, and the kernels that it needs."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from circle_core import Module, Node, Value, load
from circle_memory.api import arena_size

from .resolver import method_for

_BYTES_PER_LINE = 16
_RESOLVER_HEADER = '"tensorflow/lite/micro/micro_mutable_op_resolver.h"'


def source_lines(raw: bytes, stem: str, is_header: bool) -> Iterator[str]:
    """Every name that it defines begins with `stem`, so that firmware can hold several models."""
    name, module = _identifier(stem), load(raw)
    arena = f"constexpr size_t {name}_arena_size = {arena_size(raw)};"
    yield "// A model for TFLite Micro, made by circle-run."
    yield from (f"//   input  {_described(value)}" for value in module.main.inputs)
    yield from (f"//   output {_described(value)}" for value in module.main.outputs)
    if is_header:
        yield "\n#pragma once"
    yield "\n#include <stddef.h>\n"
    if not is_header:
        yield "// Repeat these in the files that use the model."
        yield f"extern const unsigned char {name}_data[];"
        yield f"extern const size_t {name}_data_size;"
    yield f"{arena}  // enough with the reference kernels\n"
    yield from _resolver(module, name, is_header)
    yield f"\nconst size_t {name}_data_size = {len(raw)};"
    yield f"alignas(16) const unsigned char {name}_data[] = {{"
    for start in range(0, len(raw), _BYTES_PER_LINE):
        yield f"  0x{raw[start : start + _BYTES_PER_LINE].hex(',').replace(',', ', 0x')},"
    yield "};"


def _resolver(module: Module, name: str, is_header: bool) -> Iterator[str]:
    lines = sorted({_registration(node) for graph in module.graphs for node in graph})
    resolver = f"tflite::MicroMutableOpResolver<{max(len(lines), 1)}>"
    yield f"#if __has_include({_RESOLVER_HEADER})"
    yield f"#include {_RESOLVER_HEADER}\n"
    yield f"using {name}_resolver = {resolver};\n"
    yield f"{'inline ' if is_header else ''}void {name}_add_operators({name}_resolver& resolver) {{"
    yield from (f"  {line}" for line in lines)
    if all(line.startswith("//") for line in lines):
        yield "  (void)resolver;"
    yield "}\n#endif"


def _registration(node: Node) -> str:
    method = method_for(node)
    return f"resolver.{method}();" if method else f"// Add your kernel for {_quoted(node.kind)}."


def _identifier(stem: str) -> str:
    name = "_".join(re.findall(r"[A-Za-z0-9]+", stem))
    return name if name[:1].isalpha() else f"model_{name}".rstrip("_")


def _described(value: Value) -> str:
    text = f"{_quoted(value.name)}: {value.type}"
    if value.qparam and value.qparam.is_per_tensor:
        text += f", scale {value.qparam.scale[0]:.9g}, zero point {value.qparam.zero_point[0]}"
    return text


def _quoted(text: str) -> str:
    """With no line break in it and a quote at its end, no text can leave its comment."""
    return json.dumps(text)
