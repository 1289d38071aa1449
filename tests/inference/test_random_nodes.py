"""Rules and kernels were written apart. On nodes near a valid one they give the same shapes."""

import random
from collections import Counter

import numpy as np

from circle_core import Context, Graph, ModelError, Module, Value, ops
from circle_interpreter.api import Interpreter
from kernel_examples import FORMS

ROUNDS = 40
CONTEXT = Context.standalone()


def varied(operand, rng):
    """Half the time with another index or size among its elements, or with another shape."""
    array = Value.constant(operand).data.copy()
    if rng.random() < 0.5:
        return array
    if array.dtype.kind == "i":
        array.flat[rng.randrange(array.size)] = rng.randint(-2, 4)
        return array
    shape = list(array.shape)
    if shape:
        shape[rng.randrange(len(shape))] = rng.choice([1, 2, 3, 4, 8])
    return np.resize(array, shape)


def varied_options(operator, rng):
    choices = {bool: [False, True], int: range(-1, 4), ops.Padding: list(ops.Padding)}
    return {
        name: rng.choice(choices[type(option.default)])
        for name, option in operator.declared_options.items()
        if type(option.default) in choices and rng.random() < 0.3
    }


def test_a_rule_gives_the_shape_that_the_kernel_computes():
    interpreter, rng = Interpreter(CONTEXT), random.Random(0)
    agreeing, differing = Counter(), set()
    for operator, form in FORMS.items():
        for _ in range(ROUNDS):
            arrays = [varied(operand, rng) for operand in form.operands]
            options = form.options | varied_options(operator, rng)
            try:
                node = CONTEXT.builder(Module([Graph()]).main).node(operator, *arrays, **options)
                results = interpreter.evaluate(node, arrays)
            except ModelError:
                continue
            if [each.shape for each in results] == [each.shape for each in node.results]:
                agreeing[operator] += 1
            else:
                differing.add(operator)
    # Neither refuses a condition that stretches, a negative crop, or a wrong `output_shape`.
    assert differing <= {ops.Select, ops.BatchToSpaceND, ops.TransposeConv}
    assert [operator for operator in FORMS if agreeing[operator] < 5] == []
