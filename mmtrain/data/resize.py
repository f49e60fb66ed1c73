"""Brings an image or a mask to a size. Training and prediction share it, so they see the same pixels."""

from typing import Any, Literal

import numpy as np

Fit = Literal["stretch", "crop", "pad"]
Region = tuple[slice, slice]

_OPENCV_TYPES = (np.uint8, np.uint16, np.int16, np.float32, np.float64)
_OPENCV_BANDS = 4


def placement(shape: tuple[int, ...], size: tuple[int, ...], fit: Fit) -> tuple[Region, Region]:
    """The region of an image of `shape`, and the region of its resized self, that show the same thing."""
    source = _largest_within(shape, size) if fit == "crop" else shape
    result = _largest_within(size, shape) if fit == "pad" else size
    return _centred(source, shape), _centred(result, size)


def resize(array: np.ndarray, size: tuple[int, ...], fit: Fit, *, nearest: bool = False, fill: Any = 0) -> np.ndarray:
    """An (H, W, bands) array at `size`, in its own dtype. `nearest` makes up no values; `fill` is what pads."""
    if array.shape[:2] == tuple(size):
        return array
    source, (rows, columns) = placement(array.shape, size, fit)
    scale = _nearest if nearest else _smooth
    scaled = scale(array[source], rows.stop - rows.start, columns.stop - columns.start)
    if scaled.shape[:2] == tuple(size):
        return scaled
    padded = np.full((*size, array.shape[2]), fill, array.dtype)
    padded[rows, columns] = scaled
    return padded


def _largest_within(frame: tuple[int, ...], proportions: tuple[int, ...]) -> tuple[int, int]:
    scale = min(frame[0] / proportions[0], frame[1] / proportions[1])
    return max(1, round(proportions[0] * scale)), max(1, round(proportions[1] * scale))


def _centred(inner: tuple[int, ...], frame: tuple[int, ...]) -> Region:
    top, left = (frame[0] - inner[0]) // 2, (frame[1] - inner[1]) // 2
    return slice(top, top + inner[0]), slice(left, left + inner[1])


def _nearest(array: np.ndarray, height: int, width: int) -> np.ndarray:
    def centres(old: int, new: int) -> np.ndarray:
        return (2 * np.arange(new) + 1) * old // (2 * new)

    return array.take(centres(array.shape[0], height), axis=0).take(centres(array.shape[1], width), axis=1)


def _smooth(array: np.ndarray, height: int, width: int) -> np.ndarray:
    if array.dtype not in _OPENCV_TYPES:
        scaled = _smooth(array.astype(np.float64), height, width)
        return scaled.astype(array.dtype) if array.dtype.kind == "f" else _rounded(scaled, array)
    starts = range(0, array.shape[2], _OPENCV_BANDS)
    return np.dstack([_smooth_few(array[..., start : start + _OPENCV_BANDS], height, width) for start in starts])


def _rounded(scaled: np.ndarray, original: np.ndarray) -> np.ndarray:
    """Whole numbers again, kept below the top of their type, where they would wrap around."""
    top = np.nextafter(float(original.max()), 0) if original.max() > 2**53 else original.max()
    return np.rint(scaled).clip(original.min(), top).astype(original.dtype)


def _smooth_few(array: np.ndarray, height: int, width: int) -> np.ndarray:
    """Average along the axes that shrink, then interpolate along those that grow."""
    import cv2

    shrunk = min(width, array.shape[1]), min(height, array.shape[0])
    array = cv2.resize(array, shrunk, interpolation=cv2.INTER_AREA)
    return array if shrunk == (width, height) else cv2.resize(array, (width, height), interpolation=cv2.INTER_LINEAR)
