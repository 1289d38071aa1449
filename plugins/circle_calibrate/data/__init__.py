"""Data sets: the user's files or iterables, read as streams of samples that fit a model."""

from .dataset import DataSet, is_unused, keeps_state, samples_of
from .fitting import DataError, Sample
from .sources import Streams

__all__ = ["DataError", "DataSet", "Sample", "Streams", "is_unused", "keeps_state", "samples_of"]
