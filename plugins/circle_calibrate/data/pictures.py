"""Pictures: decoded, resized to the model's input, and normalised."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from circle_core import Array, DType, UsageError, Value, import_extra

from ..settings import Settings
from .fitting import DataError, Interface, Sample, Stack

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
"""Pillow's name for a picture with that many channels."""
_LEVELS_IN_16_BITS = 257
"""How many levels of a 16-bit picture make one of an 8-bit one."""


class PictureReader:
    def __init__(
        self, interface: Interface, settings: Settings, warn: Callable[[str], None]
    ) -> None:
        self.interface, self.settings, self.warn = interface, settings, warn

    def read(self, path: Path) -> Iterator[Sample]:
        value = self.interface.sole_input("a picture")
        axes = _picture_axes(value)
        height, width, channels = (value.shape[axis] if axis is not None else 1 for axis in axes)
        assert channels is not None
        pixels = self.normalised(_decoded(path, width, height, _MODES[channels]), value)
        if axes[2] is not None and axes[2] < axes[0]:
            pixels = pixels.transpose(2, 0, 1)
        yield from self.interface.fit([Stack.of(pixels[..., 0] if axes[2] is None else pixels)])

    def normalised(self, pixels: Array, value: Value) -> Array:
        settings = self.settings
        if settings.channel_order == "bgr" and pixels.shape[2] > 1:
            pixels = pixels[..., [2, 1, 0, *range(3, pixels.shape[2])]]
        if settings.image_mean is None and settings.image_std is None:
            if value.dtype is DType.UINT8:
                return pixels
            self.warn(
                "the pictures are taken as 0 to 255: if the model wants another range, say so with "
                "--image-mean and --image-std, as 127.5 and 127.5 for -1 to 1"
            )
        mean = _per_channel(settings.image_mean, 0, pixels, "--image-mean")
        deviation = _per_channel(settings.image_std, 1, pixels, "--image-std")
        if not (deviation > 0).all():
            raise UsageError("--image-std must be above 0")
        return np.asarray((pixels - mean) / deviation)


def _picture_axes(value: Value) -> tuple[int, int, int | None]:
    """Those of the height, the width and the channels. A grey picture may lack the last."""
    shape, last = value.shape, value.rank - 1
    if value.rank == 3 and shape[2] not in _MODES and shape[0] in (1, None):
        return 1, 2, None
    if value.rank == 3 or (value.rank == 4 and shape[0] in (1, None)):
        if shape[last] in _MODES:
            return last - 2, last - 1, last
        if shape[last - 2] in _MODES:
            return last - 1, last, last - 2
    raise DataError(
        f"a picture needs an input like [1,H,W,C] or [1,C,H,W] with 1, 3 or 4 channels, "
        f"and {value.name!r} is {value.type}"
    )


def _decoded(path: Path, width: int | None, height: int | None, mode: str) -> Array:
    """The pixels [H, W, C] from 0 to 255, upright."""
    pillow, operations = (
        import_extra(f"PIL.{name}", "a picture", "images") for name in ("Image", "ImageOps")
    )
    try:
        with pillow.open(path) as stored:
            picture = operations.exif_transpose(stored)
        if picture.mode.startswith("I"):  # Pillow would clip these
            levels = np.rint(np.asarray(picture) / _LEVELS_IN_16_BITS)
            picture = pillow.fromarray(levels.astype(np.uint8))
        size = width or picture.width, height or picture.height
        picture = picture.convert(mode).resize(size, pillow.Resampling.BILINEAR)
    except (OSError, ValueError, SyntaxError, pillow.DecompressionBombError) as error:
        raise DataError(f"not a readable picture ({error})") from error
    return np.atleast_3d(np.asarray(picture))


def _per_channel(
    given: float | Sequence[float] | None, default: float, pixels: Array, flag: str
) -> Array:
    numbers = np.ravel(default if given is None else given).astype(np.float32)
    if numbers.size not in (1, pixels.shape[2]) or not np.isfinite(numbers).all():
        raise UsageError(f"{flag} needs one number, or one for each of {pixels.shape[2]} channels")
    return numbers
