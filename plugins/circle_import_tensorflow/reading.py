"""From a file to operations.

A node's first output has the node's name, and the others are `name:1` and so on. `^name` stands for
the fact that the node has run, which is what a control input waits for.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from google.protobuf import text_format
from google.protobuf.message import DecodeError

from circle_core import ModelError
from circle_importing.api import Operation, files

from .attributes import Attributes
from .schema import GraphDef
from .unfrozen import refuse_saved_model

_OP_TAG = b"\x12"
"""Begins the field `op` of every binary node, and is no character of any text."""
_SAVED_MODEL = b"\x08\x01\x12", b"saved_model_schema_version"
_PORT = re.compile(r"(.*):(\d{1,4})", re.ASCII | re.DOTALL)


def read_graph(path: Path) -> Any:
    """Binary or text, whatever the file's name: `tf.io.write_graph` writes text by default."""
    raw = files.message_bytes(path)
    if raw.startswith(_SAVED_MODEL):
        refuse_saved_model()
    try:
        if _OP_TAG in raw:
            graph = GraphDef.FromString(raw)
        else:
            text = raw.decode(json.detect_encoding(raw))
            graph = text_format.Parse(text, GraphDef(), allow_unknown_field=True)
    except text_format.ParseError as error:
        raise ModelError(f"not a GraphDef in text form: {error!s:.200}") from error
    except (DecodeError, UnicodeError, RecursionError) as error:
        raise ModelError(
            "not a TensorFlow GraphDef, or one that is damaged or cut short"
        ) from error
    if not graph.node:
        raise ModelError("not a TensorFlow GraphDef: it has no nodes")
    return graph


def node_and_port(tensor: str) -> tuple[str, int]:
    found = _PORT.fullmatch(tensor)
    return (found[1], int(found[2])) if found else (tensor, 0)


def tensor_name(node: str, port: int) -> str:
    return f"{node}:{port}" if port else node


def canonical(tensor: str) -> str:
    return tensor_name(*node_and_port(tensor))


def as_operations(nodes: Any, named: Iterable[str]) -> list[Operation]:
    """A file doesn't count a node's outputs, so each gets those up to the last that is read or named."""
    last_ports: defaultdict[str, int] = defaultdict(int)
    for tensor in (*named, *(tensor for node in nodes for tensor in node.input)):
        name, port = node_and_port(tensor)
        last_ports[name] = max(last_ports[name], port)
    return [_operation(node, last_ports[node.name]) for node in nodes]


def _operation(node: Any, last_port: int) -> Operation:
    if not node.name or "" in node.input:
        raise ModelError(f"a node of the operator {node.op!r}, or one of its inputs, has no name")
    # Without its back edge, a loop is refused by its operators' names and not as a cycle.
    read = [] if node.op == "NextIteration" else node.input
    return Operation(
        node.op,
        node.name,
        inputs=[canonical(tensor) for tensor in read if not tensor.startswith("^")],
        outputs=[*(tensor_name(node.name, port) for port in range(last_port + 1)), f"^{node.name}"],
        attributes=Attributes(node),
        dependencies=[tensor for tensor in read if tensor.startswith("^")],
    )
