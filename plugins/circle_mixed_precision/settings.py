"""What the user may set."""

from os import PathLike
from typing import Literal

import attrs

from circle_core import destination, setting


@attrs.frozen(kw_only=True)
class Settings:
    min_sqnr: float | None = setting(
        None,
        "give the most harmful operators more bits, until every output has this SQNR",
        runs=["check_sqnr"],
        metavar="DB",
    )
    save_choice: str | PathLike[str] | None = setting(
        None,
        "write what --min-sqnr chose as a pipeline file",
        parse=destination("--save-choice", ".toml"),
        runs=["check_sqnr"],
        metavar="FILE.toml",
        writes=True,
    )
    bisection: Literal["front", "back", "auto"] | None = setting(
        None,
        "as ONE does, give 16 bits to all operators on one side of some depth",
        runs=["bisect_depth"],
    )
    qerror_ratio: float = setting(
        0.5,
        "the error that --bisection allows, from 0 (that of 16 bits) to 1 (that of 8)",
        metavar="R",
        needs=["bisect_depth"],
    )
    visq_file: str | PathLike[str] | None = setting(
        None,
        "each operator's error from ONE's visq, for --bisection auto",
        metavar="FILE",
        needs=["bisect_depth"],
    )
