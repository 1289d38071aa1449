"""The facts as lines for people."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from circle_core import first_few, shape_text

from .facts import Facts


def lines_of(facts: Facts) -> Iterator[str]:
    yield from _interface(facts)
    for signature in facts["signatures"]:
        yield f"signature {signature['key']}"
        yield from _indented(_interface(signature))

    subgraphs = f" in {facts['subgraphs']} subgraphs" if facts["subgraphs"] > 1 else ""
    yield f"{sum(facts['operators'].values()):,} operators{subgraphs}"
    yield from (f"{count:8,}  {kind}" for kind, count in facts["operators"].items())

    yield "costs" if facts["static_shapes"] else "costs, with each unknown dimension as 1"
    if facts["file_bytes"]:
        yield f"{facts['file_bytes']:16,}  bytes in the file"
    yield f"{facts['constant_bytes']:16,}  bytes of constants"
    yield f"{facts['multiply_adds']:16,}  multiply-adds"
    yield f"{facts['peak_ram']:16,}  bytes of RAM for the tensors that are alive at once"

    yield "targets"
    width = max(map(len, facts["targets"]), default=0)
    for name, verdict in facts["targets"].items():
        yield f"  {name:{width}}  {_headline(verdict)}"
        yield from _indented(_obstacles(verdict["obstacles"] or verdict["slow"]), width + 6)


def _headline(verdict: Facts) -> str:
    if not verdict["runs"]:
        return "cannot run it as it is"
    return "runs it, but leaves these to slow kernels" if verdict["slow"] else "runs it"


def _interface(facts: Facts) -> Iterator[str]:
    for side in ("input", "output"):
        for tensor in facts[f"{side}s"]:
            shape = "[*]" if tensor["shape"] is None else shape_text(tensor["shape"])
            yield f"{side:6} {tensor['name']}: {tensor['type']}{shape}{_quantization(tensor)}"


def _quantization(tensor: Facts) -> str:
    match tensor:
        case {"scale": [scale], "zero_point": [zero_point]}:
            return f", scale {scale:.6g}, zero point {zero_point}"
        case {"scale": _}:
            return ", quantized in parts"
    return ""


def _obstacles(obstacles: list[Facts]) -> list[str]:
    by_reason = defaultdict(list)
    for each in obstacles:
        by_reason[each["reason"]].append(f"{each['count']:,} {each['operator']}")
    return [f"{why}: {first_few(which)}" for why, which in by_reason.items()]


def _indented(lines: Iterable[str], width: int = 2) -> Iterator[str]:
    return (" " * width + line for line in lines)
