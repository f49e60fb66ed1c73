"""The `image` type."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from mmtrain.data.arrays import fits, pad_stack
from mmtrain.data.augment import Augment
from mmtrain.data.normalize import Normalized
from mmtrain.data.rows import numeric_array
from mmtrain.errors import BadValue, UserError, some
from mmtrain.spec import learned

Fit = Literal["stretch", "crop", "pad"]
DEPTH_FACTORS = {("uint8", "uint16"): 257, ("uint16", "uint8"): 1 / 257}


class Image(Normalized):
    """An image of any band count and bit depth, from a file, a reader or an array."""

    stored: ClassVar[bool] = True
    kind: ClassVar[str] = "image"

    size: tuple[PositiveInt, PositiveInt] | None = None
    """[height, width]. Without it nothing is resized."""
    fit: Fit = "stretch"
    """How another shape becomes `size`: stretched, cropped at the centre, or padded."""
    bands: list[NonNegativeInt] | None = None
    """The bands to keep, from 0; by default all."""
    band_axis: Literal["first", "last"] | None = None
    """Where arrays keep their bands; by default the first axis if it is clearly the shortest, else the last."""
    nodata: float | None = None
    """A pixel value that means no data. Like NaN, it is left out of the statistics and reaches the model as 0."""
    augment: Augment | None = None
    """Random changes to training examples."""

    any_size: bool = learned(False)
    """Whether rows may differ in size, because examples are cut from them."""
    pixel_type: str = learned("")

    def parse(self, cell: Any, decimal: str) -> np.ndarray:
        from mmtrain.data.pixels import bands_last, read_image
        from mmtrain.data.resize import resize

        if isinstance(cell, str):
            pixels = read_image(cell, self.band_axis, self.size)
        else:
            pixels = bands_last(numeric_array(cell, ranks=(2, 3)), self.band_axis)
        if self.bands is not None:
            if max(self.bands) >= pixels.shape[2]:
                raise BadValue(f"`bands` asks for band {max(self.bands)}, but the image has {pixels.shape[2]}, from 0")
            pixels = pixels[:, :, self.bands]
        if self.size is None:
            return pixels
        if self.nodata is not None:  # As NaN, no-data pixels cannot blend into their neighbours as false values.
            pixels = np.where(pixels == self.nodata, np.float32("nan"), pixels.astype(np.float32))
        return resize(pixels, self.size, self.fit)

    def cache_key(self) -> Any:
        return [self.type, self.size, self.fit, self.bands, self.band_axis, self.nodata]

    def missing(self, array: np.ndarray) -> np.ndarray | None:
        gaps = super().missing(array)
        return gaps if self.nodata is None else (array == self.nodata) | (False if gaps is None else gaps)

    def learn(self, values: Sequence[np.ndarray]) -> Self:
        sizes = Counter(value.shape[:2] for value in values).most_common()
        if len(sizes) > 1 and not self.any_size and not self.reader:
            seen = some(f"{height}x{width} ({count:,})" for (height, width), count in sizes)
            raise UserError(
                f"The images of {self.name} differ in size (height x width): {seen}. Set data.inputs.{self.name}.size, "
                f"as in 'data.inputs.{self.name}.size=[128,128]', with fit: stretch, crop or pad."
            )
        band_counts = Counter(value.shape[2] for value in values)
        bands = 3 if set(band_counts) == {1, 3} else band_counts.most_common(1)[0][0]
        types = Counter(value.dtype.name for value in values)
        pixel_type = "uint16" if set(types) == {"uint8", "uint16"} else types.most_common(1)[0][0]
        shaped = self.but(shape=(*((None, None) if self.any_size else sizes[0][0]), bands), pixel_type=pixel_type)
        return shaped.measure(shaped._conformed(value) for value in values if value.shape[2] in (1, bands))

    def learn_shared(self, columns: Sequence[Sequence[np.ndarray]]) -> Self:
        if len(sizes := {values[0].shape[:2] for values in columns}) > 1 and not self.any_size:
            raise UserError(
                f"{self.name} shares its tower with images of another size: {some(sorted(sizes))}. Give each input "
                "the same `size`, or its own tower, as model=dual_cnn does."
            )
        return super().learn_shared(columns)

    def _conformed(self, pixels: np.ndarray) -> np.ndarray:
        """Grey among colour images, and 8 bits among 16, as the others are."""
        if pixels.shape[2] == 1 and self.shape[2] == 3:
            pixels = np.broadcast_to(pixels, (*pixels.shape[:2], 3))
        elif pixels.shape[2] == 3 and self.shape[2] == 1 and not self.reader:
            pixels = (pixels @ np.array([[0.299], [0.587], [0.114]])).round().astype(pixels.dtype)
        if not self.reader and (factor := DEPTH_FACTORS.get((pixels.dtype.name, self.pixel_type))):
            pixels = (pixels * np.float32(factor)).round().astype(self.pixel_type)
        return pixels

    def encode(self, values: Sequence[np.ndarray]) -> list[np.ndarray]:
        images = [self._conformed(value) for value in values]
        for image in images:
            if not fits(image.shape, self.shape):
                advice = f"Set data.inputs.{self.name}.size" if image.shape[2] == self.shape[2] else "Set `bands`"
                raise BadValue(f"its shape is {image.shape}, but training's is {self.shape}. {advice}, or mend it")
        return images

    def collate(self, encoded: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        if len({image.shape for image in encoded}) > 1:
            return pad_stack([self.normalized(image) for image in encoded], self.dtype)
        batch = np.empty((len(encoded), *encoded[0].shape), np.float32)
        for image, slot in zip(encoded, batch, strict=True):
            self.normalized(image, slot)
        return batch
