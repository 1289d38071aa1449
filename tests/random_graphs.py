"""Random graphs, made of what the passes look for, and of what should stop them."""

import contextlib
import math
import os
import random
from functools import cache

import numpy as np

from circle_core import Context, DType, ModelError, NotStatic, QParam, ops
from circle_core.ops import Activation, Padding
from circle_core.testing import f32, trace

MAX_RANK = 4  # beyond it, many of LiteRT's kernels abort
MAX_ELEMENTS = 2000
INGREDIENTS = []


def seeds(count):
    """For a long search, RANDOM_GRAPHS gives another number of them, or a range as in 500:900."""
    return range(*map(int, os.environ.get("RANDOM_GRAPHS", str(count)).split(":")))


def random_graph(seed):
    """Always the same graph for a seed. Sizes vary, so that a fault also shows in a small one."""
    rng = random.Random(seed)
    shape = [rng.choice([1, 2, None]), *rng.choices([1, 2, 3, 4, 4], k=rng.choice([1, 2, 3, 3, 3]))]
    inputs = [f32(*shape)] * rng.choice([1, 1, 2])
    return trace(lambda build, *values: Maker(build, rng, values).grow(2 + seed % 9), *inputs)


class Unfit(Exception):
    """The ingredient cannot be applied to this value."""


def need(condition):
    if not condition:
        raise Unfit


def check_any_batch_fits(graph):
    """Unknown dimensions hide misfits, which inference finds once the batch is a large prime."""
    if not graph.inputs[0].is_static:
        static = graph.copy()
        for value in static.inputs:
            value.shape = (13, *value.shape[1:])
        for node in static:
            inference().update_shapes(node)


@cache
def inference():
    return Context.standalone().inference


class Maker:
    def __init__(self, build, rng, inputs):
        self.build, self.rng = build, rng
        self.values, self.constants = list(inputs), []

    def grow(self, steps):
        """Adds ingredients, mostly in a chain, and returns the outputs."""
        menu = self.rng.choices(INGREDIENTS, k=8)  # a short one makes for repetition
        while steps:
            x = self.values[-1] if self.chance(0.75) else self.pick(*self.values)
            ingredient = self.pick(*(menu if self.chance(0.7) else INGREDIENTS))
            with contextlib.suppress(Unfit, ModelError, NotStatic):
                result = ingredient(self, self.build, x)
                size = math.prod(dim or 1 for dim in result.shape)
                need(1 <= result.rank <= MAX_RANK and size <= MAX_ELEMENTS)
                need(0 not in result.shape and result.shape.count(None) <= 1)
                check_any_batch_fits(self.build.graph)
                self.values.append(result)
                steps -= 1
            self.build.graph.outputs = self.values
            self.build.graph.remove_dead_nodes()
        self.build.graph.outputs = []
        results = [value for value in self.values if value.producer]
        outputs = [value for value in results if not value.users or self.chance(0.08)]
        for number, value in enumerate(outputs):
            value.name = f"output_{number}"
        return outputs

    def chance(self, probability):
        return self.rng.random() < probability

    def pick(self, *choices):
        return self.rng.choice(choices)

    def activation(self):
        clamp = self.pick(Activation.RELU, Activation.RELU6, Activation.RELU_N1_TO_1)
        return clamp if self.chance(0.25) else Activation.NONE

    def axis(self, x):
        """An axis of known length, counted from either end."""
        known = [axis for axis, dim in enumerate(x.shape) if dim]
        need(known)
        return self.pick(*known) - self.pick(0, 0, x.rank)

    def constant(self, *shape):
        """Numbers away from 0, so that they can divide. Often a tensor that is in use already."""
        need(None not in shape)
        used = [value for value in self.constants if value.shape == shape]
        if used and self.chance(0.4):
            return self.pick(*used)
        numbers = np.random.default_rng(self.rng.getrandbits(32))
        signs = numbers.choice([-1, 1], shape) if self.chance(0.7) else 1
        self.constants.append(self.build.constant(numbers.uniform(0.3, 1.2, shape) * signs))
        return self.constants[-1]

    def broadcast_shape(self, x):
        stretched = [self.pick(1, 2) if dim == 1 else self.pick(1, dim or 1) for dim in x.shape]
        channels = x.shape[-1] or 1
        return self.pick(
            [], [1], [channels], [channels], [1] * (x.rank - 1) + [channels],
            stretched, stretched[1:], [1, *stretched],
        )  # fmt: skip

    def partner(self, x):
        """A computed value of the same shape, perhaps `x` itself."""
        return self.pick(x, *[value for value in self.values if value.shape == x.shape] * 2)

    def bias(self, channels):
        computed = [value for value in self.values if value.shape == (channels,)]
        return self.pick(*computed, self.constant(channels))

    def window(self, x):
        """A filter's height and width, and the options that slide it over the image `x`."""
        need(x.rank == 4 and None not in x.shape[1:])
        sizes = [self.rng.randint(1, min(3, length)) for length in x.shape[1:3]]
        return sizes, {
            "padding": self.pick(*Padding),
            "stride_h": self.pick(1, 1, 2),
            "stride_w": self.pick(1, 1, 2),
            "activation": self.activation(),
        }


