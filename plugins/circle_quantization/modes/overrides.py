"""Parameters set by hand. Types and data stay, but for the biases that depend on a changed scale."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from circle_core import Module, Pass, QParam, UsageError, Value, unknown

from ..constants import quantized_bias
from ..recipe import Recipe
from ..settings import Settings

_FLOAT32 = np.finfo(np.float32)


class Override(Pass):
    """Applies the entries of the option that has the pass's name, in order."""

    lossy = True

    def change(self, module: Module, entry: Sequence[Any]) -> tuple[Value, QParam | None]:
        raise NotImplementedError

    def run_module(self, module: Module) -> bool:
        entries = getattr(self.context.settings(Settings), self.name.rpartition(":")[2])
        if not entries:
            raise UsageError(f"{self.name} needs its option --{self.name.replace('_', '-')}")
        before: dict[Value, QParam | None] = {}
        for entry in entries:
            value, qparam = self.change(module, entry)
            self.warn_if_beyond_type(value, qparam)
            before.setdefault(value, value.qparam)
            value.qparam = qparam
        changed = [value for value, qparam in before.items() if value.qparam != qparam]
        recipe = Recipe.of(self.context)
        for node in dict.fromkeys(user for value in changed for user in value.users):
            layer, scheme = recipe.layer_of(node), recipe.recognise(node)
            if not (layer and scheme and (bias := layer.bias)) or bias in before:
                continue
            if bias.is_constant and all(
                each.is_quantized for each in (layer.input, layer.filter, bias)
            ):
                node.replace_operand(bias, quantized_bias(layer, scheme.bias))
        return bool(changed)

    def warn_if_beyond_type(self, value: Value, qparam: QParam | None) -> None:
        """ONE takes such parameters, and so it is no error."""
        if qparam and value.dtype.is_integer:
            lowest, highest = value.dtype.limits
            if strays := [zero for zero in qparam.zero_point if not lowest <= zero <= highest]:
                self.context.warn(
                    f"the zero point {strays[0]} of {value.name!r} is no {value.dtype}"
                )


class ForceQuantParam(Override):
    """Gives a tensor one scale and one zero point, in place of its parameters and range."""

    name = "force_quantparam"
    also_known_as = "ForceQuantParamPass"

    def change(self, module: Module, entry: Sequence[Any]) -> tuple[Value, QParam]:
        try:
            name, scale, zero_point = entry
            scale, zero_point = float(scale), float(zero_point)
        except (TypeError, ValueError, OverflowError):
            raise UsageError(
                f"{self.name} needs a name, a scale and a zero point, not {entry}"
            ) from None
        if not float(_FLOAT32.smallest_subnormal) <= scale <= float(_FLOAT32.max):
            raise UsageError(f"the scale of {name!r} must be a positive float32, not {scale}")
        if not (zero_point.is_integer() and abs(zero_point) < 2**63):
            raise UsageError(f"the zero point of {name!r} must be an integer, not {zero_point}")
        return _find(module, str(name)), QParam(scale, int(zero_point))


class CopyQuantParam(Override):
    """Gives a tensor the parameters and the range of another."""

    name = "copy_quantparam"
    also_known_as = "CopyQuantParamPass"

    def change(self, module: Module, entry: Sequence[Any]) -> tuple[Value, QParam | None]:
        if not isinstance(entry, list | tuple) or len(entry) != 2:
            raise UsageError(f"{self.name} needs two names, not {entry}")
        source, destination = (_find(module, str(name)) for name in entry)
        qparam = source.qparam
        channels = len(qparam.scale) if qparam else 0
        if qparam and channels > 1 and destination.shape[qparam.axis :][:1] != (channels,):
            raise UsageError(
                f"the {channels} scales of {source.name!r} don't fit {destination.type}"
            )
        return destination, qparam


def _find(module: Module, name: str) -> Value:
    for graph in module.graphs:
        if value := graph.find(name):
            return value
    raise unknown(
        "tensor", name, (value.name for graph in module.graphs for value in graph.values())
    )
