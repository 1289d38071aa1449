"""Numbers, strings, lists and records: how they are written, and how they are read.

Reading is directed by an example of what is wanted: `0` asks for an integer, `[0.0]` for a list of
floats, `{"axis": 0}` for a record that may have that key, and `{str: 0}` for one with any keys.
"""

from __future__ import annotations

import base64
import enum
import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._errors import unknown
from ..._ir.node import Attribute
from .scanner import Scanner, Token

VERSION = 1
"""Of the text form. A text that states none is of the first."""

_TRUTH = {"True": True, "False": False, "true": True, "false": False}


class Verbatim(str):
    """Text that is a literal already, such as a label."""


def literal(held: Any) -> str:
    match held:
        case Verbatim():
            return held
        case str():
            return json.dumps(held)
        case bytes():
            return f'base64"{base64.b64encode(held).decode()}"'
        case float():
            return _shortest(held)
        case Mapping():
            return f"{{{', '.join(assignments(held))}}}"
        case list() | tuple():
            return f"[{','.join(map(literal, held))}]"
    return repr(held)


def assignments(record: Mapping[str, Any]) -> list[str]:
    return [f"{name_literal(key)}={literal(held)}" for key, held in record.items()]


def name_literal(name: str) -> str:
    is_word = re.fullmatch(r"(?!inf\b|nan\b)[A-Za-z_]\w*", name, re.ASCII)
    return name if is_word else json.dumps(name)


def _shortest(number: float) -> str:
    """Most floats are float32, for which fewer digits are enough."""
    with np.errstate(over="ignore"):
        short = str(np.float32(number))
        return repr(float(short)) if float(np.float32(float(short))) == number else repr(number)


def example_of(option: Attribute[Any]) -> Any:
    if isinstance(option.default, tuple):
        return [{"f": 0.0, "?": False}.get(option.wire, 0)]
    return option.default


class LiteralParser(Scanner):
    def literal(self, like: Any) -> Any:
        """A list comes as a tuple. A function as the example reads for itself."""
        match like:
            case bool():
                return self.choice("truth value", _TRUTH)
            case enum.Enum():
                return self.choice(type(like).__name__, type(like).__members__)
            case int():
                return self.integer()
            case float():
                return self.real()
            case str():
                return self.string()
            case bytes():
                return self.binary()
            case [element]:
                return tuple(self.listed("[]", lambda: self.literal(element)))
            case Mapping():
                record: dict[str, Any] = {}
                self.listed("{}", lambda: self.assignment(like, record))
                return record
        return like()

    def attributes(self, like: Mapping[str, Any]) -> dict[str, Any]:
        """A record that may be left out."""
        return dict(self.literal(like)) if self.next.text == "{" else {}

    def assignment(self, like: Mapping[Any, Any], record: dict[str, Any]) -> None:
        self.assign(self.next, self.name(), like, record)

    def assign(self, at: Token, key: str, like: Mapping[Any, Any], record: dict[str, Any]) -> None:
        """Reads what follows a key."""
        if key not in like and str not in like:
            raise self.fault(at, unknown("key", key, like))
        if key in record:
            raise self.fault(at, f"{at} is given twice")
        self.expect("=")
        record[key] = self.literal(like[key] if key in like else like[str])

    def choice(self, kind: str, choices: Mapping[str, Any]) -> Any:
        token = self.take("word", f"a name for the {kind}")
        if token.text not in choices:
            raise self.fault(token, unknown(kind, token.text, choices))
        return choices[token.text]

    def number(self) -> int | float:
        token = self.take("number", "a number")
        if not token.text.lstrip("+-").isdigit():
            return float(token.text)
        if len(token.text) > 21 or not -(2**63) <= int(token.text) < 2**64:
            raise self.fault(token, f"{token} has more than 64 bits")
        return int(token.text)

    def integer(self) -> int:
        token = self.next
        if not isinstance(number := self.number(), int):
            raise self.fault(token, f"expected a whole number, not {token}")
        return number

    def real(self) -> float:
        """Rounded to float32, as a file holds it."""
        token, number = self.next, self.number()
        with self.blaming(token), np.errstate(over="raise"):
            return float(np.float32(number))

    def name(self) -> str:
        return self._advance().text if self.next.kind == "word" else self.string("a name")

    def string(self, wanted: str = "a string in double quotes") -> str:
        token = self.take("string", wanted)
        return self.unquoted(token, token.text)

    def unquoted(self, at: Token, text: str) -> str:
        try:
            decoded: str = json.loads(text)
            decoded.encode(errors="surrogateescape")
        except ValueError:
            raise self.fault(at, f"{at} has an escape or a character that JSON lacks") from None
        return decoded

    def binary(self) -> bytes:
        token = self.take("bytes", 'bytes, as base64"..."')
        with self.blaming(token):
            return base64.b64decode(token.text.removeprefix("base64")[1:-1], validate=True)
