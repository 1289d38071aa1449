"""Recordings, cut into the consecutive windows that a model takes."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from circle_core import DType, Value, import_extra

from .fitting import DataError, Interface, Sample, Stack

_MAX_CHANNELS = 2
_PCM_FULL_SCALE = 2**15


class SoundReader:
    """Nothing is resampled, so all files must have one rate: `rate`, or else the first one's."""

    def __init__(self, interface: Interface, rate: int | None) -> None:
        self.interface, self.rate = interface, rate

    def read(self, path: Path) -> Iterator[Sample]:
        soundfile = import_extra("soundfile", "a recording", "audio")
        value = self.interface.sole_input("a recording")
        time, channels = _sound_axes(value)
        try:
            sound, rate = soundfile.read(path, dtype="float32", always_2d=True)
        except (RuntimeError, TypeError) as error:
            raise DataError(f"not a readable recording ({error})") from error
        self.rate = self.rate or rate
        if rate != self.rate:
            raise DataError(f"it has {rate} Hz, and the data {self.rate} Hz; resample it")
        if not sound.size:
            raise DataError("the recording is empty")

        if channels is None or sound.shape[1] != _MAX_CHANNELS:
            sound = sound.mean(axis=1, keepdims=True)
            sound = sound.repeat(1 if channels is None else _MAX_CHANNELS, axis=1)
        if value.dtype is DType.INT16 and not value.is_quantized:
            sound = np.rint(sound * _PCM_FULL_SCALE).clip(*DType.INT16.limits)
        length = value.shape[time] or len(sound)
        sound = np.pad(sound, [(0, max(length - len(sound), 0)), (0, 0)])
        shape = [{time: length, channels: _MAX_CHANNELS}.get(axis, 1) for axis in range(value.rank)]
        for start in range(0, len(sound) - length + 1, length):
            window = sound[start : start + length]
            window = window.T if channels is not None and channels < time else window
            yield from self.interface.fit([Stack.of(window.reshape(shape))])


def _sound_axes(value: Value) -> tuple[int, int | None]:
    """The axis of time, and that of the channels if there are two."""
    is_batch = [
        axis == 0 and dim is None and value.rank > 1 for axis, dim in enumerate(value.shape)
    ]
    axes = [axis for axis, dim in enumerate(value.shape) if dim != 1 and not is_batch[axis]]
    channels = [axis for axis in axes if value.shape[axis] == _MAX_CHANNELS]
    time = [axis for axis in axes if axis not in channels]
    if len(time) != 1 or len(channels) > 1:
        raise DataError(
            f"a recording needs an input like [1,SAMPLES], and {value.name!r} is {value.type}; "
            "if the model takes features such as a spectrogram, save those as .npy"
        )
    return time[0], next(iter(channels), None)
