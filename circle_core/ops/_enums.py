"""The enumerations of operators' options."""

import math

from .._ir.types import Choice


class Activation(Choice):
    """What an operator applies to its result."""

    NONE = 0
    RELU = 1
    RELU_N1_TO_1 = 2
    RELU6 = 3
    TANH = 4
    SIGN_BIT = 5


class Padding(Choice):
    """SAME pads so that a result's length is ceil(length / stride). VALID doesn't pad."""

    SAME = 0
    VALID = 1


class WeightsFormat(Choice):
    """The order of a `FullyConnected`'s weights: plain, or shuffled into blocks for one kernel."""

    DEFAULT = 0
    SHUFFLED4x16INT8 = 1
    SHUFFLED16x1FLOAT32 = 127


class MirrorPadMode(Choice):
    """REFLECT leaves the edge out of the mirror image, and SYMMETRIC repeats it."""

    REFLECT = 0
    SYMMETRIC = 1


class RoPEMode(Choice):
    """Which elements `RoPE` pairs."""

    GPT_NEOX = 0
    GPT_J = 1


CLAMPS: dict[Activation, tuple[float, float]] = {
    Activation.RELU: (0, math.inf),
    Activation.RELU6: (0, 6),
    Activation.RELU_N1_TO_1: (-1, 1),
}
"""The activations that every runtime applies alike when they are fused, with their bounds."""
