"""Pairs of layers between which a scale can move: `back(front(x)) = (back * s)(front(x) / s)`."""

from __future__ import annotations

import contextlib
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
    Graph,
    Module,
    Node,
    NotStatic,
    Value,
    ops,
    require,
    require_plain,
)

from .channels import measure_channels

_MAX_BETWEEN = 2
"""Room for an activation and a pad or a pool."""
_LEAST_SCALE = 1e-5


class Pair(NamedTuple):
    front: ops.Weighted
    back: ops.Linear

    @property
    def channels(self) -> int:
        return self.front.result.shape[-1] or 0


def find_pairs(module: Module, among: tuple[type[Node], ...] = (Node,)) -> Iterator[Pair]:
    """Those that consist of such operators only, with what lies between."""
    for node in (node for graph in module.graphs for node in graph):
        with contextlib.suppress(Declined, NotStatic):
            yield pair_from(node, among)


def pair_from(front: Node, among: tuple[type[Node], ...] = (Node,)) -> Pair:
    """The pair that a node begins. Raises `Declined` or `NotStatic` with the reason if none."""
    if not (isinstance(front, ops.Weighted) and isinstance(front, among)):
        raise Declined(f"{front} is no layer")
    channels = front.result.shape[-1] if front.result.shape else None
    require(channels, f"{front} has an unknown number of channels")
    require(front.channel_axis == front.result.rank - 1, "channels aren't last")
    for name, axis in _output_axes(front).items():
        weights = _float_constant(getattr(front, name))
        require(weights.shape and weights.shape[axis] == channels, f"{name} is not per channel")

    node: Node = front
    for _ in range(_MAX_BETWEEN + 1):
        require_plain(node)
        commutes = node.options.get("activation") in (
            None,
            ops.Activation.NONE,
            ops.Activation.RELU,
        )
        require(
            commutes and node.result.dtype is DType.FLOAT32, f"{node} does not commute with a scale"
        )
        user = node.result.sole_user
        if user is None or node.result.is_output:
            raise Declined(f"the result of {node} is needed elsewhere")
        is_data = getattr(user, "input", None) is node.result
        require(is_data and user.operands.count(node.result) == 1, f"it isn't the data of {user}")
        if isinstance(user, ops.Linear):
            require_plain(user)
            is_flattened = (
                _float_constant(user.filter).rank == 2 and user.filter.shape[1] != channels
            )
            require(not is_flattened, f"{user} does not read it by channel")
            return Pair(front, user)
        kept = user.kept_axes() if isinstance(user, ops.CommutesWithScale) else {}
        keeps_channels = kept.get(node.result.rank - 1) == user.result.rank - 1
        require(keeps_channels and isinstance(user, among), f"{user} lies between")
        node = user
    raise Declined(f"no layer follows {front} within {_MAX_BETWEEN + 1} operators")


def _float_constant(value: Value) -> Value:
    require(
        value.is_constant and value.dtype is DType.FLOAT32, f"{value.name!r} is no float constant"
    )
    return value


def _output_axes(front: ops.Weighted) -> dict[str, int]:
    """By name, the operands that scale the result, with their axis of output channels."""
    axes = {front.weights_name: -1 if isinstance(front, ops.Normalization) else front.output_axis}
    has_bias = front.bias_name and getattr(front, front.bias_name)
    return axes | {front.bias_name: -1} if front.bias_name and has_bias else axes


def measure_peaks(
    context: Context, graph: Graph, pairs: Iterable[Pair], samples: Iterable[Sample]
) -> dict[Pair, Array]:
    """The greatest magnitude of each of a front's channels. A pair that never runs has none."""
    by_result = {pair.front.result: pair for pair in pairs}
    measured = measure_channels(context, graph, by_result, samples)
    return {by_result[value]: channels.peak for value, channels in measured.items()}


def weight_peaks(pair: Pair) -> Array:
    """The greatest magnitude of the back's weights that read each channel."""
    weights, peaks = np.abs(pair.back.filter.data), np.zeros(pair.channels, np.float32)
    channels = pair.back.along_inputs(np.arange(pair.channels))
    np.maximum.at(peaks, np.broadcast_to(channels, weights.shape), weights)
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
            along_axis = scale.reshape(-1, *[1] * (weights.rank - 1 - axis % weights.rank))
            setattr(pair.front, name, weights.derive(partial(np.multiply, 1 / along_axis)))
        factors = pair.back.along_inputs(scale)
        pair.back.filter = pair.back.filter.derive(partial(np.multiply, factors))
