"""Moves and cancels transposes and reshapes, and changes the layout of tensors and weights."""

from circle_core import Option, Pass, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(requires=["inference"], after=["simplify", "fold"], default=True)


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from . import absorb, aliasing, cancel, compose, forward, matmul, nchw, weights

    return [
        *nchw.PASSES, *compose.PASSES, *absorb.PASSES, *matmul.PASSES, *forward.PASSES,
        *cancel.PASSES, aliasing.ProtectReshapedTensors, *weights.PASSES,
    ]  # fmt: skip


@hookimpl
def circle_options() -> list[Option]:
    return [
        _switch("nchw_to_nhwc_input_shape", "take inputs of rank 4 as NHWC instead of NCHW"),
        _switch("nchw_to_nhwc_output_shape", "give outputs of rank 4 as NHWC instead of NCHW"),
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


def _switch(name: str, meaning: str) -> Option:
    return Option(name, meaning, type=bool, runs=[name])


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _numbers(text: str) -> list[int]:
    return [int(word) for word in _words(text)]
