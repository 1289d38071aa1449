"""Random graphs of layers, constants and what lies between them keep their values on LiteRT."""

from collections import Counter
from functools import partial

import numpy as np
import pytest

from circle_core import Pipeline, Rewrite, require
from circle_core.ops import Activation, Padding
from circle_core.patterns import ANY, Conv2D, Mul, constant
from circle_core.testing import assert_unchanged, f32, trace
from litert import assert_same_values

DEFAULT = Pipeline(plugins=["fuse"], target="litert")
FLAGS = Pipeline(
    passes=[
        "fuse_preactivation_batchnorm",
        "fuse_batchnorm_with_conv",
        "fuse_mul_to_fullyconnected_weights",
        "fuse_add_to_fullyconnected_bias",
    ]
)


class Grower:
    """Each step reads mostly the latest value. All values are [batch, H, W, C]."""

    def __init__(self, g, x, seed):
        self.g, self.values, self.rng = g, [x], np.random.default_rng(seed)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def numbers(self, *shape):
        signs = self.pick(1, 1, self.rng.choice([-1, 1], shape))
        return np.float32(signs * self.rng.uniform(0.5, 1.5, shape))

    def filter(self, *shape):
        return np.float32(self.rng.normal(0, 0.5, shape))

    def activation(self):
        return self.pick(*[Activation.NONE] * 4, Activation.RELU, Activation.RELU6)

    def affine(self, x):
        _, height, width, channels = x.shape
        shape = self.pick((), (channels,), (1, 1, 1, channels), (width, 1), (height, 1, channels))
        g, c = self.g, self.numbers(*shape)
        operator, operands = self.pick(
            (g.add, (x, c)), (g.mul, (c, x)), (g.mul, (x, c)), (g.div, (x, c)), (g.sub, (c, x))
        )
        return operator(*operands, activation=self.activation())

    def layer(self, x):
        g, channels, size = self.g, x.shape[3], self.pick(1, min(2, *x.shape[1:3]))
        plain = {"activation": self.activation()}
        window = {"padding": self.pick(*Padding), **plain}
        bias = self.numbers(channels)
        return self.pick(
            lambda: g.conv2d(x, self.filter(channels, size, size, channels), bias, **window),
            lambda: g.depthwise_conv2d(x, self.filter(1, size, size, channels), bias, **window),
            lambda: g.fully_connected(x, self.filter(3, channels), keep_num_dims=True, **plain),
        )()

    def batch_norm(self, x):
        """With a layer on either side or on both, as ONE's flags look for it."""
        g, (layer_before, layer_after) = (
            self.g,
            self.pick((True, False), (False, True), (True, True)),
        )
        if layer_before:
            x = g.conv2d(
                x, self.filter(3, 1, 1, x.shape[3]), self.numbers(3), activation=self.activation()
            )
        scaled = g.mul(x, self.numbers(x.shape[3]))
        x = g.add(
            scaled, self.numbers(x.shape[3]), activation=self.pick(Activation.NONE, Activation.RELU)
        )
        return self.layer(x) if layer_after else x

    def between(self, x):
        g, (_, height, width, channels) = self.g, x.shape
        pool = {"filter_h": 2, "filter_w": 2, "activation": self.activation()}
        return self.pick(
            lambda: g.transpose(x, [0, *self.rng.permutation([1, 2, 3])]),
            lambda: g.reshape(x, [-1, *self.rng.permutation([height, width, channels])]),
            lambda: g.pad(x, [[0, 0], *self.rng.integers(0, 2, (3, 2))]),
            lambda: self.pick(g.mean, g.sum, g.reduce_max)(x, self.pick(1, -1), keep_dims=True),
            lambda: self.pick(g.max_pool2d, g.average_pool2d)(x, **pool),
            lambda: self.pick(g.relu, g.neg)(x),
            lambda: g.gather(x, [0, 0], axis=self.pick(1, 3)),
        )()

    def join(self, x):
        g = self.g
        y = self.pick(*(value for value in self.values if value.shape == x.shape))
        y = self.pick(y, self.affine(y))
        return self.pick(
            lambda: self.pick(g.add, g.sub, g.mul)(x, y, activation=self.activation()),
            lambda: g.concatenation(x, y, axis=self.pick(1, -1)),
            lambda: g.batch_matmul(x, y, **{self.pick("adj_x", "adj_y"): True}),
        )()

    def product(self, x):
        """With a constant and a layer on its two sides. Only a scale may cross it."""
        g, other = self.g, self.g.tanh(x)
        first, last = self.pick((self.affine, self.layer), (self.pointwise, self.affine))
        multiply = self.pick(g.mul, g.mul, partial(g.batch_matmul, adj_y=True))
        inner = first(x)
        return last(multiply(inner, self.pick(inner, other, other)))

    def pointwise(self, x):
        channels = x.shape[3]
        return self.g.conv2d(x, self.filter(channels, 1, 1, channels), self.numbers(channels))

    def grow(self):
        steps = self.affine, self.affine, self.layer, self.batch_norm, self.between, self.join
        for _ in range(8):
            step = self.pick(*steps, self.product)
            self.values.append(step(self.pick(*self.values[-1:] * 8, self.pick(*self.values))))
        return [value for value in self.values[1:] if not value.users or self.rng.random() < 0.05]


def random_graph(seed):
    graph = trace(lambda g, x: Grower(g, x, seed).grow(), f32(None if seed % 2 else 1, 3, 3, 3))
    graph.remove_dead_nodes()
    return graph


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (DEFAULT, {"fuse_affine_with_producer": 40, "fuse_affine_with_consumers": 20}),
        (FLAGS, dict(zip(FLAGS.passes, [10, 20, 4, 4], strict=True))),
    ],
    ids=["default", "flags"],
)
def test_values_are_kept_and_the_result_is_final(change, expected):
    """`expected` has the number of graphs that each pass must change: about 2/3 of what it does."""
    fired = Counter()
    for seed in range(80):
        before = random_graph(seed)
        after = before.module.copy().main
        fired.update(set(change.run(after.module).changes))
        assert_same_values(before, after)
        assert_unchanged(change, after)
        assert change is FLAGS or len(after) <= len(before)
    assert fired >= Counter(expected)


class ScalesBeforeTheClamp(Rewrite):
    """Wrong behind a Relu6, and for a negative scale behind a Relu."""

    name = "scales_before_the_clamp"
    pattern = Mul(Conv2D(activation=ANY).named("conv"), constant("scale"))

    def replace(self, build, conv, scale):
        require(scale.size == scale.shape[-1] if scale.rank else True, "it is not by channel")
        factors = scale.data.ravel()
        return build.like(
            conv,
            filter=conv.filter.data * factors[:, None, None, None],
            bias=conv.bias.data * factors,
        )


def test_the_graphs_show_a_careless_fusion_up():
    def fuse_all():
        for seed in range(60):
            before, after = random_graph(seed), random_graph(seed)
            if ScalesBeforeTheClamp().run(after):
                assert_same_values(before, after)

    with pytest.raises(AssertionError, match="Mismatch"):
        fuse_all()
