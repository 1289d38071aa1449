"""Runs a model on samples, and records the range of each activation."""

from __future__ import annotations

from collections.abc import Iterable

from circle_core import Array, Context, Module, Option, Pass, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(
        requires=["interpreter"],
        after=["simplify", "fold", "fuse", "layout", "lower"],
        when=lambda pipeline: any(
            pipeline.options.get(name) is not None
            for name in ("data", "statistics", "save_statistics")
        ),
    )


@hookimpl
def circle_options() -> list[Option]:
    return [
        Option("data", "samples: .npz, .npy, .h5, a list of files, or a folder", metavar="PATH"),
        Option(
            "data_format",
            "how to read --data (default: by the extension)",
            choices=("npz", "npy", "h5", "list", "raw", "dir"),
        ),
        Option(
            "ranges",
            "how the samples' extremes become a range (default: minmax)",
            choices=("minmax", "percentile", "moving_average"),
            default="minmax",
        ),
        Option("min_percentile", "of the samples' minima", type=float, default=1.0, metavar="P"),
        Option("max_percentile", "of the samples' maxima", type=float, default=99.0, metavar="P"),
        Option("moving_avg_batch", "samples in a step", type=int, default=16, metavar="N"),
        Option("moving_avg_const", "the weight of a step", type=float, default=0.1, metavar="C"),
        Option("statistics", "take the ranges from these saved statistics", metavar="FILE,FILE"),
        Option("save_statistics", "save what calibration saw, for --statistics", metavar="FILE"),
        Option("workers", "calibrate in this many processes", type=int, default=1, metavar="N"),
        Option("scheduler", "calibrate on this Dask cluster", metavar="ADDRESS"),
    ]


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .record import RecordMinMax

    return [RecordMinMax]


@hookimpl
def circle_samples(context: Context, module: Module) -> Iterable[list[Array]] | None:
    from .data import samples_of

    return None if context.options["data"] is None else samples_of(context, module)


@hookimpl
def circle_after_run(context: Context) -> None:
    from .data import is_unused

    if is_unused(context):
        context.warn("--data was not used: it serves quantized activations, --effort and --check")
