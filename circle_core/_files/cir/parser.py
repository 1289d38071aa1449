"""Builds a module from `.cir`."""

from __future__ import annotations

from typing import Any

from ... import ops
from ..._edit.consistency import check_module, check_operands
from ..._ir.graph import Graph
from ..._ir.module import Module, Signature
from ..._ir.node import BUILTINS, Node
from ..._ir.storage import InMemory
from ..._ir.value import Value
from ..opaque import OpaqueTable
from ..options import Unparsed
from ..origin import Origin
from ..schema import CIRCLE, TFLITE, Dialect
from ..tensors import attach_data
from ..versions import required_version, versioned_facts
from .fingerprint import fingerprint
from .literals import VERSION, LiteralParser, example_of
from .scanner import Token
from .values import TYPES, ValueParser

_OPERATORS = {kind.__name__: kind for kind in (*BUILTINS.values(), ops.Unknown)}
_SCHEMAS = {dialect.title: dialect for dialect in (CIRCLE, TFLITE)}
_EXTERNAL_BUFFER = {"id": 0, "group": 0, "offset": 0, "length": 0, "packing": ""}
_UNPARSED = {"tag": 0, "vtable": [0], "body": b"", "misalignment": 0}


def parse_module(text: str) -> Module:
    return _ModuleParser(LiteralParser(text)).module


class _ModuleParser:
    def __init__(self, text: LiteralParser) -> None:
        self._text, self.module = text, Module()
        self._graphs: list[_GraphParser] = []
        self._blocks: dict[str, InMemory] = {}
        self._signatures: list[tuple[Token, Signature]] = []
        self._dialect, stated_fingerprint = self._heading()
        statements = {
            "metadata": self._metadata,
            "signature": self._signature,
            "graph": self._graph,
            "data": self._data,
        }
        while text.next.kind != "end" or not self._graphs:
            if text.next.text not in statements:
                raise text.unexpected("`graph`, `signature`, `metadata` or `data`")
            statements[text.take("word", "").text]()
        self._link()
        for node in (node for graph in self.module.graphs for node in graph):
            if node.version is None:  # or the writer would take it for a new operator
                node.version = required_version(node)
        numbering = [graph.numbering for graph in self._graphs]
        self.module._origin = Origin(self.module, self._dialect, numbering, [None])
        is_as_written = stated_fingerprint in (None, fingerprint(self.module))
        for graph in self.module.graphs if is_as_written else ():
            graph._edited = 0

    def _heading(self) -> tuple[Dialect, str | None]:
        text, module = self._text, self.module
        like = {
            "cir": self._version,
            "schema": lambda: text.choice("schema", _SCHEMAS),
            "description": "",
            "archive": b"",
            "fingerprint": "",
            "omits_has_rank": False,
            "metadata_buffer": [b""],
            "external_buffer_groups": [{"name": ""}],
            "external_buffers": [_EXTERNAL_BUFFER],
        }
        facts = text.attributes(like) if text.accept("model") else {}
        facts.pop("cir", None)
        module.description = facts.pop("description", "")
        module.archive = facts.pop("archive", None)
        facts["has_rank"] = not facts.pop("omits_has_rank", False)
        module._extras = facts
        return facts.pop("schema", CIRCLE), facts.pop("fingerprint", None)

    def _version(self) -> int:
        token = self._text.next
        if self._text.integer() != VERSION:
            raise self._text.fault(token, f"this release reads version {VERSION} of the text form")
        return VERSION

    def _metadata(self) -> None:
        name = self._text.name()
        self._text.expect("=")
        self.module.metadata.append((name, self._text.binary()))

    def _signature(self) -> None:
        token, key = self._text.next, self._text.name()
        given = self._text.literal({"graph": 0, "inputs": {str: 0}, "outputs": {str: 0}})
        sides = given.get("inputs", {}), given.get("outputs", {})
        self._signatures.append((token, Signature(key, given.get("graph", 0), *sides)))

    def _graph(self) -> None:
        self._graphs.append(_GraphParser(self._text, self._dialect))
        self.module.add(self._graphs[-1].graph)

    def _data(self) -> None:
        token = self._text.take("block", "a label such as @0")
        if token.text in self._blocks:
            raise self._text.fault(token, f"{token} is defined twice")
        self._text.expect("=")
        self._blocks[token.text] = InMemory(self._text.binary())

    def _link(self) -> None:
        """Checks and joins what refers to other parts of the text."""
        text, graphs = self._text, self.module.graphs
        for value, token in (pair for each in self._graphs for pair in each.values.awaiting_data):
            if token.text not in self._blocks:
                raise text.fault(token, f"there is no `data {token.text}`")
            with text.blaming(token):
                is_free = "unused_data" not in (value._extras or ())
                attach_data(value, self._blocks[token.text], is_free=is_free)

        calls = [call for each in self._graphs for call in each.calls]
        for token, callee in calls:
            if not 0 <= callee < len(graphs):
                raise text.fault(token, f"there is no graph {callee}; they count from 0")
        with text.blaming(calls[0][0] if calls else text.next):
            check_module(self.module)

        for token, signature in self._signatures:
            if not 0 <= signature.graph < len(graphs):
                raise text.fault(token, f"there is no graph {signature.graph}; they count from 0")
            graph = graphs[signature.graph]
            for aliases, side in (
                (signature.inputs, graph.inputs),
                (signature.outputs, graph.outputs),
            ):
                for alias, position in aliases.items():
                    if not 0 <= position < len(side):
                        raise text.fault(token, f"{alias!r} is number {position}, of {len(side)}")
            self.module.signatures.append(signature)


