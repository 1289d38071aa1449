"""The messages of a GraphDef, as far as we read them. A private pool keeps them from TensorFlow's."""

from __future__ import annotations

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

TYPE_NAMES = (
    "invalid", "float", "double", "int32", "uint8", "int16", "int8", "string", "complex64", "int64",
    "bool", "qint8", "quint8", "qint32", "bfloat16", "qint16", "quint16", "uint16", "complex128",
    "half", "resource", "variant", "uint32", "uint64",
)  # fmt: skip
"""The members of `DataType`, by number."""
REFERENCE = 100
"""Added to a type's number, this gives that of a reference to a variable of the type."""

_Fields = dict[int, tuple[str, str | list[str]]]
"""By number, the name and the type of each field. The type of a repeated one stands in a list."""

_CONTENTS = {
    2: ("s", "bytes"), 3: ("i", "int64"), 4: ("f", "float"), 5: ("b", "bool"),
    6: ("type", "DataType"), 7: ("shape", "TensorShapeProto"), 8: ("tensor", "TensorProto"),
}  # fmt: skip
_MESSAGES: dict[str, _Fields] = {
    "GraphDef": {1: ("node", ["NodeDef"]), 4: ("versions", "VersionDef")},
    "VersionDef": {1: ("producer", "int32")},
    "NodeDef": {
        1: ("name", "string"),
        2: ("op", "string"),
        3: ("input", ["string"]),
        5: ("attr", ["AttrEntry"]),
    },
    "AttrEntry": {1: ("key", "string"), 2: ("value", "AttrValue")},
    "AttrValue": {1: ("list", "ListValue"), **_CONTENTS},
    "ListValue": {number: (name, [kind]) for number, (name, kind) in _CONTENTS.items()},
    "TensorShapeProto": {2: ("dim", ["Dim"]), 3: ("unknown_rank", "bool")},
    "Dim": {1: ("size", "int64")},
    "TensorProto": {
        1: ("dtype", "DataType"),
        2: ("tensor_shape", "TensorShapeProto"),
        4: ("tensor_content", "bytes"),
        5: ("float_val", ["float"]),
        6: ("double_val", ["double"]),
        7: ("int_val", ["int32"]),
        10: ("int64_val", ["int64"]),
        11: ("bool_val", ["bool"]),
        13: ("half_val", ["int32"]),
        16: ("uint32_val", ["uint32"]),
        17: ("uint64_val", ["uint64"]),
    },
}


def _field(number: int, name: str, declared: str | list[str]) -> dict[str, Any]:
    label, kind = ("REPEATED", *declared) if isinstance(declared, list) else ("OPTIONAL", declared)
    typing = {"type": f"TYPE_{kind.upper()}"} if kind.islower() else {"type_name": f".{kind}"}
    return {"number": number, "name": name, "label": f"LABEL_{label}", **typing}


def _message(name: str, declared: _Fields) -> dict[str, Any]:
    fields = [_field(number, *field) for number, field in declared.items()]
    if name != "AttrValue":
        return {"name": name, "field": fields}
    choices = [field | {"oneof_index": 0} for field in fields]
    return {"name": name, "field": choices, "oneof_decl": [{"name": "value"}]}


def _graph_def() -> Any:
    members = [
        {"name": f"DT_{name.upper()}{suffix}", "number": number}
        for first, suffix in ((0, ""), (REFERENCE, "_REF"))
        for number, name in enumerate(TYPE_NAMES, first)
    ]
    file = descriptor_pb2.FileDescriptorProto(
        name="graph.proto",
        syntax="proto3",
        enum_type=[{"name": "DataType", "value": members}],
        message_type=[_message(*each) for each in _MESSAGES.items()],
    )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("GraphDef"))


GraphDef = _graph_def()
