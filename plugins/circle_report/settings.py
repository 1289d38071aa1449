"""What the user may set."""

from collections.abc import Sequence
from os import PathLike

import attrs

from circle_core import destination, setting


@attrs.frozen(kw_only=True)
class Settings:
    errors: bool = setting(False, "list the layers that lose most accuracy", runs=["report_errors"])
    report: str | PathLike[str] | None = setting(
        None,
        "also write a page on every layer's error",
        parse=destination("--report", ".html", ".htm"),
        runs=["report_errors"],
        metavar="FILE.html",
        writes=True,
    )
    metrics: str | Sequence[str] | None = setting(
        None,
        "compare the outputs by mae, mape, mpeir, mse, top1_match, top5_match, cosine, kl or "
        "top1_agreement",
        runs=["compare_outputs"],
        metavar="A,B",
    )
    dump_outputs: str | None = setting(
        None,
        "with --metrics, write both models' outputs as raw float32",
        metavar="PREFIX",
        needs=["metrics"],
    )
    reference: str | PathLike[str] | None = setting(
        None, "the float original, if the input is quantized already", metavar="MODEL", reads=True
    )
