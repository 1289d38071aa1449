"""What a converter is, and what it builds with."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from circle_core import Builder, Value

from .source import Operation

Converter = Callable[..., Value | Sequence[Value | None]]
"""`converter(build, *inputs, **attributes)` gives the outputs of one operation.

Its parameters declare what it takes: an operation with any other attribute is refused. It calls
`require` for whatever else it cannot translate exactly.
"""


class OperationBuilder(Builder):
    """What a converter builds with. A result of constants is a constant straight away.

    Attributes:
        operation: The one that is being translated.
    """

    operation: Operation

    def wants(self, output: int) -> bool:
        """Whether anything reads the operation's output of that number."""
        return any(self.operation.outputs[output : output + 1])
