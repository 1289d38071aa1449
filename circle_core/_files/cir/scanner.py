"""Cuts a text into tokens, and says where a fault is."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from ..._errors import ModelError

T = TypeVar("T")

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_TOKEN = re.compile(
    rf"""
    (?:\s|//.*)*+
    (?: (?P<label>    %(?:[-\w./]+|{_STRING})(?:\#\d+)? )
      | (?P<bytes>    base64{_STRING} )
      | (?P<string>   {_STRING} )
      | (?P<number>   [-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)? | [-+]?inf\b | nan\b )
      | (?P<word>     [A-Za-z_]\w*(?:[-./]\w+)* )
      | (?P<block>    @\w+ )
      | (?P<checksum> \#\w+ )
      | (?P<end>      \Z )
      | (?P<sign>     . )
    )
    """,
    re.VERBOSE | re.ASCII,
)
_SHOWN = 40
"""Characters of a token in a message, which should fit a line though the token be megabytes."""


class Token(NamedTuple):
    kind: str
    text: str
    position: int

    def __str__(self) -> str:
        if self.kind == "end":
            return "the end of the text"
        return f"`{self.text[:_SHOWN]}{'...' * (len(self.text) > _SHOWN)}`"


class Scanner:
    """Line breaks are spaces like any other, and `//` begins a comment.

    Attributes:
        next: The token that `take` would give.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self.next = self._token_from(0)

    def take(self, kind: str, wanted: str) -> Token:
        """The next token, which must be of that kind."""
        if self.next.kind != kind:
            raise self.unexpected(wanted)
        return self._advance()

    def accept(self, text: str) -> bool:
        """Takes the next token if it is this sign or keyword."""
        return self.next.text == text and bool(self._advance())

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.unexpected(f"`{text}`")

    def listed(self, brackets: str, item: Callable[[], T]) -> list[T]:
        """Items between brackets such as "()", with commas between them and maybe after the last."""
        opening, closing = brackets[0], brackets[1]
        self.expect(opening)
        items: list[T] = []
        while not self.accept(closing):
            items.append(item())
            if not self.accept(",") and self.next.text != closing:
                raise self.unexpected(f"`,` or `{closing}`")
        return items

    def unexpected(self, wanted: str) -> ModelError:
        if self.next.kind == "checksum":
            return self.fault(self.next, "this checksum is all that --print shows; use -o FILE.cir")
        return self.fault(self.next, f"expected {wanted}, not {self.next}")

    def fault(self, token: Token, message: object) -> ModelError:
        line = self._text.count("\n", 0, token.position) + 1
        column = token.position - self._text.rfind("\n", 0, token.position)
        return ModelError(f"line {line}, column {column}: {message}")

    @contextlib.contextmanager
    def blaming(self, token: Token) -> Iterator[None]:
        """Places a fault that code finds which knows nothing of the text."""
        try:
            yield
        except (ModelError, ValueError, ArithmeticError) as error:
            raise self.fault(token, error) from error

    def _advance(self) -> Token:
        token = self.next
        self.next = self._token_from(token.position + len(token.text))
        return token

    def _token_from(self, position: int) -> Token:
        found = _TOKEN.match(self._text, position)
        assert found is not None
        kind = str(found.lastgroup)
        return Token(kind, found[kind], found.start(kind))
