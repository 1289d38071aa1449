"""The pass that leaves a range on each activation."""

from __future__ import annotations

import functools
import os
from typing import TYPE_CHECKING

import numpy as np

from circle_core import CircleError, Context, Module, Pass, QParam

from .settings import Settings

if TYPE_CHECKING:
    from .statistics import Statistics


class RecordMinMax(Pass):
    """Runs the model on `--data`, and records the range of each float32 activation.

    It runs when activations are to be quantized, when statistics are to be saved, or when its
    plugin is named. `--statistics` adds what earlier runs saw, and may stand in for the data.
    """

    name = "record_minmax"
    also_known_as = "record-minmax"
    needs = ("rounded filters",)
    provides = ("ranges",)

    @classmethod
    def wanted(cls, context: Context) -> bool:
        settings = context.settings(Settings)
        if context.is_named(cls) or settings.save_statistics:
            return True
        has_source = settings.data is not None or settings.statistics is not None
        return has_source and any("ranges" in kind.needs for kind in context.passes)

    def run_module(self, module: Module) -> bool:
        from .ranges import range_method

        settings, changed = self.context.settings(Settings), False
        choose_range = range_method(settings)
        statistics = self._saved(module)
        if settings.data is not None or not statistics.samples:
            statistics.merge(self._gathered(module))
        for value, seen in statistics.by_value(module).items():
            if not seen.minima:
                raise CircleError(
                    f"{value.name!r} is NaN, infinite or the lowest float32 throughout all samples; "
                    "a range needs finite numbers"
                )
            low, high = choose_range(np.array(seen.minima), np.array(seen.maxima))
            recorded = QParam(min=low, max=high)
            changed |= recorded != value.qparam
            value.qparam = recorded
        if settings.save_statistics:
            statistics.save(settings.save_statistics)
        self.context.note(f"calibrated on {statistics.samples} samples")
        return changed

    def _saved(self, module: Module) -> Statistics:
        from .statistics import Statistics, activations

        paths = self.context.settings(Settings).statistics or ()
        if isinstance(paths, str | os.PathLike):
            paths = [os.fspath(paths)] if os.path.exists(paths) else os.fspath(paths).split(",")
        total = Statistics()
        for path in paths:
            statistics = Statistics.load(path)
            for key, value in activations(module).items():
                if key.startswith("0/") and key not in statistics.tensors:
                    raise CircleError(
                        f"{path} has nothing on {value.name!r}: "
                        "it was saved for another model, or after other passes"
                    )
            total.merge(statistics)
        return total

    def _gathered(self, module: Module) -> Statistics:
        from .data import samples_of
        from .gathering import gather_statistics

        settings = self.context.settings(Settings)
        gather = functools.partial(
            gather_statistics,
            module,
            samples_of(self.context, module),
            context=self.context,
            histograms=bool(settings.save_statistics),
        )
        if settings.workers == 1 and settings.scheduler is None:
            return gather()
        from .executors import open_executor

        with open_executor(settings.workers, settings.scheduler) as (executor, workers):
            return gather(executor=executor, tasks_ahead=2 * workers)
