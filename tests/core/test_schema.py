"""Our declarations against the generated classes of both schemas."""

import inspect
import re

import pytest
from ai_edge_litert import schema_py_generated as tflite
from circle_schema.v0_10 import circle

from circle_core import Node, load, ops, to_bytes
from raw_models import adder, make, pack, plain


def members(enum):
    """Since Python 3.13 a class also has an integer `__firstlineno__`."""
    return {name: code for name, code in vars(enum).items() if not name.startswith("_")}


CODES = {
    name: code
    for name, code in members(circle.BuiltinOperator.BuiltinOperator).items()
    if name.isupper()
}
del CODES["PLACEHOLDER_FOR_GREATER_OP_CODES"]
OPERATORS = {
    kind.code: kind
    for kind in vars(ops).values()
    if isinstance(kind, type)
    and issubclass(kind, Node)
    and "code" in vars(kind)
    and kind is not ops.DeclaredCustom
}
WITH_TABLE = [kind for kind in OPERATORS.values() if kind._table]


def test_every_builtin_is_declared_under_its_code():
    declared = {kind.__name__.lower(): code for code, kind in OPERATORS.items() if code is not None}
    assert declared == {name.replace("_", "").lower(): code for name, code in CODES.items()}


def filled_table(name):
    """A generated options table in which no field holds its default."""
    module = getattr(circle, name)
    table, source = getattr(module, f"{name}T")(), inspect.getsource(module)
    for number, (field, default) in enumerate(vars(table).copy().items()):
        kind = re.search(rf"self\.{field} = .*# type: (.*)", source)[1]
        if "subgraph" in field.lower() or field == "calledComputations":
            held = [1] if "List" in kind else 1
        elif "List" in kind:
            held = [True, False] if "bool" in kind else [number + 1, 7]
        elif "str" in kind:
            held = f"text {number}"
        elif kind == "bool":
            held = not default
        elif kind == "float":
            held = number + 0.5
        else:
            is_enum = re.search(r"(?i)padding|activation|type|format|mode", field)
            held = 1 if is_enum else number + 2
        setattr(table, field, held)
    return table


@pytest.mark.parametrize("kind", WITH_TABLE, ids=lambda kind: kind.__name__)
def test_every_option_is_understood_and_written_back(kind):
    second, tag = divmod(kind._table, 256)
    union = (
        circle.BuiltinOptions2.BuiltinOptions2 if second else circle.BuiltinOptions.BuiltinOptions
    )
    table = filled_table(next(name for name, code in members(union).items() if code == tag))
    field = "builtinOptions2" if second else "builtinOptions"
    model = adder()
    model.operatorCodes = [make("OperatorCode", builtinCode=kind.code)]
    model.subgraphs[0].operators = [
        make("Operator", inputs=[0] * 24, outputs=[2], **{field: table, f"{field}Type": tag})
    ]
    model.subgraphs.append(make("SubGraph"))
    raw = pack(model, b"CIR0")

    module = load(raw)
    (node,) = module.main
    assert type(node) is kind
    assert not node.is_opaque
    ours = [held for name, held in node.options.items() if name != "quant_spec"]
    for found, wanted in zip(ours, vars(table).values(), strict=True):
        found = list(found) if isinstance(found, tuple | bytes) else getattr(found, "value", found)
        assert found == wanted

    def options(file):
        return plain(
            getattr(circle.Model.ModelT.InitFromPackedBuf(file, 0).subgraphs[0].operators[0], field)
        )

    assert options(to_bytes(module)) == options(raw)


@pytest.mark.parametrize(
    "kind", [kind for kind in WITH_TABLE if kind._table < 256], ids=lambda kind: kind.__name__
)
def test_absent_options_mean_the_schemas_defaults(kind):
    name = next(
        name
        for name, code in members(circle.BuiltinOptions.BuiltinOptions).items()
        if code == kind._table
    )
    model = adder()
    model.operatorCodes = [make("OperatorCode", builtinCode=kind.code)]
    model.subgraphs[0].operators = []
    model.subgraphs.append(adder().subgraphs[0])  # so that a subgraph index of 0 is no recursion
    model.subgraphs[1].operators = [make("Operator", inputs=[0] * 24, outputs=[2])]
    (node,) = load(pack(model, b"CIR0")).graphs[1]
    ours = [
        getattr(held, "value", held) or None
        for key, held in node.options.items()
        if key != "quant_spec"
    ]
    assert ours == [
        held or None for held in vars(getattr(getattr(circle, name), f"{name}T")()).values()
    ]


def test_an_operators_table_bears_its_name():
    tags = {
        code: name for name, code in members(tflite.BuiltinOptions).items() if isinstance(code, int)
    }
    shared = {"Pool2D", "Reducer", "MaximumMinimum", "L2Norm", "SequenceRNN", "Conv3D", "Random"}
    for kind in WITH_TABLE:
        name = tags.get(kind._table, "").removesuffix("Options")
        assert not name or name in shared or name.lower() == kind.__name__.lower()
