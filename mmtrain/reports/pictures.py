"""Small pictures of arrays and masks, for people to look at."""

import base64
import colorsys
import io

import numpy as np
from PIL import Image

SIDE, OPACITY = 128, 0.55


def thumbnail(array: np.ndarray, side: int = SIDE) -> Image.Image:
    """An (H, W) or (H, W, bands) array as an RGB picture whose longer side is `side`.

    The first three bands are the colours; with fewer, the first is grey. Values other than uint8 are stretched to the
    range of most of them, and NaN is black. Small images keep their square pixels.
    """
    array = np.atleast_3d(array)
    size = _fitted(array.shape, side)
    step = max(1, max(array.shape[:2]) // (2 * side))
    bands = _bytes(array[::step, ::step, : 3 if array.shape[2] >= 3 else 1])
    image = Image.fromarray(bands if bands.shape[2] == 3 else bands[:, :, 0]).convert("RGB")
    return image.resize(size, Image.Resampling.NEAREST if max(image.size) < side else Image.Resampling.BILINEAR)


def overlay(image: Image.Image, mask_ids: np.ndarray) -> Image.Image:
    """A `thumbnail` tinted with the colour of each pixel's class. The mask has any size; negative ids stay clear."""
    axes = zip(mask_ids.shape, (image.height, image.width), strict=False)
    rows, columns = ((2 * np.arange(new) + 1) * old // (2 * new) for old, new in axes)
    ids = mask_ids[rows[:, None], columns].reshape(image.height, image.width)
    present, places = np.unique(ids, return_inverse=True)
    tint = np.array([class_colour(int(each)) for each in present])[places.reshape(ids.shape)]
    blend = np.where(ids < 0, 0, OPACITY)[:, :, None]
    return Image.fromarray(
        (np.asarray(image.convert("L").convert("RGB")) * (1 - blend) + tint * blend).astype(np.uint8)
    )


def class_colour(class_id: int) -> tuple[int, int, int]:
    """A class's colour in overlays. Class 0, usually the background, is dark; neighbours are far apart in hue."""
    red, green, blue = colorsys.hsv_to_rgb((0.47 + 0.618 * class_id) % 1, 0.85, 1) if class_id else (0.1, 0.12, 0.25)
    return round(255 * red), round(255 * green), round(255 * blue)


def data_url(image: Image.Image) -> str:
    """The picture as the `src` of an `<img>`: PNG if it has few colours, else JPEG."""
    kind = "png" if image.getcolors(1024) else "jpeg"
    image.save(file := io.BytesIO(), kind, quality=85, compress_level=3)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def _fitted(shape: tuple[int, ...], side: int) -> tuple[int, int]:
    scale = side / max(shape[:2])
    return max(1, round(shape[1] * scale)), max(1, round(shape[0] * scale))


def _bytes(array: np.ndarray) -> np.ndarray:
    if array.dtype == np.uint8:
        return array
    values = array.astype(np.float64)
    known = values[np.isfinite(values)]
    low, high = np.percentile(known, [1, 99]) if known.size else (0, 1)
    if low == high:
        low, high = known.min(), known.max()
    return (np.nan_to_num((values - low) / (high - low or 1)).clip(0, 1) * 255).round().astype(np.uint8)
