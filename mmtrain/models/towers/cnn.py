"""The `cnn` tower."""

import math
from typing import Any, ClassVar, Literal

from pydantic import PositiveInt

from mmtrain.models.towers.base import Tower

FILTERS = (32, 64, 128, 128, 256)
SMALL_SIDE, USUAL_SIDE = 48, 128


class Cnn(Tower):
    """Blocks of a 3x3 convolution, 2x2 max-pooling and ReLU."""

    reads: ClassVar[tuple[str, ...]] = ("image",)

    filters: list[PositiveInt] | None = None
    """The width of each block; by default there are as many as the image's size calls for."""
    stride: PositiveInt | None = None
    """The first convolution's stride; by default 1, or more for large images when `filters` is not set."""
    norm: Literal["batch", "none"] = "batch"
    """Whether each block has batch normalisation."""
    pooling: Literal["average", "max", "flatten"] | None = None
    """How the last map becomes a vector; by default `flatten` for tiny images when `filters` is not set, else
    `average`."""
    units: PositiveInt | None = None
    """The width of a last, linear layer, if there is to be one."""

    def build(self, column: Any, name: str) -> Any:
        from mmtrain.backend import keras
        from mmtrain.models.layers import convolution

        side = math.sqrt(math.prod(length or USUAL_SIDE for length in column.shape[:2]))
        stride = self.stride or (1 if self.filters else 2 ** max(0, math.ceil(math.log2(side / 160))))
        filters = self.filters or FILTERS[: max(2, round(math.log2(side / stride / 4)))]
        is_tiny = side <= SMALL_SIDE and not self.filters and None not in column.shape
        x = image = keras.Input(column.shape)
        for block, width in enumerate(filters):
            x = convolution(x, width, self.norm, f"{block}", stride=1 if block else stride, pool=True)
        poolings = {
            "average": keras.layers.GlobalAveragePooling2D,
            "max": keras.layers.GlobalMaxPooling2D,
            "flatten": keras.layers.Flatten,
        }
        x = poolings[self.pooling or ("flatten" if is_tiny else "average")]()(x)
        return keras.Model(image, keras.layers.Dense(self.units, name="project")(x) if self.units else x, name=name)
