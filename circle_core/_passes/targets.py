"""Targets: what a runtime can run, and why not."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from .._ir.node import Node
from .._ir.types import DType
from .kernel import Kernel, Precision, Tie, data_operand

if TYPE_CHECKING:
    from .._files.runtime import Runtime
    from .base import Pass


def _cost_by_width(node: Node) -> float:
    """Where nothing is known of a runtime's speed, time is taken to go with the activations' bits."""
    data = data_operand(node)
    return data.dtype.bits / DType.FLOAT32.bits if data and data.is_quantized else 1


@dataclass(frozen=True)
class Target:
    """A runtime. No pass introduces a node that it cannot run.

    Attributes:
        lacks: Operators and traits that it has no kernel for.
        lacks_types: Element types that it doesn't take.
        accepts: A last word on single nodes.
        plugins: Plugins that join every run for this target.
        rescales: Whether its kernels that only move data convert between quantizations too.
        kernels: By operator or trait; the most specific entry counts, and None means no kernel.
        static_shapes: Whether it must know every shape before it runs.
        finishing: Passes that run last in any run that has changed the model.
        pins: Whether a node works around one of its faults, and so must stay though it seems idle.
        portable_to: A model that one of these runs must still run there after the default passes.
            Quantization may leave them behind, but never makes what they would miscompute.
        delegate: The part of it that is fast. No pass makes a node fall off that.
        cost: Roughly how long a node takes, where its fastest kernel for float32 takes 1.
        family: That of the quantization schemes which are made for it; by default its name.
        refuses: By name, the schemes that it cannot run, each with the reason and what would work.
        cautions: By name, the schemes that deserve a warning.
        quantizes_inputs: Whether a layer with integer weights rounds its float input to 8 bits.
        prefers_integers: Whether float operators cost so much that accuracy alone justifies none.
            Float operators then get the forms that its delegate takes in integers.
        runtime: What runs its files, for `--check`.
    """

    name: str
    description: str = ""
    _: KW_ONLY
    lacks: Sequence[type[Node]] = ()
    lacks_types: Sequence[DType] = ()
    accepts: Callable[[Node], bool] | None = None
    plugins: Sequence[str] = ()
    rescales: bool = False
    kernels: Mapping[type[Node], Kernel | None] = field(
        default_factory=lambda: {Node: Kernel()}, hash=False, repr=False
    )
    static_shapes: bool = False
    finishing: Sequence[type[Pass]] = ()
    pins: Callable[[Node], bool] | None = None
    portable_to: Sequence[Target] = ()
    delegate: Target | None = None
    cost: Callable[[Node], float] = _cost_by_width
    family: str = ""
    refuses: Mapping[str, str] = field(default_factory=dict, hash=False)
    cautions: Mapping[str, str] = field(default_factory=dict, hash=False)
    quantizes_inputs: bool = False
    prefers_integers: bool = False
    runtime: type[Runtime] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "family", self.family or self.name)

    def derive(self, name: str, description: str = "", **changes: Any) -> Target:
        """A target like this one.

        `lacks`, `lacks_types`, `accepts`, `plugins` and `finishing` add to what it inherits. An
        entry of `kernels` replaces those that it covers, so one for `Node` starts afresh.
        `portable_to` and `delegate` are not inherited.
        """
        changes = {"portable_to": (), "delegate": None} | changes
        for key in changes.keys() & {"lacks", "lacks_types", "plugins", "finishing"}:
            changes[key] = (*getattr(self, key), *changes[key])
        own = changes.get("kernels", {})
        inherited = (
            entry for entry in self.kernels.items() if not issubclass(entry[0], tuple(own))
        )
        changes["kernels"] = {**dict(inherited), **own}
        if (first := self.accepts) and (second := changes.get("accepts")):
            changes["accepts"] = lambda node: first(node) and second(node)
        return dataclasses.replace(self, name=name, description=description, **changes)

    def kernel_of(self, node: Node) -> Kernel | None:
        """Its entry for the node's operator, whatever the node's types and options."""
        operator = type(node)
        if operator not in self._kernels_found:
            entries = (self.kernels[kind] for kind in operator.__mro__ if kind in self.kernels)
            is_lacking = issubclass(operator, tuple(self.lacks))
            self._kernels_found[operator] = None if is_lacking else next(entries, None)
        return self._kernels_found[operator]

    @cached_property
    def _kernels_found(self) -> dict[type[Node], Kernel | None]:
        return {}

    def obstacle(self, node: Node) -> str | None:
        """Why it cannot run the node; None if it can."""
        kernel = self.kernel_of(node)
        if kernel is None:
            return "no kernel"
        for value in node.values if self.lacks_types or self.static_shapes else ():
            if value.dtype in self.lacks_types:
                return f"no {value.dtype} tensors"
            if self.static_shapes and None in value.shape:
                return "a shape that is not static"
        if reason := kernel.obstacle(node):
            return reason
        return (
            None if self.accepts is None or self.accepts(node) else "a form that it doesn't accept"
        )

    def supports(self, node: Node) -> bool:
        """Whether it runs the node, and rightly."""
        return self.obstacle(node) is None

    @cached_property
    def _fast_forms(self) -> Target | None:
        """The delegate, as passes ask it. For an integer device, float nodes are yet to be quantized."""
        if not (self.delegate and self.prefers_integers):
            return self.delegate
        kernels = {
            operator: kernel and dataclasses.replace(kernel, precisions=~Precision(0))
            for operator, kernel in self.delegate.kernels.items()
        }
        return dataclasses.replace(self.delegate, kernels=kernels)

    def drawback(self, node: Node) -> str | None:
        """Why a node that it can run is better avoided: it is slow, or wrong elsewhere."""
        if self.delegate and (reason := self.delegate.obstacle(node)):
            return f"{self.delegate.name} leaves it to a slow kernel: {reason}"
        for other in self.portable_to:
            if (kernel := other.kernel_of(node)) and (reason := kernel.fault(node)):
                return f"{other.name} would miscompute it: {reason}"
        return None

    def tie_of(self, node: Node) -> Tie:
        """The parameters that the node's kernels need equal, here and in `portable_to`."""
        tie = Tie.NONE
        for target in (self, *self.portable_to):
            if kernel := target.kernel_of(node):
                tie |= kernel.tie
        return tie
