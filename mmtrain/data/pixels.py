"""Reads image files, for training and prediction alike. The content decides the format, not the suffix."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import BinaryIO

import numpy as np

from mmtrain.data.raster import BandAxis, Raster, bands_last
from mmtrain.errors import BadValue

__all__ = ["IMAGE_SUFFIXES", "bands_last", "image_size", "read_image", "read_mask", "read_palette_indices"]

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".bmp", ".webp", ".avif", ".jp2", ".tga"}
    | {".pbm", ".pgm", ".ppm", ".pnm", ".tif", ".tiff", ".npy"}
)

_DECODERS = {b"II*\0": "tiff", b"MM\0*": "tiff", b"II+\0": "tiff", b"MM\0+": "tiff", b"\x93NUM": "npy"}
"""The module for a file's first bytes. Any other goes to `pictures`."""


def read_image(path: str, band_axis: BandAxis = None, at_least: tuple[int, int] | None = None) -> np.ndarray:
    """Upright (H, W, bands) pixels, on white, in the file's own dtype and range. The array may be read-only.

    `band_axis` is for files that do not say where their bands are. With `at_least`, an upright height and width, a
    large JPEG comes back at a half, a quarter or an eighth of its size, but no smaller than that.
    """
    return _decode(path, band_axis, at_least).on_white()


def read_mask(path: str) -> np.ndarray:
    """Upright (H, W, 1) values or (H, W, 3) colours. A palette file gives its colours; alpha is dropped."""
    mask = _decode(path).without_alpha()
    if mask.shape[2] not in (1, 3):
        raise BadValue(f"{path} has {mask.shape[2]} bands, but a mask needs one band of values or three of colours.")
    return mask


def read_palette_indices(path: str) -> np.ndarray | None:
    """The upright (H, W, 1) indices of a palette file, or None for any other image."""
    return _decode(path).indices()


def image_size(path: str, band_axis: BandAxis = None) -> tuple[int, int]:
    """The upright height and width, from the header."""
    with _opened(path) as (file, decoder):
        return decoder.size(file, band_axis)


def _decode(path: str, band_axis: BandAxis = None, at_least: tuple[int, int] | None = None) -> Raster:
    with _opened(path) as (file, decoder):
        return decoder.decode(file, band_axis, at_least)


@contextmanager
def _opened(path: str) -> Iterator[tuple[BinaryIO, ModuleType]]:
    """The file and its decoder. Whatever goes wrong with the file is a `BadValue` that names it."""
    try:
        with open(path, "rb") as file:
            if not (start := file.read(4)):
                raise BadValue("it is empty")
            file.seek(0)
            yield file, importlib.import_module(f"mmtrain.data.{_DECODERS.get(start, 'pictures')}")
    except FileNotFoundError:
        raise BadValue(f"There is no file {path}.") from None
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # Decoders raise errors of many types for a damaged file.
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise BadValue(f"{path} cannot be read as an image: {reason.rstrip('.')}.") from error
