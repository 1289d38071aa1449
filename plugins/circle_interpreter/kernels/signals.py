"""Fourier transforms and random numbers."""

from __future__ import annotations

import numpy as np

from circle_core import Array, OpTable, ops

from ..hookspecs import Kernel
from .moving import affordable, ints

kernels: OpTable[Kernel] = OpTable()


@kernels.register(ops.Rfft2d)
def rfft2d(node: ops.Rfft2d, x: Array, lengths: Array) -> Array:
    affordable([*x.shape[:-2], *ints(lengths)], x)
    return np.fft.rfft2(x, ints(lengths))


def _generator(node: ops.Random) -> np.random.Generator:
    """Not the runtime's numbers, but of its distribution, and the same ones in every run."""
    return np.random.default_rng([abs(node.seed), abs(node.seed2)])


@kernels.register(ops.RandomUniform)
def uniform(node: ops.RandomUniform, shape: Array) -> Array:
    return _generator(node).random(affordable(ints(shape), shape), np.float32)


@kernels.register(ops.RandomStandardNormal)
def normal(node: ops.RandomStandardNormal, shape: Array) -> Array:
    return _generator(node).standard_normal(affordable(ints(shape), shape), np.float32)


@kernels.register(ops.Multinomial)
def multinomial(node: ops.Multinomial, logits: Array, count: Array) -> Array:
    """The greatest logit under Gumbel noise is a draw from their softmax."""
    batch, classes = logits.shape
    noise = _generator(node).gumbel(size=affordable([batch, count.item(), classes], logits))
    return np.asarray((logits[:, None] + noise).argmax(-1))
