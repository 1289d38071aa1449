"""Writes what derives from the operators' declarations: two type stubs, and the reference.

Usage: python tools/describe_operators.py
"""

from __future__ import annotations

import enum
import inspect
import keyword
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from circle_core import Attribute, DType, Node, ops

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "Made by tools/describe_operators.py from circle_core/ops: edit the declarations."
STUB_HEAD = f"# {NOTICE}\n# ruff: noqa: E501\n# fmt: off\n"

KINDS = [
    kind
    for name, kind in vars(ops).items()
    if inspect.isclass(kind) and issubclass(kind, Node) and kind is not Node and name[0] != "_"
]
OPERATORS = [kind for kind in KINDS if kind.code is not None and kind is not ops.DeclaredCustom]
TRAITS = [kind for kind in KINDS if kind not in OPERATORS]

OPEN_ENDED = ops.Custom, ops.LSTM, ops.BidirectionalSequenceLSTM, ops.BidirectionalSequenceRNN
"""These have more operands than they name."""
WITHOUT_RESULTS = ops.AssignVariable, ops.CallOnce, ops.HashtableImport
IRREGULAR = {
    ops.BatchMatMul: "batch_matmul",
    ops.PRelu: "prelu",
    ops.Relu0To1: "relu_0_to_1",
    ops.ReluN1To1: "relu_n1_to_1",
    ops.RoPE: "rope",
    ops.TopKV2: "top_k_v2",
}
"""The methods whose words don't begin at each capital."""


def method_name(kind: type[Node]) -> str:
    boundary = r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z\d])(?=[A-Z][a-z])"
    name = IRREGULAR.get(kind) or re.sub(boundary, "_", kind.__name__).lower()
    return name + "_" * keyword.iskeyword(name)


def headline(kind: type) -> str:
    return inspect.cleandoc(kind.__doc__ or "").partition("\n\n")[0]


def option_type(option: Attribute[Any]) -> str:
    kind = type(option.default)
    if issubclass(kind, enum.Enum):
        return f"{'' if kind is DType else 'ops.'}{kind.__name__} | str"
    if kind is tuple:
        element = {"f": "float", "?": "bool"}.get(option.wire, "int")
        return f"Sequence[{element}]"
    return kind.__name__


def operand_parameters(kind: type[Node]) -> list[str]:
    operands = sorted(kind.declared_operands.values(), key=lambda operand: operand.index)
    fixed = [operand for operand in operands if not operand.variadic]
    needed = max((operand.index for operand in fixed if not operand.optional), default=-1)
    parameters = [
        f"{operand.name}: _Operand{' | None' * operand.optional}{' = ...' * (operand.index > needed)}"
        for operand in fixed
    ]
    rest = [f"*{operand.name}: _Operand" for operand in operands if operand.variadic]
    rest += ["*others: _Operand | None"] * (kind in OPEN_ENDED)
    return ["self", *parameters, "/", *(rest or ["*"])]


def builder_stub() -> Iterator[str]:
    yield STUB_HEAD
    yield "from collections.abc import Sequence\nfrom typing import TypeAlias, TypedDict, Unpack\n"
    yield "from numpy.typing import ArrayLike\n"
    yield "from .. import ops\nfrom .._ir.qparam import QParam"
    yield "from .._ir.types import DType, TensorType\nfrom .._ir.value import Value\n"
    yield "_Operand: TypeAlias = Value | ArrayLike\n"
    yield "class _Result(TypedDict, total=False):"
    yield "    dtype: DType | None\n    qparam: QParam | None"
    yield "    types: Sequence[TensorType] | None\n    name: str\n"
    yield "class OperatorMethods:"
    for kind in OPERATORS:
        parameters = operand_parameters(kind)
        taken = {"name", *kind.declared_operands}
        options = (each for each in kind.declared_options.values() if each.name not in taken)
        parameters += [f"{option.name}: {option_type(option)} = ..." for option in options]
        listed = ", ".join(parameters).removesuffix(", *")
        returned = "None" if kind in WITHOUT_RESULTS else "Value"
        yield f"    def {method_name(kind)}({listed}, **result: Unpack[_Result]) -> {returned}:"
        yield f'        """{headline(kind)}"""'


