"""Random graphs of views and of operators that follow a layout keep their values, and settle."""

import math
import random
from collections import Counter

import numpy as np

from circle_core import Pipeline, ops
from circle_core.testing import assert_unchanged, f32, randn, trace
from litert import assert_same_values

SHAPES = [
    (2, 3, 4, 2),
    (1, 4, 2, 3),
    (1, 2, 2, 2),
    (2, 1, 3, 1),
    (None, 2, 3, 4),
    (4, 3, 2),
    (None, 4),
]
FLAGS = [
    "remove_redundant_reshape", "remove_redundant_transpose", "remove_unnecessary_reshape",
    "remove_unnecessary_transpose", "substitute_transpose_to_reshape", "forward_transpose_op",
    "forward_reshape_to_unaryop", "fuse_transpose_with_mean", "convert_nchw_to_nhwc",
]  # fmt: skip


class RandomGraph:
    """Each method adds an operator that reads `x`, or returns None if `x` doesn't suit it."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.graph = trace(self.grow, f32(*self.rng.choice(SHAPES)))

    def grow(self, g, x):
        self.values = [x]
        makers = [self.transpose, self.reshape, self.binary, self.sandwich] * 3 + [
            self.unary, self.reduce, self.pad, self.concatenate, self.split, self.matmul, self.dense,
            self.unit_axis, self.unit_axis, self.pack, self.unpack, self.pick, self.scan, self.image,
            self.channel_means,
        ]  # fmt: skip
        for _ in range(self.rng.randint(4, 14)):
            x = self.values[-1] if self.rng.random() < 0.8 else self.rng.choice(self.values)
            if x.rank and (result := self.rng.choice(makers)(g, x)):
                self.values.append(result)
        return [value for value in self.values if not value.users or self.rng.random() < 0.05]

    def transpose(self, g, x):
        usual = [(0, 2, 3, 1), (0, 3, 1, 2), (0, 2, 1, 3)] if x.rank == 4 else []
        return g.transpose(x, self.rng.choice([self.rng.sample(range(x.rank), x.rank), *usual]))

    def reshape(self, g, x):
        left, shape = math.prod(filter(None, x.shape)), []
        for _ in range(self.rng.randint(0, 3)):
            shape.append(self.rng.choice([n for n in range(1, left + 1) if left % n == 0]))
            left //= shape[-1]
        if not x.is_static:
            return g.reshape(x, [-1, *shape])
        earlier = [v.shape for v in self.values if v.rank and v.is_static and v.size == x.size]
        return g.reshape(x, self.rng.choice([(left, *shape), self.rng.choice(earlier)]))

    def sandwich(self, g, x):
        """An operator between a view and the way back, which cancel unless it minds its axes."""
        if not x.is_static:
            return None
        operator = self.rng.choice([self.unary, self.unary, self.reduce, self.scan, self.image])
        if self.rng.random() < 0.3:
            y = operator(g, self.reshape(g, x))
            return g.reshape(y, x.shape) if y and y.size == x.size else y
        perm = self.rng.sample(range(x.rank), x.rank)
        y = operator(g, g.transpose(x, perm))
        return g.transpose(y, np.argsort(perm)) if y and y.rank == x.rank else y

    def unary(self, g, x):
        return self.rng.choice([g.tanh, g.abs, g.softmax])(x)

    def binary(self, g, x):
        shape = [self.rng.choice([dim or 1, 1]) for dim in x.shape][self.rng.randint(0, x.rank) :]
        fitting = [each for each in self.values if self.broadcasts(each, x)]
        operands = [x, self.rng.choice([randn(*shape), self.rng.choice(fitting or [x])])]
        return self.rng.choice([g.add, g.sub, g.mul, g.maximum])(*self.rng.sample(operands, 2))

    @staticmethod
    def broadcasts(value, x):
        pairs = zip(value.shape[::-1], x.shape[::-1], strict=False)
        return value.is_static and all(a == b or a == 1 or b == 1 for a, b in pairs)

    def reduce(self, g, x):
        axes = self.rng.choices(range(-x.rank, x.rank), k=self.rng.randint(1, 2))
        return self.rng.choice([g.mean, g.reduce_max])(x, axes, keep_dims=self.rng.random() < 0.5)

    def channel_means(self, g, x):
        return g.mean(self.transpose(g, x), list(range(1, x.rank))) if x.rank > 1 else None

    def pad(self, g, x):
        paddings = [[self.rng.randint(0, 1) * (axis > 1), 0] for axis in range(x.rank)]
        return g.pad(x, paddings) if x.is_static else None

    def concatenate(self, g, x):
        same = [each for each in self.values if each.shape == x.shape] if x.is_static else [x]
        return g.concatenation(x, self.rng.choice(same), axis=self.rng.randrange(-x.rank, x.rank))

    def split(self, g, x):
        axis = self.rng.randrange(x.rank)
        if (x.shape[axis] or 1) % 2:
            return None
        first, second = g.node(ops.Split, axis, x, num_splits=2).results
        self.values.append(first)
        return second

    def unit_axis(self, g, x):
        ones = [axis for axis, dim in enumerate(x.shape) if dim == 1]
        if ones and self.rng.random() < 0.6:
            return g.squeeze(x, squeeze_dims=[self.rng.choice(ones)])
        return g.expand_dims(x, self.rng.randint(0, x.rank)) if x.rank < 5 else None

    def pack(self, g, x):
        same = [each for each in self.values if each.shape == x.shape] if x.is_static else [x]
        axis = self.rng.randint(-x.rank - 1, x.rank)
        return g.pack(x, self.rng.choice(same), axis=axis) if x.rank < 4 else None

    def unpack(self, g, x):
        axis = self.rng.randrange(-x.rank, x.rank)
        if x.shape[axis] not in (1, 2, 3):
            return None
        *others, last = g.node(ops.Unpack, x, num=x.shape[axis], axis=axis).results
        self.values += others
        return last

    def pick(self, g, x):
        axis = self.rng.randrange(x.rank)
        if not x.shape[axis]:
            return None
        if self.rng.random() < 0.4:
            return g.gather(x, self.rng.choice([0, [x.shape[axis] - 1, 0]]), axis=axis)
        begin, strides = [0] * axis + [-1], [1] * axis + [self.rng.choice([1, -1])]
        masks = {"begin_mask": 2**axis - 1, "end_mask": 2 ** (axis + 1) - 1}
        if strides[-1] == 1 and self.rng.random() < 0.6:
            masks["shrink_axis_mask"] = 2**axis
        return g.strided_slice(x, begin, [0] * len(begin), strides, **masks)

    def scan(self, g, x):
        axis = self.rng.randrange(x.rank)
        return g.cumsum(x, axis) if self.rng.random() < 0.5 else g.reverse_v2(x, [axis])

    def image(self, g, x):
        if x.rank != 4 or not all(x.shape[1:]):
            return None
        size = [dim * self.rng.randint(1, 2) for dim in x.shape[1:3]]
        return self.rng.choice(
            [
                lambda: g.resize_bilinear(x, size, half_pixel_centers=True),
                lambda: g.resize_nearest_neighbor(x, size),
                lambda: g.conv2d(x, randn(2, 1, 3, x.shape[3]), randn(2), stride_w=2),
                lambda: g.max_pool2d(x, filter_h=2, stride_h=2),
            ]
        )()

    def matmul(self, g, x):
        if x.rank < 2 or not x.is_static:
            return None
        fitting = [each for each in self.values if each.shape[:-1] == (*x.shape[:-2], x.shape[-1])]
        return g.batch_matmul(x, self.rng.choice(fitting)) if fitting else None

    def dense(self, g, x):
        if x.shape[-1] is None:
            return None
        return g.fully_connected(x, randn(2, x.shape[-1]), keep_num_dims=self.rng.random() < 0.5)


def run(pipeline, seed, fired):
    """The graph before and after. `fired` counts the graphs that each pass changes."""
    graph = RandomGraph(seed).graph
    before = graph.module.copy().main
    fired.update(set(pipeline.run(graph.module).changes))
    assert_same_values(before, graph, tolerance=1e-3)
    return before, graph


def test_default_passes_keep_values_add_nothing_and_settle():
    pipeline, fired = Pipeline(plugins="layout", target="litert"), Counter()
    for seed in range(150):
        before, after = run(pipeline, seed, fired)
        assert len(after) <= len(before), seed
        assert shuffled_elements(after) <= shuffled_elements(before), seed
        assert [each.shape for each in after.outputs] == [each.shape for each in before.outputs]
        assert_unchanged(pipeline, after)
    # About 2/3 of what they change, so that graphs or passes that stop meeting are noticed.
    assert fired >= Counter(compose_views=75, cancel_transposes=50, cancel_reshapes=12)


def test_any_flags_together_keep_values():
    fired = Counter()
    for seed in range(90):
        run(Pipeline(passes=random.Random(seed).sample(FLAGS, 5)), seed, fired)
    assert fired >= Counter(FLAGS * 2), "each must change two graphs"


def shuffled_elements(graph):
    transposed = [node.result.shape for node in graph if isinstance(node, ops.Transpose)]
    return sum(math.prod(dim or 16 for dim in shape) for shape in transposed)
