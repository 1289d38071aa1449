"""Upsampling by whole factors, which Keras spells as Tiles between views."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from circle_core import Builder, DType, Node, Pass, Rewrite, Value, ops, require
from circle_core.patterns import Pattern, ResizeNearestNeighbor, View, constant, op, var

Repeats = dict[int, int]
"""By the length of a block of the source's elements, how often each such block occurs in a row."""

x = var("x")


def tiled(source: Pattern) -> Pattern:
    return op(ops.Tile, ops.BroadcastTo)(View(source).shared() | source, constant())


class FuseUpsampling(Rewrite):
    """reshape(tile(reshape(x)))  =  resize_nearest_neighbor(x), if it repeats rows and columns"""

    name = "fuse_upsampling"
    quantized = True
    pattern = View(tiled(tiled(x)) | tiled(x)) | ResizeNearestNeighbor(
        ResizeNearestNeighbor(x, constant()), constant()
    )

    def replace(self, build: Builder, root: ops.MovesData, x: Value) -> Value:
        require(x.dtype is DType.FLOAT32 or x.is_quantized, "it holds no real numbers")
        require(root.result.rank == 4 and all(root.result.shape[1:]), "it gives no image")
        chain = list(_chain(root, x))[::-1]
        require(all(node.result.grid == x.grid for node in chain), "it requantizes")
        batch, (height, width, channels) = root.result.shape[0], _sizes(root.result.shape[1:])

        repeats = _composed(step for node in chain for step in _repeats_of(node))
        across = repeats.pop(channels, 1)
        down = repeats.pop(channels * width // across, 1)
        require(not (repeats or width % across or height % down), "it repeats other elements")
        # Attention repeats its heads so, and a BatchMatMul can do that at no cost.
        is_broadcast = any(isinstance(node, ops.BroadcastTo) for node in chain)
        require(not is_broadcast or min(down, across) > 1, "it broadcasts along one axis")

        source = batch, height // down, width // across, channels
        if x.shape != source:
            x = build.reshape(x, [-1, *source[1:]])
        is_centred = not (_has_exact_inverse(down) and _has_exact_inverse(across))
        return build.resize_nearest_neighbor(x, [height, width], half_pixel_centers=is_centred)


def _chain(node: Node | None, source: Value) -> Iterator[ops.MovesData]:
    while isinstance(node, ops.MovesData):
        yield node
        node = None if node.input is source else node.input.producer


def _sizes(shape: Iterable[int | None]) -> list[int]:
    sizes = [dim or 0 for dim in shape]
    require(all(sizes), "a size is unknown")
    return sizes


def _has_exact_inverse(factor: int) -> bool:
    """Runtimes multiply by 1 / factor, and without half-pixel centres may fall one pixel short."""
    return factor & (factor - 1) == 0


def _repeats_of(node: ops.MovesData) -> Iterator[tuple[int, int]]:
    """Each block length and factor by which it repeats its input, from the last axis on."""
    if isinstance(node, ops.View):
        return
    new = node.result.shape
    old = (1,) * (len(new) - node.input.rank) + node.input.shape
    is_resize = isinstance(node, ops.ResizeNearestNeighbor)
    keeps_batch = not isinstance(node, ops.Tile) or node.multiples.ints[:1] == (1,)
    require(keeps_batch and old[:1] == new[:1], "it repeats the batch")
    for axis in reversed(range(1, len(new))):
        before, after, *inner = _sizes([old[axis], *new[axis:]])
        factor, rest = divmod(after, before)
        require(not rest, "it resizes by a fraction")
        if isinstance(node, ops.ResizeNearestNeighbor):
            is_exact = node.half_pixel_centers or _has_exact_inverse(factor)
            require(is_exact and not node.align_corners, "it samples unevenly")
        if factor > 1:
            yield math.prod(inner) * (1 if is_resize else before), factor


def _composed(steps: Iterable[tuple[int, int]]) -> Repeats:
    repeats: Repeats = {}
    for block, factor in steps:
        for inner, times in sorted(repeats.items()):
            if inner < block:
                require(block % (inner * times) == 0, "the repeats cut across each other")
                block //= times
        repeats[block] = repeats.get(block, 1) * factor
    return repeats


PASSES: list[type[Pass]] = [FuseUpsampling]
