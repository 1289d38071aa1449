"""How a model is refused: all faults in one message, and what the target lacks only at the end."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from circle_core import ModelError, Module, Pass, Phase, first_few

_NAMED = 8
"""Of the operators that share a fault. A model may repeat a block a hundred times."""


def refusal(heading: str, faults: Iterable[tuple[object, str]]) -> ModelError:
    """The error for pairs of an operator and a reason, with a line for each reason."""
    culprits = defaultdict(list)
    for operator, reason in faults:
        culprits[reason].append(str(operator))
    lines = [f"{first_few(names, _NAMED)}: {reason}" for reason, names in culprits.items()]
    if len(lines) == 1:
        return ModelError(f"{heading} {lines[0]}")
    return ModelError(f"{heading} these operators:", *lines)


class RefuseUnrunnable(Pass):
    """Fails if the target cannot run an imported model, once the other passes have had their turn."""

    name = "refuse_unrunnable"
    phase = Phase.VERIFY

    def run_module(self, module: Module) -> bool:
        target = self.context.target
        open_input = next((x for x in module.main.inputs if not x.is_static), None)
        if target.static_shapes and open_input:
            raise ModelError(
                f"the target {target.name} needs static shapes, and the input {open_input.name!r} "
                f"is {open_input.type}: fix its axes with --input-shapes"
            )
        nodes = (node for graph in module.graphs for node in graph)
        if faults := [(node, reason) for node in nodes if (reason := target.obstacle(node))]:
            raise refusal(f"the target {target.name} cannot run", faults)
        return False
