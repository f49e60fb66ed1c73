"""Decodes the formats that Pillow opens. Only pixels.py imports it, and only when it is needed."""

import logging
import warnings
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, UnidentifiedImageError

from mmtrain import limits
from mmtrain.data.raster import ORIENTATION_TAG, BandAxis, Raster, bands_last, check_size, upright_size
from mmtrain.errors import BadValue

# Set once, for the process: `warnings.catch_warnings` is not safe in threads.
warnings.filterwarnings("ignore", module=r"PIL\.")
logging.getLogger("imagecodecs").setLevel(logging.CRITICAL)
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, limits.IMAGE_PIXELS)

_PNG_DEPTH_OFFSET = 24
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "P", "I", "F", "I;16", "I;16B", "I;16L")


def size(file: BinaryIO, band_axis: BandAxis = None) -> tuple[int, int]:
    with _open(file) as image:
        return upright_size((image.height, image.width), _orientation(image))


def decode(file: BinaryIO, band_axis: BandAxis = None, at_least: tuple[int, int] | None = None) -> Raster:
    depth = file.read(_PNG_DEPTH_OFFSET + 1)[-1]
    with _open(file) as image:
        orientation = _orientation(image)
        if image.format == "PNG" and (depth == 16 or image.mode in ("1", "L") and image.has_transparency_data):
            return _exact_png(file, orientation)
        if image.format == "PPM" and image.mode == "RGB" and _is_deep(image):
            return _exact_ppm(file)
        if at_least:
            height, width = upright_size(at_least, orientation)
            image.draft(None, (width, height))
        image.decodermaxblock = 1 << 22  # type: ignore[attr-defined]  # Few calls, so threads seldom wait for the GIL.
        image.load()
        return _raster(image, orientation)


def _open(file: BinaryIO) -> Image.Image:
    try:
        image = Image.open(file)
    except UnidentifiedImageError:
        raise BadValue("it is damaged, or in no known image format") from None
    except Image.DecompressionBombError:
        raise BadValue(f"it is past the limit of {limits.IMAGE_PIXELS:,} pixels. Cut it into tiles") from None
    if image.format == "EPS":
        raise BadValue("it is PostScript, which only another program could draw. Save it as PNG")
    check_size(image.height, image.width)
    return image


def _orientation(image: Image.Image) -> int:
    if image.format == "TIFF":  # Pillow turns these itself.
        return 1
    try:
        return int(Image.Image.getexif(image).get(ORIENTATION_TAG, 1))  # A PNG's own getexif decodes the pixels.
    except Exception:  # Damaged metadata leaves the pixels good.
        return 1


def _exact_png(file: BinaryIO, orientation: int) -> Raster:
    """Pillow cuts 16-bit colour to 8 bits, and misses the transparent grey of files below 8."""
    import imagecodecs

    file.seek(0)
    values = bands_last(imagecodecs.png_decode(file.read()), "last")
    return Raster(values, orientation, alpha="straight" if values.shape[2] in (2, 4) else None)


def _is_deep(ppm: Any) -> bool:
    """Whether its largest value, which Pillow keeps only where that is not 255, needs 16 bits."""
    return ppm.tile[0].codec_name != "raw" and ppm.tile[0].args[-1] > 255


def _exact_ppm(file: BinaryIO) -> Raster:
    """Pillow cuts 16-bit colour to 8 bits here too."""
    import cv2

    file.seek(0)
    values = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise BadValue("it is cut short")
    return Raster(values[..., ::-1])


def _raster(image: Image.Image, orientation: int) -> Raster:
    transparent = image.has_transparency_data
    if image.mode == "P":
        return Raster(_values(image), orientation, _palette(image, transparent), "straight" if transparent else None)
    if image.mode not in _PLAIN_MODES or transparent and image.mode in ("L", "RGB"):
        image = image.convert(("L" if image.mode in ("1", "L") else "RGB") + "A" * transparent)
    return Raster(_values(image), orientation, alpha="straight" if image.mode in ("LA", "RGBA") else None)


def _values(image: Image.Image) -> np.ndarray:
    widened = image.format == "PPM" and image.mode == "I"  # Pillow gives 16-bit PGM files 32 bits.
    return bands_last(np.asarray(image, np.uint16 if widened else None), "last")


def _palette(image: Image.Image, transparent: bool) -> np.ndarray:
    """All 256 colours, found by letting Pillow draw each index."""
    ramp = image.crop((0, 0, 256, 1))
    ramp.frombytes(bytes(range(256)))
    return np.asarray(ramp.convert("RGBA" if transparent else "RGB"))[0]
