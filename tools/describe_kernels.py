"""The table of every target's kernels, which tools/make_docs.py puts at the end of docs/targets.md."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from circle_core import Context, Kernel, Node, Precision, Target, ops
from circle_core.kernels import WEIGHTS4, WEIGHTS8
from circle_litert.limits import PlainIntegers

PAGE = Path(__file__).resolve().parents[1] / "docs" / "targets.md"
MARK = "<!-- From here on it is made by tools/make_docs.py, from the targets. -->"
USUAL_RANK_LIMIT = 6
"""Most kernels have this limit, so it gets no mark."""
SHORT = {
    Precision.FLOAT32: "f32",
    Precision.INT8: "i8",
    Precision.UINT8: "u8",
    Precision.INT16: "i16",
    Precision.WEIGHTS8: "w8",
    Precision.WEIGHTS4: "w4",
    Precision.INT32: "i32",
    Precision.INT64: "i64",
    Precision.BOOL: "bool",
}


def columns() -> Iterator[tuple[str, Target]]:
    """A target with a delegate is shown by that, as its other kernels are its parent's."""
    for name in ("litert", "xnnpack", "tflite-2.14", "micro", "ethos-u", "onert"):
        target = Context.standalone(target=name).target
        part = f": {target.delegate.name}" if target.delegate else ""
        yield f"`{name}`{part}", target.delegate or target


def cell(target: Target, operator: type[Node]) -> str:
    kernel = target.kernel_of(operator([]))
    if kernel is None:
        return ""
    has_weights = issubclass(operator, ops.Linear | ops.EmbeddingLookup)
    possible = [each for each in SHORT if has_weights or each not in WEIGHTS8 | WEIGHTS4]
    held = [SHORT[each] for each in possible if each in kernel.precisions]
    text = "any" if len(held) == len(possible) else " ".join(held)
    high_rank = kernel.max_rank if (kernel.max_rank or 0) >= USUAL_RANK_LIMIT else None
    usual_limits = tuple(each for each in kernel.limits if isinstance(each, PlainIntegers))
    plain = Kernel(kernel.precisions, tie=kernel.tie, max_rank=high_rank, limits=usual_limits)
    is_plain = kernel == plain
    return text if is_plain else f"{text}†"


def table() -> Iterator[str]:
    titles, targets = zip(*columns(), strict=True)
    yield f"| operator | {' | '.join(titles)} |"
    yield "|---" * (len(targets) + 1) + "|"
    for name, kind in sorted(vars(ops).items()):
        is_builtin = isinstance(kind, type) and issubclass(kind, Node) and "code" in vars(kind)
        if is_builtin and not issubclass(kind, ops.Stablehlo):
            cells = [cell(target, kind) for target in targets]
            if any(cells):
                yield f"| {name} | {' | '.join(cells)} |"


def files() -> dict[Path, str]:
    prose = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    return {PAGE: "\n".join([prose + MARK, *table(), ""])}
