"""Moves and cancels transposes and reshapes, and changes the layout of tensors and weights."""

from circle_core import Option, Pass, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(requires=["inference"], after=["simplify", "fold"], default=True)


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from . import absorb, cancel, compose, forward, matmul, nchw, weights

    return [
        nchw.ConvertNCHWToNHWC, *compose.PASSES, *absorb.PASSES, *matmul.PASSES, *forward.PASSES,
        *cancel.PASSES, *weights.PASSES,
    ]  # fmt: skip


@hookimpl
def circle_options() -> list[Option]:
    return [
        Option(
            "nchw_to_nhwc_input_shape", "with convert_nchw_to_nhwc: take NHWC inputs", type=bool
        ),
        Option(
            "nchw_to_nhwc_output_shape", "with convert_nchw_to_nhwc: give NHWC outputs", type=bool
        ),
        Option(
            "sparsify_tensor",
            "store this constant in a sparse encoding",
            metavar="NAME",
            runs=["sparsify_tensor"],
        ),
        Option("sparsify_block_size", "the sizes of its blocks", type=_numbers, metavar="N,N"),
        Option(
            "sparsify_block_map",
            "the axis that each block size cuts",
            type=_numbers,
            default=(0, 1),
            metavar="N,N",
        ),
        Option(
            "sparsify_traversal_order",
            "the order of its axes, and then of the blocks' axes",
            type=_numbers,
            default=(0, 1, 2, 3),
            metavar="N,N",
        ),
        Option(
            "sparsify_format",
            "for each of its axes, d (dense) or s (compressed)",
            type=_words,
            default=("d", "s"),
            metavar="d,s",
        ),
    ]


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _numbers(text: str) -> list[int]:
    return [int(word) for word in _words(text)]
