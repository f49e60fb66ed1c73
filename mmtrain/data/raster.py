"""An image as its file stores it, and the steps from there to plain, upright pixels."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mmtrain import limits
from mmtrain.errors import BadValue

BandAxis = Literal["first", "last"] | None

ORIENTATION_TAG = 274
_COLOUR_BANDS = 4


@dataclass(frozen=True)
class Raster:
    """What a decoder returns."""

    values: np.ndarray
    """(H, W, bands), as stored."""
    orientation: int = 1
    """The EXIF code for how to turn the values upright."""
    palette: np.ndarray | None = None
    """The colour of each index, where the values are indices."""
    alpha: Literal["straight", "premultiplied"] | None = None
    """The kind of alpha in the last band of the colours, if it holds that."""

    def on_white(self) -> np.ndarray:
        return self._shown(_on_white(self._colours, self.alpha == "premultiplied") if self.alpha else self._colours)

    def without_alpha(self) -> np.ndarray:
        return self._shown(self._colours[..., :-1] if self.alpha else self._colours)

    def indices(self) -> np.ndarray | None:
        return None if self.palette is None else _upright(self.values, self.orientation)

    @property
    def _colours(self) -> np.ndarray:
        return self.values if self.palette is None else self.palette

    def _shown(self, colours: np.ndarray) -> np.ndarray:
        indices = self.indices()
        return _upright(colours, self.orientation) if indices is None else colours.take(indices[..., 0], axis=0)


def bands_last(array: np.ndarray, band_axis: BandAxis) -> np.ndarray:
    """A 2-D or 3-D array as (H, W, bands). Unless told, the bands are first only if that axis is clearly smallest."""
    if array.ndim == 2:
        return array[..., None]
    return np.moveaxis(array, 0, -1) if _bands_are_first(array.shape, band_axis) else array


def plane_size(shape: tuple[int, ...], band_axis: BandAxis) -> tuple[int, int]:
    """The height and width that `bands_last` gives an array of `shape`."""
    first = len(shape) != 2 and _bands_are_first(shape, band_axis)
    return (shape[1], shape[2]) if first else (shape[0], shape[1])


def _bands_are_first(shape: tuple[int, ...], band_axis: BandAxis) -> bool:
    if len(shape) != 3:
        raise BadValue(f"an image needs 2 or 3 axes, but the array has the shape {shape}")
    if band_axis:
        return band_axis == "first"
    first, side = shape[0], min(shape[1:])
    return shape[2] > _COLOUR_BANDS and (2 * first <= side or first <= _COLOUR_BANDS and first < side)


def check_size(height: int, width: int, bands: int = 1) -> None:
    """Refuse an image from its header. Every four bands count as one more picture of the same size."""
    if not height * width * bands:
        raise BadValue("it has no pixels")
    if height * width * math.ceil(bands / _COLOUR_BANDS) > limits.IMAGE_PIXELS:
        size = f"{height:,} x {width:,}" + f" x {bands:,}" * (bands > _COLOUR_BANDS)
        raise BadValue(f"it is {size}, past the limit of {limits.IMAGE_PIXELS:,} pixels. Cut it into tiles")


def upright_size(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    return (size[1], size[0]) if orientation in (5, 6, 7, 8) else size


def _upright(array: np.ndarray, orientation: int) -> np.ndarray:
    """The array turned upright, contiguous and in native byte order."""
    array = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    if orientation not in range(2, 9):
        return array
    pixels = array.view(f"V{array.shape[2] * array.itemsize}")  # Whole pixels copy faster than their bands.
    pixels = pixels.swapaxes(0, 1) if orientation >= 5 else pixels
    pixels = pixels[::-1] if orientation in (3, 4, 7, 8) else pixels
    pixels = pixels[:, ::-1] if orientation in (2, 3, 6, 7) else pixels
    return pixels.copy().view(array.dtype)


def _on_white(colours: np.ndarray, premultiplied: bool) -> np.ndarray:
    white, bands, alpha = np.iinfo(colours.dtype).max, colours[..., :-1], colours[..., -1:]
    if alpha.min() == white:
        return bands
    cover = alpha.astype(np.uint16 if colours.itemsize == 1 else np.uint32)
    shown = bands if premultiplied else (bands * cover + white // 2) // white
    return np.minimum(shown + (white - cover), white).astype(colours.dtype)
