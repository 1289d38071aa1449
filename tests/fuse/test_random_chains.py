"""Random graphs of layers, constants and what lies between them keep their values on LiteRT."""

import numpy as np
import pytest

from circle_core import Pipeline
from circle_core.ops import Activation, Padding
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

    def grow(self):
        for _ in range(8):
            step = self.pick(self.affine, self.affine, self.layer, self.between, self.join)
            self.values.append(step(self.pick(*self.values[-1:] * 8, self.pick(*self.values))))
        return [value for value in self.values[1:] if not value.users or self.rng.random() < 0.05]


def random_graph(seed):
    graph = trace(lambda g, x: Grower(g, x, seed).grow(), f32(None if seed % 2 else 1, 3, 3, 3))
    graph.remove_dead_nodes()
    return graph


@pytest.mark.parametrize("change", [DEFAULT, FLAGS], ids=["default", "flags"])
def test_values_are_kept_and_the_result_is_final(change):
    changed = 0
    for seed in range(60):
        before, after = random_graph(seed), random_graph(seed)
        changed += bool(change.run(after.module).changes)
        assert_same_values(before, after)
        assert_unchanged(change, after)
        assert change is FLAGS or len(after) <= len(before)
    assert changed >= 3
