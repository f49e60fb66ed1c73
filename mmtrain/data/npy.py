"""Decodes an image that NumPy saved, never through pickle."""

import math
from typing import BinaryIO

import numpy as np

from mmtrain.data.raster import BandAxis, Raster, bands_last, check_size, plane_size
from mmtrain.errors import BadValue


def size(file: BinaryIO, band_axis: BandAxis = None) -> tuple[int, int]:
    short = np.lib.format.read_magic(file) == (1, 0)
    shape, _, dtype = (np.lib.format.read_array_header_1_0 if short else np.lib.format.read_array_header_2_0)(file)
    if dtype.kind not in "buif":
        raise BadValue(f"it holds values of type {dtype}, not numbers")
    height, width = plane_size(shape, band_axis)
    check_size(height, width, math.prod(shape) // max(height * width, 1))
    return height, width


def decode(file: BinaryIO, band_axis: BandAxis = None, at_least: tuple[int, int] | None = None) -> Raster:
    size(file, band_axis)
    file.seek(0)
    values = bands_last(np.load(file, allow_pickle=False), band_axis)
    return Raster(values * np.uint8(255) if values.dtype == bool else values)
