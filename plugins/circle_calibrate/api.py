"""Public: data sets, and statistics of activations."""

from ._compat import can_stack, evaluate_stacked, stack_size, walk_stacked
from .data import DataError, DataSet, Sample, Streams, samples_of
from .gathering import gather_statistics
from .histogram import Histogram
from .ranges import RangeMethod
from .record import RecordMinMax, recorded_statistics
from .settings import Settings as CalibrationSettings
from .statistics import Statistics, TensorStatistics

__all__ = [
    "CalibrationSettings", "DataError", "DataSet", "Histogram", "RangeMethod", "RecordMinMax",
    "Sample", "Statistics", "Streams", "TensorStatistics", "can_stack", "evaluate_stacked",
    "gather_statistics", "recorded_statistics", "samples_of", "stack_size", "walk_stacked",
]  # fmt: skip
