"""Pairs of layers between which a scale can move: `back(front(x)) = (back * s)(front(x) / s)`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from circle_calibrate.api import Sample
from circle_core import (
    Array,
    Context,
    Declined,
    DType,
    Module,
    Node,
    NotStatic,
    Value,
    ops,
    require,
)
from circle_interpreter.api import Interpreter

Back = ops.Conv2D | ops.DepthwiseConv2D | ops.FullyConnected | ops.TransposeConv
Front = Back | ops.InstanceNorm

_MAX_BETWEEN = 2
_LEAST_SCALE = 1e-5


class Pair(NamedTuple):
    front: Front
    back: Back

    @property
    def channels(self) -> int:
        return self.front.result.shape[-1] or 0


def find_pairs(module: Module) -> Iterator[Pair]:
    for node in (node for graph in module.graphs for node in graph):
        try:
            yield pair_from(node)
        except (Declined, NotStatic):
            continue


def pair_from(front: Node) -> Pair:
    """The pair that a node begins. Raises `Declined` or `NotStatic` with the reason if none."""
    if not isinstance(front, Front):
        raise Declined(f"{front} is no layer")
    channels = front.result.shape[-1] if front.result.shape else None
    require(channels, f"{front} has an unknown number of channels")
    require(
        not isinstance(front, ops.InstanceNorm) or front.input.rank == 4, "channels aren't last"
    )
    for name, axis in _output_axes(front).items():
        weights = _float_constant(getattr(front, name))
        require(weights.shape and weights.shape[axis] == channels, f"{name} is not per channel")

    node: Node = front
    for _ in range(_MAX_BETWEEN + 1):
        require(_commutes_with_scale(node), f"{node} does not commute with a scale")
        user = node.result.sole_user
        if user is None or node.result.is_output:
            raise Declined(f"the result of {node} is needed elsewhere")
        is_data = getattr(user, "input", None) is node.result
        require(is_data and user.operands.count(node.result) == 1, f"it isn't the data of {user}")
        if isinstance(user, Back):
            _float_constant(user.filter)
            is_flattened = (
                isinstance(user, ops.FullyConnected) and user.filter.shape[-1] != channels
            )
            require(_is_plain(user) and not is_flattened, f"{user} does not read it by channel")
            return Pair(front, user)
        require(
            isinstance(user, ops.Pad | ops.MaxPool2D | ops.Relu | ops.LeakyRelu),
            f"{user} lies between",
        )
        node = user
    raise Declined(f"no layer follows {front} within {_MAX_BETWEEN + 1} operators")


def _is_plain(node: Node) -> bool:
    return not node.is_opaque and node.options.get("weights_format") in (
        None,
        ops.WeightsFormat.DEFAULT,
    )


def _commutes_with_scale(node: Node) -> bool:
    if isinstance(node, ops.Pad) and node.paddings.data[-1].any():
        return False
    homogeneous = None, ops.Activation.NONE, ops.Activation.RELU
    is_float = node.result.dtype is DType.FLOAT32
    return is_float and _is_plain(node) and node.options.get("activation") in homogeneous


def _float_constant(value: Value) -> Value:
    require(
        value.is_constant and value.dtype is DType.FLOAT32, f"{value.name!r} is no float constant"
    )
    return value


def _output_axes(front: Front) -> dict[str, int]:
    """By name, the operands that scale the result, with their axis of output channels."""
    if isinstance(front, ops.InstanceNorm):
        return {"gamma": -1, "beta": -1}
    axes = {"filter": -1 if isinstance(front, ops.DepthwiseConv2D) else 0}
    return axes | {"bias": -1} if front.bias else axes


def _input_channels(pair: Pair) -> Array:
    """The channel that each of the back's weights reads. It broadcasts against the filter."""
    shape, channels = pair.back.filter.static_shape, np.arange(pair.channels)
    if isinstance(pair.back, ops.DepthwiseConv2D):
        return channels.repeat(shape[-1] // pair.channels)
    groups = channels.reshape(-1, *[1] * (len(shape) - 2), shape[-1])
    return groups.repeat(shape[0] // len(groups), axis=0)


def measure_peaks(
    context: Context, module: Module, pairs: Iterable[Pair], samples: Iterable[Sample]
) -> dict[Pair, Array]:
    """The greatest magnitude of each of a front's channels. A pair that never runs has none."""
    by_result, peaks = {pair.front.result: pair for pair in pairs}, dict[Pair, Array]()

    def observe(value: Value, array: Array) -> None:
        if pair := by_result.get(value):
            rows = np.abs(array).reshape(-1, pair.channels)
            peak = rows.max(axis=0, where=np.isfinite(rows), initial=0)
            peaks[pair] = np.maximum(peaks.get(pair, 0), peak)

    interpreter = Interpreter(context)
    for sample in context.progress(samples, "measuring channels") if by_result else ():
        interpreter.run(module.main, sample, observe)
    return peaks


def weight_peaks(pair: Pair) -> Array:
    """The greatest magnitude of the back's weights that read each channel."""
    weights, peaks = np.abs(pair.back.filter.data), np.zeros(pair.channels, np.float32)
    np.maximum.at(peaks, np.broadcast_to(_input_channels(pair), weights.shape), weights)
    return peaks


def balancing_scale(pair: Pair, peaks: Array) -> Array:
    """ONE's scale, after which a channel's activations and weights have the same magnitude."""
    weights = np.maximum(weight_peaks(pair), np.finfo(np.float32).tiny)
    return np.asarray(np.maximum(np.sqrt(peaks) / np.sqrt(weights), _LEAST_SCALE), np.float32)


def move_scales(scales: Mapping[Pair, Array]) -> None:
    """Divides the channels between each pair by their scales, and keeps the model's results."""
    for pair, scale in scales.items():
        for name, axis in _output_axes(pair.front).items():
            weights = getattr(pair.front, name)
            along_axis = scale.reshape(-1, *[1] * (weights.rank - 1)) if axis == 0 else scale
            setattr(pair.front, name, weights.derive(partial(np.multiply, 1 / along_axis)))
        factors = scale[_input_channels(pair)]
        pair.back.filter = pair.back.filter.derive(partial(np.multiply, factors))
