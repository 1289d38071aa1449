"""All that we know of Arm's Ethos-U55 and U65, and of their compiler Vela."""

from __future__ import annotations

from circle_core import Pass, Phase, Plugin, Target, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(phase=Phase.FINISH, requires=["memory", "micro"], targets=["ethos-u"])


@hookimpl
def circle_targets() -> list[Target]:
    from .targets import ETHOS_U

    return [ETHOS_U]


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .finishing import DropArenaPlan, ListCpuOperators
    from .softmax import BinarySoftmaxToLogistic

    return [BinarySoftmaxToLogistic, DropArenaPlan, ListCpuOperators]