def ingredient(weight):
    return lambda function: INGREDIENTS.extend([function] * weight) or function


@ingredient(8)
def affine(m, g, x):
    operator = m.pick(ops.Add, ops.Add, ops.Mul, ops.Mul, ops.Sub, ops.Div)
    operands = [x, m.constant(*m.broadcast_shape(x))]
    if operator is not ops.Div and m.chance(0.3):
        operands.reverse()
    return g.node(operator, *operands, activation=m.activation()).result


@ingredient(1)
def neutral(m, g, x):
    operator, number = m.pick((g.add, 0), (g.sub, 0), (g.mul, 1), (g.div, 1))
    return operator(x, np.full(m.broadcast_shape(x), number), activation=m.activation())


@ingredient(4)
def join(m, g, x):
    y = m.partner(x) if m.chance(0.7) else m.pick(*m.values)
    if m.chance(0.2):
        return m.pick(g.maximum, g.minimum, g.squared_difference)(x, y)
    return m.pick(g.add, g.add, g.mul, g.sub)(x, y, activation=m.activation())


@ingredient(3)
def unary(m, g, x):
    return m.pick(
        g.relu, g.relu, g.relu6, g.relu_n1_to_1, g.neg, g.neg, g.abs, g.tanh, g.logistic,
        g.hard_swish, g.gelu, g.square, g.softmax,
    )(x)  # fmt: skip


@ingredient(1)
def bound(m, g, x):
    return m.pick(g.minimum, g.maximum)(x, np.full(m.pick([], [1]), m.pick(0, 0, 6, 6, 1, -1)))


@ingredient(1)
def prelu(m, g, x):
    if m.chance(0.3):
        return g.prelu(x, m.constant(x.shape[-1]))
    alpha = m.constant(*m.broadcast_shape(x))
    return g.add(g.relu(x), g.mul(g.mul(g.sub(x, g.abs(x)), alpha), 0.5))


@ingredient(5)
def convolution(m, g, x):
    sizes, options = m.window(x)
    channels = x.shape[-1]
    if options["padding"] is Padding.SAME and m.chance(0.2):
        options |= {"dilation_h": 2, "stride_h": 1, "stride_w": 1}
    if m.chance(0.4):
        outputs = channels * m.pick(1, 1, 2)
        return g.depthwise_conv2d(x, m.constant(1, *sizes, outputs), m.bias(outputs), **options)
    outputs = m.pick(1, 2, channels, channels)
    return g.conv2d(x, m.constant(outputs, *sizes, channels), m.bias(outputs), **options)


@ingredient(2)
def transpose_conv(m, g, x):
    sizes, options = m.window(x)
    batch, *plane, channels = x.static_shape
    for axis, stride in enumerate([options["stride_h"], options["stride_w"]]):
        overhang = sizes[axis] - stride if options["padding"] is Padding.VALID else 0
        plane[axis] = plane[axis] * stride + overhang
    outputs = m.pick(2, channels)
    operands = m.constant(outputs, *sizes, channels), x, m.pick(None, m.bias(outputs))
    return g.transpose_conv([batch, *plane, outputs], *operands, **options)


