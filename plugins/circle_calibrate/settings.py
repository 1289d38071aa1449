"""What the user may set."""

from collections.abc import Sequence
from concurrent.futures import Executor
from os import PathLike
from typing import Any, Literal

import attrs

from circle_core import setting


def _numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]


@attrs.frozen(kw_only=True)
class Settings:
    """The data, how it is read, and how ranges are found."""

    data: Any = setting(
        None,
        "samples: .npz, .npy, .h5, .csv, pictures, .wav, a list of files, or a folder; "
        "several with commas between, each as PATH or SIGNATURE=PATH",
        metavar="PATH",
        reads=True,
        repeatable=True,
    )
    data_format: Literal["npz", "npy", "h5", "list", "raw", "dir", "csv", "image", "wav"] | None = (
        setting(None, "how to read --data (default: by the extension)")
    )
    state: Literal["keep", "reset"] | None = setting(
        None,
        "whether the model's variables carry over from sample to sample "
        "(default: keep if it has resource variables)",
        needs=["data"],
    )
    image_mean: float | Sequence[float] | None = setting(
        None,
        "subtracted from pictures' pixels of 0 to 255; one number, or one for each channel",
        parse=_numbers,
        metavar="M",
        needs=["data"],
    )
    image_std: float | Sequence[float] | None = setting(
        None, "what the pixels are then divided by", parse=_numbers, metavar="S", needs=["data"]
    )
    channel_order: Literal["rgb", "bgr"] = setting(
        "rgb", "in which the model takes a picture's colours (default: rgb)", needs=["data"]
    )
    sample_rate: int | None = setting(
        None, "the rate that recordings must have", metavar="HZ", needs=["data"]
    )
    columns: Sequence[str] | None = setting(
        None,
        "the columns of a CSV file that are inputs: headers, numbers from 1, or ranges as in 2-5",
        parse=lambda text: [name.strip() for name in text.split(",")],
        metavar="A,B",
        needs=["data"],
    )
    ranges: str = setting(
        "minmax",
        "how statistics become a range: minmax (the default), percentile, moving_average, "
        "or a plugin's method",
        parse=lambda name: name.strip().lower(),
        metavar="METHOD",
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
        reads=True,
        needs=["record_minmax"],
    )
    save_statistics: str | PathLike[str] | None = setting(
        None,
        "save what calibration saw, for --statistics",
        metavar="FILE",
        writes=True,
        updates="statistics",
    )
    workers: int | Executor = setting(
        1, "calibrate in this many processes", metavar="N", needs=["record_minmax"]
    )
    scheduler: str | None = setting(
        None, "calibrate on this Dask cluster", metavar="ADDRESS", needs=["record_minmax"]
    )
