"""The options that image, array and mask files call for."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from mmtrain.data.pixels import image_size, read_mask
from mmtrain.errors import BadValue
from mmtrain.survey.draft import Entry
from mmtrain.survey.samples import spread

HEADERS, DECODED = 3000, 6
HUGE_PIXELS = 1024 * 1024
SIDE, WHOLE_SIDE = 128, 256
"""The side of a resized image or a patch; the longest side that a U-Net trains on uncut."""
FEW_VALUES = 32


def _readable(read: Callable[[str], Any], paths: Sequence[str], most: int) -> list[Any]:
    found = []
    for path in spread(paths, most):
        with suppress(BadValue, OSError, ValueError, EOFError):
            found.append(read(path))
    return found


def _sizes(paths: Sequence[str]) -> Counter[tuple[int, int]]:
    return Counter(_readable(image_size, paths, HEADERS))


def _described(sizes: Counter[tuple[int, int]]) -> str:
    small, large = ("{}x{}".format(*pick(sizes, key=math.prod)) for pick in (min, max))
    return small if len(sizes) == 1 else f"{len(sizes):,} sizes, from {small} to {large}"


def _median(sizes: Counter[tuple[int, int]]) -> list[int]:
    return np.median(list(sizes.elements()), axis=0).astype(int).tolist()


def _common_size(height: int, width: int) -> list[int]:
    """The usual size if it is small, else about SIDE squared pixels in about its shape."""
    if height * width <= SIDE**2:
        return [height, width]
    if max(height, width) <= 1.5 * min(height, width):
        return [SIDE, SIDE]
    return [max(8, round(side * SIDE / math.sqrt(height * width) / 8) * 8) for side in (height, width)]


def _are_arrays(paths: Sequence[str]) -> bool:
    """Whether `.npy` files hold vectors or sequences rather than pictures."""
    if not all(path.lower().endswith(".npy") for path in paths):
        return False
    shapes = _readable(lambda path: np.load(path, mmap_mode="r").shape, paths, 50)
    if any(len(shape) != 2 for shape in shapes):
        return any(len(shape) not in (2, 3) for shape in shapes)
    heights, widths = {shape[0] for shape in shapes}, {shape[1] for shape in shapes}
    return len(widths) == 1 and (len(heights) > 1 or min(widths) < 8)


def file_input(paths: Sequence[str]) -> tuple[dict[str, Any], str]:
    """The options of an input that is read from these files, and a remark."""
    if _are_arrays(paths):
        return {"type": "array"}, ""
    if not (sizes := _sizes(paths)):
        return {"type": "image"}, ""
    if len(sizes) == 1 and math.prod(_median(sizes)) <= HUGE_PIXELS:
        return {"type": "image"}, f"{_described(sizes)}, not resized"
    return {"type": "image", "size": _common_size(*_median(sizes))}, f"{_described(sizes)}; see also fit: crop or pad"


def patches(paths: Sequence[str]) -> list[Entry]:
    """The `examples` line for images with masks, if they are large or differ in size."""
    sizes = _sizes(paths)
    if not sizes or (len(sizes) == 1 and max(_median(sizes)) <= WHOLE_SIDE):
        return []
    size = [min(SIDE, max(8, side // 8 * 8)) for side in _median(sizes)]
    per_row = min(64, math.ceil(math.prod(_median(sizes)) / math.prod(size)))
    note = f"images: {_described(sizes)}; scored whole"
    return [Entry("examples", {"type": "patches", "size": size, "per_row": per_row}, note)]


def _is_flat(mask: np.ndarray) -> bool:
    """Whether a few values fill nearly all of a picture, or most pixels are as their neighbours."""
    counts = np.unique(mask[::2, ::2, 0], return_counts=True)[1]
    return len(counts) <= FEW_VALUES or (mask[1:] == mask[:-1]).mean() > 0.9


def _is_blurred(mask: np.ndarray) -> bool:
    """Whether a picture is black and white with shades at the edges, as a JPEG of a mask is."""
    shades = np.unique(mask)
    is_extreme = (mask < 64) | (mask >= 192)
    return len(shades) > FEW_VALUES // 2 and 192 <= shades[-1] <= 255 and is_extreme.mean() > 0.9


def look_like_masks(paths: Sequence[str]) -> bool:
    masks = _readable(read_mask, paths, DECODED)
    return bool(masks) and all(_is_flat(mask) or _is_blurred(mask) for mask in masks)


def mask_target(paths: Sequence[str]) -> tuple[dict[str, Any], str]:
    """The options of a mask that is read from these files, and a remark."""
    if any(map(_is_blurred, _readable(read_mask, paths, DECODED))):
        classes = {"background": [0, 127], "object": [128, 255]}
        return {"type": "mask", "classes": classes}, "the masks have shades at their edges"
    return {"type": "mask"}, "to name the classes, add classes: {NAME: VALUE}"