@ingredient(2)
def pool(m, g, x):
    (height, width), options = m.window(x)
    operator = m.pick(g.max_pool2d, g.max_pool2d, g.average_pool2d)
    return operator(x, filter_h=height, filter_w=width, **options)


@ingredient(4)
def fully_connected(m, g, x):
    keep = m.chance(0.5)
    inputs = x.shape[-1]
    if not keep and None not in x.shape[1:] and m.chance(0.3):
        inputs = math.prod(x.shape[1:])
    computed = [value for value in m.values if value.shape[1:] == (inputs,) and value.is_static]
    weights = m.pick(*computed[:1], *[m.constant(m.pick(1, 2, 4, inputs), inputs)] * 3)
    bias = m.pick(None, m.bias(weights.shape[0]))
    return g.fully_connected(x, weights, bias, keep_num_dims=keep, activation=m.activation())


@ingredient(2)
def batch_matmul(m, g, x):
    need(x.rank >= 2 and None not in x.shape[-2:])
    adj_x = m.chance(0.3)
    if m.chance(0.5):
        return g.batch_matmul(x, m.partner(x), adj_x=adj_x, adj_y=not adj_x)
    return g.batch_matmul(x, m.constant(x.shape[-1 - adj_x], m.pick(1, 3)), adj_x=adj_x)


@ingredient(6)
def transpose(m, g, x):
    usual = [[0, 3, 1, 2], [0, 2, 3, 1]] if x.rank == 4 else []
    return g.transpose(x, m.pick(*usual, m.rng.sample(range(x.rank), x.rank)))


@ingredient(2)
def sandwich(m, g, x):
    """Any ingredient between a transpose and its inverse, as exporters wrap convolutions."""
    perm = m.rng.sample(range(x.rank), x.rank)
    return g.transpose(m.pick(*INGREDIENTS)(m, g, g.transpose(x, perm)), np.argsort(perm))


