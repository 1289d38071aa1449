"""The pass that leaves a range on each activation."""

from __future__ import annotations

import functools
import itertools
import os
from typing import TYPE_CHECKING

from circle_core import CircleError, Context, Module, Pass

from .settings import Settings

if TYPE_CHECKING:
    from .data import DataSet
    from .statistics import Statistics


class _Recorded:
    def __init__(self, context: Context) -> None:
        from .statistics import Statistics

        self.statistics = Statistics()


def recorded_statistics(context: Context) -> Statistics:
    """What the run's calibration saw. Empty if there was none."""
    return context.state(_Recorded).statistics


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
        from .ranges import chosen_range, range_method
        from .statistics import as_json

        settings, changed = self.context.settings(Settings), False
        method = range_method(self.context)
        statistics = self._saved(module)
        if settings.data is not None or not statistics.samples:
            histograms = method.histograms or bool(settings.save_statistics)
            statistics.merge(self._gathered(module, histograms))
        for value, seen in statistics.by_value(module).items():
            recorded = chosen_range(method, value, seen, self.context)
            changed |= recorded != value.qparam
            value.qparam = recorded
        if settings.save_statistics:
            self.context.files.write(settings.save_statistics, as_json(statistics))
        self.context.state(_Recorded).statistics = statistics
        self.context.note(f"calibrated on {statistics.samples} samples")
        return changed

    def _saved(self, module: Module) -> Statistics:
        from circle_interpreter.api import Interpreter

        from .reach import unreachable
        from .statistics import Statistics, activations

        paths = self.context.settings(Settings).statistics or ()
        if isinstance(paths, str | os.PathLike):
            paths = [os.fspath(paths)] if os.path.exists(paths) else os.fspath(paths).split(",")
        total = Statistics()
        lost = unreachable(module, Interpreter(self.context)) if paths else {}
        for path in paths:
            self.context.files.add_input(path, "read for --statistics")
            statistics = Statistics.load(path)
            entry = min((key.partition("/")[0] for key in statistics.tensors), default="0")
            for key, value in activations(module).items():
                is_expected = key.startswith(f"{entry}/") and value.producer not in lost
                if is_expected and key not in statistics.tensors:
                    raise CircleError(
                        f"{path} has nothing on {value.name!r}: "
                        "it was saved for another model, or after other passes"
                    )
            total.merge(statistics)
        return total

    def _gathered(self, module: Module, histograms: bool) -> Statistics:
        from .data import samples_of
        from .estimate import Estimate
        from .gathering import gather_statistics

        settings, data = self.context.settings(Settings), samples_of(self.context, module)
        self.context.state(Estimate).calibrated = module.copy()
        for entry in data.entries.values():
            self._warn_if_uniform(entry)
        gather = functools.partial(
            gather_statistics, module, data, context=self.context, histograms=histograms
        )
        if settings.workers == 1 and settings.scheduler is None:
            return gather()
        from .executors import open_executor

        with open_executor(settings.workers, settings.scheduler) as (executor, workers):
            return gather(executor=executor, tasks_ahead=2 * workers)

    def _warn_if_uniform(self, data: DataSet) -> None:
        arrays = (array for sample in data for array in sample if array.size > 0)
        if (first := next(arrays, None)) is None:
            return
        number = first.flat[0]
        if all((array == number).all() for array in itertools.chain([first], arrays)):
            self.context.warn(
                f"every number in the data is {number}: ranges need samples like real inputs"
            )
