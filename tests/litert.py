"""LiteRT in this process, as the judge of values: it shares no code with passes or interpreter."""

from functools import partial

from circle_core import testing, to_bytes
from runtimes import BUILTIN, invoke, load_interpreter


def on_litert(module, resolver=BUILTIN, **options):
    """LiteRT's own interpreter, with a module or the bytes of a file."""
    content = module if isinstance(module, bytes) else to_bytes(module, ".tflite")
    return load_interpreter("ai_edge_litert", resolver, content, **options)


def run_on_litert(module, inputs, *, preserve_all_tensors=False):
    """The outputs of the main graph, from LiteRT's built-in kernels.

    Args:
        preserve_all_tensors: Keeps operators from working in place. LiteRT lets them do that even
            on a view of a view whose elements are still needed, and then gives wrong results.
    """
    return invoke(on_litert(module, experimental_preserve_all_tensors=preserve_all_tensors), inputs)


assert_rewrites = partial(testing.assert_rewrites, evaluate=run_on_litert)
assert_same_values = partial(testing.assert_same_values, evaluate=run_on_litert)
