"""What the user may set."""

from collections.abc import Sequence
from concurrent.futures import Executor
from os import PathLike
from typing import Any, Literal

import attrs

from circle_core import setting


@attrs.frozen(kw_only=True)
class Settings:
    data: Any = setting(
        None, "samples: .npz, .npy, .h5, a list of files, or a folder", metavar="PATH"
    )
    data_format: Literal["npz", "npy", "h5", "list", "raw", "dir"] | None = setting(
        None, "how to read --data (default: by the extension)"
    )
    ranges: Literal["minmax", "percentile", "moving_average"] = setting(
        "minmax",
        "how the samples' extremes become a range (default: minmax)",
        needs=["record_minmax"],
    )
    min_percentile: float = setting(
        1.0, "of the samples' minima", metavar="P", needs=["ranges=percentile"]
    )
    max_percentile: float = setting(
        99.0, "of the samples' maxima", metavar="P", needs=["ranges=percentile"]
    )
    moving_avg_batch: int = setting(
        16, "samples in a step", metavar="N", needs=["ranges=moving_average"]
    )
    moving_avg_const: float = setting(
        0.1, "the weight of a step", metavar="C", needs=["ranges=moving_average"]
    )
    statistics: str | PathLike[str] | Sequence[str] | None = setting(
        None,
        "take the ranges from these saved statistics",
        metavar="FILE,FILE",
        needs=["record_minmax"],
    )
    save_statistics: str | PathLike[str] | None = setting(
        None, "save what calibration saw, for --statistics", metavar="FILE"
    )
    workers: int | Executor = setting(
        1, "calibrate in this many processes", metavar="N", needs=["record_minmax"]
    )
    scheduler: str | None = setting(
        None, "calibrate on this Dask cluster", metavar="ADDRESS", needs=["record_minmax"]
    )
