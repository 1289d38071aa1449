"""Measures a quantized model against its float original, and says where the error comes from."""

from circle_core import Option, Pass

from .destination import destination

OPTIONS = [
    Option("errors", "list the layers that lose most accuracy", type=bool, runs=["report_errors"]),
    Option(
        "report",
        "also write a page on every layer's error",
        type=destination("--report", ".html", ".htm"),
        runs=["report_errors"],
        metavar="FILE.html",
    ),
    Option(
        "metrics",
        "compare the outputs by mae, mape, mpeir, mse, top1_match or top5_match",
        runs=["compare_outputs"],
        metavar="A,B",
    ),
    Option("reference", "the float original, if the input is quantized already", metavar="MODEL"),
]


def passes() -> list[type[Pass]]:
    from .stages import CompareOutputs, ReportErrors

    return [ReportErrors, CompareOutputs]
