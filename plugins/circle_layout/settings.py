"""What the user may set."""

from collections.abc import Sequence
from typing import Any

import attrs

from circle_core import setting


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _numbers(default: Sequence[int] | None, meaning: str) -> Any:
    return setting(
        default,
        meaning,
        parse=lambda text: list(map(int, _words(text))),
        metavar="N,N",
        needs=["sparsify_tensor"],
    )


@attrs.frozen(kw_only=True)
class Settings:
    nchw_to_nhwc_input_shape: bool = setting(
        False, "take inputs of rank 4 as NHWC instead of NCHW", runs=["nchw_to_nhwc_input_shape"]
    )
    nchw_to_nhwc_output_shape: bool = setting(
        False, "give outputs of rank 4 as NHWC instead of NCHW", runs=["nchw_to_nhwc_output_shape"]
    )
    sparsify_tensor: str | None = setting(
        None, "store this constant in a sparse encoding", metavar="NAME", runs=["sparsify_tensor"]
    )
    sparsify_block_size: Sequence[int] | None = _numbers(None, "the sizes of its blocks")
    sparsify_block_map: Sequence[int] = _numbers((0, 1), "the axis that each block size cuts")
    sparsify_traversal_order: Sequence[int] = _numbers(
        (0, 1, 2, 3), "the order of its axes, and then of the blocks' axes"
    )
    sparsify_format: Sequence[str] = setting(
        ("d", "s"),
        "for each of its axes, d (dense) or s (compressed)",
        parse=_words,
        metavar="d,s",
        needs=["sparsify_tensor"],
    )
