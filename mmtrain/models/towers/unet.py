"""The `unet` tower."""

from typing import Any, ClassVar, Literal

from pydantic import Field, PositiveInt

from mmtrain.models.towers.base import Tower


class Unet(Tower):
    """A U-Net, which gives features for each pixel of an image of any size."""

    reads: ClassVar[tuple[str, ...]] = ("image",)

    filters: list[PositiveInt] = Field(default=[16, 32, 64, 128], min_length=1)
    """The width of each level, from full size down."""
    norm: Literal["batch", "none"] = "batch"
    """Whether each convolution has batch normalisation."""

    def build(self, column: Any, name: str) -> Any:
        from mmtrain.backend import keras
        from mmtrain.models.layers import CONVOLUTIONAL, UpJoin, convolution

        def block(x: Any, width: int, label: str) -> Any:
            return convolution(convolution(x, width, self.norm, f"{label}a"), width, self.norm, f"{label}b")

        x = image = keras.Input((None, None, column.shape[-1]))
        skips = []
        for level, width in enumerate(self.filters[:-1]):
            skips.append(x := block(x, width, f"down{level}"))
            x = keras.layers.MaxPooling2D(padding="same", name=f"{CONVOLUTIONAL}down{level}_pool")(x)
        x = block(x, self.filters[-1], "bottom")
        for level, width in reversed(list(enumerate(self.filters[:-1]))):
            x = block(UpJoin(name=f"{CONVOLUTIONAL}up{level}_join")([x, skips[level]]), width, f"up{level}")
        return keras.Model(image, x, name=name)
