"""Decodes TIFF of any depth and number of bands. Only pixels.py imports it, and only when it is needed."""

import logging
import math
from typing import Any, BinaryIO, Literal

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile

from mmtrain.data import pictures
from mmtrain.data.raster import ORIENTATION_TAG, BandAxis, Raster, check_size, upright_size
from mmtrain.errors import BadValue

logging.getLogger("tifffile").setLevel(logging.CRITICAL)

_FAX = (COMPRESSION.CCITTRLE, COMPRESSION.CCITTFAX3, COMPRESSION.CCITTFAX4)


def size(file: BinaryIO, band_axis: BandAxis = None) -> tuple[int, int]:
    with TiffFile(file) as tiff:
        stack = _stack(tiff, band_axis)
        return upright_size(_plane_size(stack[0], band_axis), _orientation(stack[0].keyframe))


def decode(file: BinaryIO, band_axis: BandAxis = None, at_least: tuple[int, int] | None = None) -> Raster:
    """Pages of the first page's size become bands; thumbnails and overviews are left out."""
    with TiffFile(file) as tiff:
        stack = _stack(tiff, band_axis)
        _check_complete(tiff, stack)
        page = stack[0].keyframe
        if _needs_pillow(page):
            file.seek(0)
            return pictures.decode(file)
        parts = [_values(series, band_axis) for series in stack]
        values = parts[0] if len(parts) == 1 else np.dstack(parts)
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None and values.shape[2] == 1:
            colours = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
            return Raster(
                values.astype(np.uint8) if values.dtype == bool else values,
                _orientation(page),
                colours.astype(np.uint8),
            )
        return Raster(_brightness(values, page), _orientation(page), alpha=_alpha(values, page))


def _stack(tiff: TiffFile, band_axis: BandAxis) -> list[Any]:
    if not tiff.series:
        raise BadValue("it is cut short, or holds no image")
    first = tiff.series[0]
    alike = [
        each for each in tiff.series if (each.shape, each.axes, each.dtype) == (first.shape, first.axes, first.dtype)
    ]
    height, width = _plane_size(first, band_axis)
    check_size(height, width, len(alike) * math.prod(first.shape) // max(height * width, 1))
    return alike


def _check_complete(tiff: TiffFile, stack: list[Any]) -> None:
    """tifffile would fill what is missing with zeros, and drop the pages that are gone."""
    handle, pages = tiff.filehandle, [page for series in stack for page in series]
    handle.seek(tiff.pages.next_page_offset or 0)
    pages_lost = int.from_bytes(handle.read(tiff.tiff.offsetsize), "little" if tiff.byteorder == "<" else "big")
    ends = (sum(part) for page in pages if page for part in zip(page.dataoffsets, page.databytecounts, strict=True))
    if pages_lost >= handle.size or None in pages or not 0 < max(ends, default=0) <= handle.size:
        raise BadValue("it is cut short")


def _needs_pillow(page: Any) -> bool:
    """Whether the pixels are coded in a way that tifffile does not turn into grey or RGB."""
    ycbcr = page.photometric == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.JPEG
    return ycbcr or page.compression in _FAX or page.photometric in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB)


def _plane_axes(series: Any, band_axis: BandAxis) -> tuple[int, int]:
    """The axes of height and width. An (H, W, bands) array saved without naming its axes has a page for each row."""
    if series.axes == "QYX":
        bands_look_last = series.shape[2] < min(series.shape[:2])
        if band_axis == "last" or band_axis is None and bands_look_last:
            return 0, 1
    return series.axes.index("Y"), series.axes.index("X")


def _plane_size(series: Any, band_axis: BandAxis) -> tuple[int, int]:
    rows, columns = _plane_axes(series, band_axis)
    return series.shape[rows], series.shape[columns]


def _values(series: Any, band_axis: BandAxis) -> np.ndarray:
    array = np.moveaxis(series.asarray(maxworkers=1), _plane_axes(series, band_axis), (0, 1))
    return array.reshape(*_plane_size(series, band_axis), -1)


def _orientation(page: Any) -> int:
    return int(page.tags.valueof(ORIENTATION_TAG, 1))


def _brightness(values: np.ndarray, page: Any) -> np.ndarray:
    """Values in which more is lighter."""
    bilevel = values.dtype == bool
    values = values * np.uint8(255) if bilevel else values
    # tifffile marks the boolean arrays that it saves as white-is-zero, but means them as they are.
    if page.photometric == PHOTOMETRIC.MINISWHITE and values.dtype.kind == "u" and not (bilevel and page.is_shaped):
        return (255 if bilevel else 2**page.bitspersample - 1) - values
    return values


def _alpha(values: np.ndarray, page: Any) -> Literal["straight", "premultiplied"] | None:
    """The kind of alpha that the last band holds.

    Writers declare the fourth band of any array to be alpha, near infrared too. So the declaration counts only if most
    of the pixels that show are fully opaque or, in 8 bits, as opaque as any. Those of a measured band are not.
    """
    colour_bands = 3 if page.photometric == PHOTOMETRIC.RGB else 1
    if values.shape[2] != colour_bands + 1 or len(page.extrasamples) != 1 or values.dtype not in (np.uint8, np.uint16):
        return None
    band = values[..., -1]
    if 2 * np.count_nonzero(band == (band.max() if band.itemsize == 1 else 2**16 - 1)) < np.count_nonzero(band):
        return None
    if page.extrasamples[0] == EXTRASAMPLE.ASSOCALPHA:
        return "premultiplied"
    return "straight" if page.extrasamples[0] == EXTRASAMPLE.UNASSALPHA else None