@ingredient(5)
def reshape(m, g, x):
    dims = [dim or -1 for dim in x.shape]
    axis = m.rng.randrange(x.rank)
    merged = max(-1, math.prod(dims[axis : axis + 2]))
    earlier = [dim or -1 for dim in m.pick(*m.values).shape]
    shape = m.pick(
        [*dims[:axis], merged, *dims[axis + 2 :]],
        [*dims[:axis], 1, *dims[axis:]],
        [*dims[:axis], 2, dims[axis] // 2, *dims[axis + 1 :]],
        [-1, dims[-1]],
        dims[::-1],
        earlier,
    )
    need(0 not in shape and min(shape) >= -1)
    return g.reshape(x, shape)


@ingredient(2)
def unit_axis(m, g, x):
    if 1 in x.shape and m.chance(0.6):
        return g.squeeze(x, squeeze_dims=[x.shape.index(1)])
    axis = m.rng.randint(0, x.rank)
    return g.expand_dims(x, axis) if m.chance(0.7) else g.pack(x, axis=axis)


@ingredient(3)
def pad(m, g, x):
    plane = (1, 2) if x.rank == 4 and m.chance(0.8) else range(x.rank)
    amounts = m.pick([1, 1], [1, 1], [0, 1], [1, 0], [0, 0])
    paddings = [amounts if axis in plane and dim else [0, 0] for axis, dim in enumerate(x.shape)]
    paddings = g.constant(paddings, m.pick(DType.INT32, DType.INT32, DType.INT64))
    return g.pad(x, paddings) if m.chance(0.6) else g.pad_v2(x, paddings, m.pick(0.0, -9.0, 1.0))


@ingredient(3)
def reduction(m, g, x):
    axes = [m.axis(x) for _ in range(m.pick(1, 1, 2))]
    operator = m.pick(g.mean, g.mean, g.sum, g.reduce_max, g.reduce_min)
    return operator(x, axes, keep_dims=m.chance(0.5))


@ingredient(2)
def norm(m, g, x):
    axes = [1, 2] if x.rank == 4 and m.chance(0.5) else [m.pick(-1, -1, m.axis(x))]
    if m.chance(0.5):
        x = g.sub(x, g.mean(x, axes, keep_dims=True))
    power = g.add(g.mean(m.pick(g.square, lambda x: g.mul(x, x))(x), axes, keep_dims=True), 0.1)
    unit = g.mul(x, g.rsqrt(power)) if m.chance(0.5) else g.div(x, g.sqrt(power))
    return g.mul(unit, m.constant(x.shape[-1])) if m.chance(0.5) else unit


@ingredient(2)
def slicing(m, g, x):
    axis = m.axis(x) % x.rank
    start = m.rng.randrange(x.shape[axis])
    begin = [start * (other == axis) for other in range(x.rank)]
    if m.chance(0.4):
        return g.slice(x, begin, [-1] * x.rank)
    if m.chance(0.3):
        return g.gather(x, m.pick(start, [start, 0]), axis=axis)
    shrink = m.chance(0.3) << axis
    ends, strides = [start + 1] * x.rank, [1] * x.rank
    end_mask = (1 << x.rank) - 1 - (m.chance(0.5) << axis | shrink)
    return g.strided_slice(x, begin, ends, strides, end_mask=end_mask, shrink_axis_mask=shrink)


@ingredient(2)
def concatenation(m, g, x):
    other = m.constant(*x.shape) if m.chance(0.2) else m.partner(x)
    return g.concatenation(x, other, axis=m.axis(x))


@ingredient(1)
def split(m, g, x):
    axis = m.axis(x)
    a, b = g.node(ops.Split, axis, x, num_splits=2).results
    return m.pick(g.mul(a, b), *(g.concatenation(*two, axis=axis) for two in ([a, b], [b, a])))


@ingredient(1)
def stretch(m, g, x):
    return g.broadcast_to(x, [m.pick(1, 3) if dim == 1 else dim for dim in x.static_shape])


@ingredient(1)
def quantized_view(m, g, x):
    """Only an input is rounded, since elsewhere the slightest change may tip a rounding."""
    integers = g.quantize(m.values[0], dtype=DType.INT8, qparam=QParam(0.05, m.pick(0, 7)))
    for _ in range(m.pick(0, 1, 2)):
        integers = m.pick(transpose, reshape, slicing)(m, g, integers)
        need(1 <= integers.rank <= MAX_RANK)
    return g.dequantize(integers)


@ingredient(2)
def shared_view(m, g, x):
    """LiteRT computes in place on a view, though the tensor behind it is read later."""
    shared = g.add(g.tanh(x), x)
    view = m.pick(reshape, unit_axis, transpose)(m, g, shared)
    written = g.abs(m.pick(g.neg, lambda x: g.mul(x, m.constant()))(view))
    return g.maximum(g.reshape(written, [dim or -1 for dim in x.shape]), shared)


@ingredient(2)
def masked_softmax(m, g, x):
    """The huge term swallows whatever is folded into it."""
    need(x.shape[-1] and x.shape[-1] > 1)
    first = m.values[0]
    is_kept = np.arange(x.shape[-1]) % 2 == 0
    if first.shape == x.shape and m.chance(0.6):
        keep = g.cast(g.logical_or(g.greater(first, 0.0), is_kept), dtype=DType.FLOAT32)
    else:
        keep = g.constant(is_kept.astype(np.float32))
    penalty = g.mul(g.sub(1.0, keep), m.pick(-1e4, -1e9))
    bias = m.constant(x.shape[-1])
    return g.softmax(
        g.add(x, g.add(penalty, bias)) if m.chance(0.5) else g.add(g.add(x, penalty), bias)
    )


@ingredient(2)
def other_magnitudes(m, g, x):
    """Any ingredient, between a scale that is far from 1 and its inverse."""
    sizes = m.pick(1e-3, 1e3, np.geomspace(1e-2, 1e2, x.shape[-1] or 1))
    scaled = m.pick(convolution, fully_connected, pool, pad, reduction, transpose, reshape)(
        m, g, g.mul(x, np.float32(sizes))
    )
    return g.div(scaled, np.float32(np.max(sizes)))


@ingredient(1)
def standardised(m, g, x):
    """Features that lie close to a large mean."""
    return g.div(g.sub(g.add(g.mul(m.values[0], 0.05), 48.0), np.float32(48.01)), 0.05)
