"""LiteRT as the judge of values: it shares no code with the passes or the interpreter."""

from functools import partial

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from circle_core import testing, to_bytes


def run_on_litert(module, inputs, *, preserve_all_tensors=False):
    """The outputs of the main graph, from LiteRT's built-in kernels.

    Args:
        preserve_all_tensors: Keeps operators from working in place. LiteRT lets them do that even
            on a view of a view whose elements are still needed, and then gives wrong results.
    """
    runner = Interpreter(
        model_content=module if isinstance(module, bytes) else to_bytes(module, ".tflite"),
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        experimental_preserve_all_tensors=preserve_all_tensors,
    )
    feeds = list(zip(runner.get_input_details(), inputs, strict=True))
    for detail, array in feeds:
        if tuple(detail["shape"]) != array.shape:
            runner.resize_tensor_input(detail["index"], array.shape)
    runner.allocate_tensors()
    for detail, array in feeds:
        runner.set_tensor(detail["index"], np.array(array, order="C"))
    runner.invoke()
    return [runner.get_tensor(detail["index"]) for detail in runner.get_output_details()]


assert_rewrites = partial(testing.assert_rewrites, evaluate=run_on_litert)
assert_same_values = partial(testing.assert_same_values, evaluate=run_on_litert)