class _GraphParser:
    """Reads what follows the word `graph`.

    Attributes:
        numbering: The order of the tensors in a file.
        calls: The graphs that its operators call, by number.
    """

    def __init__(self, text: LiteralParser, dialect: Dialect) -> None:
        self._text, self._dialect = text, dialect
        self.values = values = ValueParser(text, dialect)
        self.calls: list[tuple[Token, int]] = []
        self.graph = graph = Graph("main" if text.next.text == "(" else text.name())
        text.listed("()", lambda: graph.inputs.append(values.definition(may_repeat=graph.inputs)))
        graph._extras = text.attributes({"data_format": 0, "debug_metadata_index": 0})
        while not text.accept("return"):
            self._statement()
        graph.outputs = self._outputs()
        stated = text.literal([values.mention]) if text.accept("numbering") else graph.values()
        values.finish()
        self.numbering = list(dict.fromkeys([*stated, *values.defined]))

    def _statement(self) -> None:
        text, values = self._text, self.values
        if text.accept("const"):
            constant = values.definition()
            text.expect("=")
            values.fill(constant)
        elif text.accept("var"):
            values.definition().is_variable = True
        elif text.accept("extern"):
            values.definition()
        else:
            self.graph.insert(self._node(self._results()))

    def _results(self) -> list[Value]:
        text, results = self._text, []
        while text.next.kind == "label":
            unclaimed = [each for each in self.graph.inputs if not (each.producer or each.users)]
            results.append(self.values.definition(may_repeat=unclaimed))
            if not text.accept(","):
                text.expect("=")
                break
        return results

    def _node(self, results: list[Value]) -> Node:
        text, token = self._text, self._text.next
        operands: list[Value | None] = []
        options: dict[str, Any] = {}
        if token.kind == "string":
            operator, code = ops.Custom, text.string()
            like: dict[Any, Any] = {"custom_options": b"", str: self._custom_option}
        elif token.kind == "word":
            operator = text.choice("operator", _OPERATORS)
            like = {name: example_of(option) for name, option in operator.declared_options.items()}
        else:
            raise text.unexpected("an operator, a declaration or `return`")

        def argument() -> None:
            at = text.next
            if text.accept("none"):
                operands.append(None)
            elif at.kind == "word" and at.text not in TYPES:
                text.assignment(like, options)
            else:
                operands.append(self._operand())
                if operands[-1] in results:
                    raise text.fault(at, f"{at} is not defined above")

        text.listed("()", argument)
        if token.kind == "string":
            options = _custom_options(code, options)
        node: Node = operator(operands, results, **options)
        self._complete(node)
        with text.blaming(token):
            check_operands(node)
        self.calls += [(token, callee) for callee in node.callees()]
        return node

    def _custom_option(self) -> Any:
        text = self._text
        if text.next.text == "[":
            return text.literal([text.number])
        likes = {"string": "", "bytes": b"", "word": False}
        return text.literal(likes.get(text.next.kind, text.number))

    def _complete(self, node: Node) -> None:
        """Adds what only a file cares for."""
        text, token = self._text, self._text.next
        extras = text.attributes(
            {
                "version": 0,
                "intermediates": [self.values.mention],
                "unparsed": _UNPARSED,
                "custom_options": b"",
                "custom_options_format": 0,
                "bytecode": b"",
                "mutating_variable_inputs": [False],
                "debug_metadata_index": 0,
            }
        )
        node.version = extras.pop("version", None)
        node.intermediates = extras.pop("intermediates", ())
        node._versioned_for = versioned_facts(node)
        if (table := extras.get("unparsed")) is not None:
            if table.keys() != _UNPARSED.keys():
                raise text.fault(token, f"`unparsed` needs all of {', '.join(_UNPARSED)}")
            tag = table.pop("tag")
            extras["unparsed"] = Unparsed(tag, OpaqueTable(**table), node.options, self._dialect)
            node.is_opaque = True
        node._extras = extras or None

    def _operand(self) -> Value:
        if self._text.next.text in TYPES:
            return self.values.typed_constant(self._text.choice("element type", TYPES))
        return self.values.use()

    def _outputs(self) -> list[Value]:
        text = self._text
        if text.next.kind == "end" or (text.next.kind == "word" and text.next.text not in TYPES):
            return []
        outputs = [self._operand()]
        while text.accept(","):
            outputs.append(self._operand())
        return outputs


def _custom_options(code: str, given: dict[str, Any]) -> dict[str, Any]:
    """Options other than the raw bytes are stored as the usual FlexBuffer map."""
    from ...ops._flexbuffer import encode_map

    raw = given.pop("custom_options", b"")
    return {"custom_code": code, "custom_options": encode_map(given) if given else raw}
