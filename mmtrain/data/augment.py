"""Random changes to an image: all the geometry as one warp, then the colour."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat

from mmtrain.spec import Spec

Share = Annotated[float, Field(ge=0, lt=1)]
QUARTER_TURN = np.array([[0, -1], [1, 0]])


class Augment(Spec):
    """Each amount is the most that a draw can change, either way."""

    flip: Literal["horizontal", "vertical", "both"] | None = None
    """Mirror half of the examples."""
    quarter_turns: bool = False
    """Turn by any multiple of 90 degrees; of 180 where the image is not square."""
    rotate: NonNegativeFloat = 0
    """Degrees."""
    shear: Share = 0
    """Slant, as a share of the other side."""
    scale: Share = 0
    """Zoom in or out by this share."""
    shift: Share = 0
    """Move by this share of each side."""
    crop: Share = 0
    """Cut away this share of each side, at a random place, and enlarge the rest."""
    brightness: NonNegativeFloat = 0
    """Add to all bands, in standard deviations of the image."""
    contrast: Share = 0
    """Widen or narrow the spread of values by this share."""
    color: NonNegativeFloat = 0
    """Add to each band on its own, in standard deviations of the image."""

    def draw(self, height: int, width: int, rng: np.random.Generator) -> np.ndarray:
        """The 2x3 matrix that says where each new pixel comes from."""
        angle, shear_x, shear_y, zoom, mirror_x, mirror_y, turns, cut, *place = rng.uniform(-1, 1, 12)
        cos, sin = np.cos(np.radians(angle * self.rotate)), np.sin(np.radians(angle * self.rotate))
        kept = 1 - self.crop * abs(cut)
        linear = np.array([[cos, -sin], [sin, cos]]) @ [[1, shear_x * self.shear], [shear_y * self.shear, 1]]
        linear *= kept / (1 + zoom * self.scale)
        linear[:, 0] *= -1 if self.flip in ("horizontal", "both") and mirror_x < 0 else 1
        linear[:, 1] *= -1 if self.flip in ("vertical", "both") and mirror_y < 0 else 1
        if self.quarter_turns:
            linear = linear @ np.linalg.matrix_power(QUARTER_TURN, int(2 * turns + 2) * (1 if height == width else 2))
        sides = np.array([width, height])
        offset = sides * (np.array(place[:2]) * self.shift + np.array(place[2:]) * (1 - kept) / 2)
        centre = (sides - 1) / 2
        return np.column_stack([linear, centre + offset - linear @ centre])

    def recolor(self, image: np.ndarray, rng: np.random.Generator) -> None:
        """Change the colours of a float image in place."""
        if not (self.brightness or self.contrast or self.color):
            return
        sample = image[::4, ::4]
        brightness, contrast, *bands = rng.uniform(-1, 1, 2 + image.shape[2])
        gain = 1 + contrast * self.contrast
        offset = sample.mean() * (1 - gain) + sample.std() * (
            brightness * self.brightness + np.array(bands) * self.color
        )
        lines = image.reshape(len(image), -1)
        lines *= np.float32(gain)
        lines += np.tile(offset.astype(np.float32), image.shape[1])


def warp(array: np.ndarray, matrix: np.ndarray, reflect: bool) -> np.ndarray:
    """An image warped smoothly, or a mask of ids by nearest neighbour. Edges are reflected or else extended."""
    import cv2

    if array.ndim == 3 and array.shape[2] > 4:
        return np.dstack([warp(array[:, :, band : band + 4], matrix, reflect) for band in range(0, array.shape[2], 4)])
    is_mask = array.dtype.kind != "f"
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if is_mask else cv2.INTER_LINEAR)
    border = cv2.BORDER_REFLECT if reflect else cv2.BORDER_REPLICATE
    source = np.ascontiguousarray(array, np.float32)
    warped = cv2.warpAffine(source, matrix, array.shape[1::-1], flags=flags, borderMode=border)
    return warped.reshape(array.shape).astype(array.dtype, copy=False)