def patterns_stub() -> Iterator[str]:
    yield STUB_HEAD
    yield "from collections.abc import Sequence, Set\nfrom typing import TypeAlias, TypeVar\n"
    yield "from . import ops\nfrom ._ir.types import DType"
    yield "from .patterns import Pattern, _Anything, _Each, _Op\n"
    yield '_T = TypeVar("_T")\n_Wanted: TypeAlias = _T | Set[_T] | _Anything\n'
    for kind in KINDS:
        options = dict.fromkeys(["activation", "weights_format"], "_Anything")
        for name, option in kind.declared_options.items():
            options[name] = f"_Wanted[{option_type(option)}]"
        listed = ", ".join(f"{name}: {wanted} = ..." for name, wanted in options.items())
        yield f"def {kind.__name__}(*operands: Pattern | _Each, {listed}) -> _Op:"
        yield f'    """{headline(kind)}"""'


def described(kind: type) -> str:
    """A headline that is no sentence is a formula."""
    first, _, rest = inspect.cleandoc(kind.__doc__ or "").partition("\n\n")
    if not first.endswith(".") or "  " in first:
        first = f"`{first}`"
    text = " ".join(f"{first}<br>{rest}".removesuffix("<br>").split())
    prose_and_code = enumerate(text.replace("|", "\\|").split("`"))
    return "`".join(part if n % 2 else part.replace("*", "\\*") for n, part in prose_and_code)


def operator_row(kind: type[Node]) -> str:
    operands = [
        f"{'*' * each.variadic}{each.name}{'?' * (each.optional and not each.variadic)}"
        for each in sorted(kind.declared_operands.values(), key=lambda operand: operand.index)
    ]
    options = [f"{name}={option.default!r}" for name, option in kind.declared_options.items()]
    call = (
        f"{method_name(kind)}({', '.join([*operands, *['...'] * (kind in OPEN_ENDED), *options])})"
    )
    traits = ", ".join(base.__name__ for base in kind.__mro__ if base in TRAITS)
    only = " (Circle only)" * ((kind.code or 0) < 0)
    return f"| `{kind.__name__}`{only} | {described(kind)} | `{call}` | {traits} |"


def reference() -> Iterator[str]:
    yield f"<!-- {NOTICE} -->\n# Operators\n"
    yield (
        "Each operator is a class in `circle_core.ops`, a pattern of the same name in\n"
        "`circle_core.patterns`, and a method of the builder. The tables show the method, with the\n"
        "operands in order and the options' defaults. `?` marks an operand that may be `None`. A node\n"
        "has each of them as an attribute, as in `node.filter` and `node.stride_h`."
    )
    for module, kinds in groupby(OPERATORS, inspect.getmodule):
        title, _, rest = " ".join((inspect.getdoc(module) or "").split()).partition(". ")
        yield f"\n## {title.removesuffix('.')}\n" + f"\n{rest}\n" * bool(rest)
        yield "| operator | what it computes | builder | traits |\n|---|---|---|---|"
        yield from map(operator_row, kinds)
    yield "\n## Traits\n\n`isinstance`, a pattern, a table or a visitor may name a trait.\n"
    yield "| trait | meaning |\n|---|---|"
    yield from (f"| `{kind.__name__}` | {described(kind)} |" for kind in TRAITS)
    yield "\n## Enumerations\n\n| enumeration | meaning | members |\n|---|---|---|"
    for kind in vars(ops).values():
        if isinstance(kind, enum.EnumType) and kind.__module__.startswith(ops.__name__):
            yield f"| `{kind.__name__}` | {described(kind)} | {', '.join(kind.__members__)} |"


def files() -> dict[Path, str]:
    made = {
        "circle_core/_edit/operator_methods.pyi": builder_stub(),
        "circle_core/_operator_patterns.pyi": patterns_stub(),
        "docs/operators.md": reference(),
    }
    return {ROOT / name: "\n".join([*lines, ""]) for name, lines in made.items()}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")
