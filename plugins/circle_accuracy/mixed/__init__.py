"""Mixed precision: finds the few operators that need more bits."""

from circle_core import Option, Pass

from ..report.destination import destination

OPTIONS = [
    Option(
        "min_sqnr",
        "give the most harmful operators more bits, until every output has this SQNR",
        type=float,
        runs=["check_sqnr"],
        metavar="DB",
    ),
    Option("integer_only", "with --min-sqnr, leave no further operator in float", type=bool),
    Option(
        "save_choice",
        "write what --min-sqnr chose as a pipeline file",
        type=destination("--save-choice", ".toml"),
        runs=["check_sqnr"],
        metavar="FILE.toml",
    ),
    Option(
        "bisection",
        "as ONE does, give 16 bits to all operators on one side of some depth",
        choices=("front", "back", "auto"),
        runs=["bisect_depth"],
    ),
    Option(
        "qerror_ratio",
        "the error that --bisection allows, from 0 (that of 16 bits) to 1 (that of 8)",
        type=float,
        default=0.5,
        metavar="R",
    ),
    Option(
        "visq_file", "each operator's error from ONE's visq, for --bisection auto", metavar="FILE"
    ),
]


def passes() -> list[type[Pass]]:
    from .patterns import WidenLayerNormVariance, WidenSoftmaxExponent
    from .stages import BisectDepth, CheckSqnr, MeetSqnr

    return [WidenLayerNormVariance, WidenSoftmaxExponent, BisectDepth, MeetSqnr, CheckSqnr]
