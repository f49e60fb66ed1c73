"""The `sequence` tower."""

from typing import Any, ClassVar

from pydantic import Field, PositiveInt

from mmtrain.models.towers.base import Tower


class Sequence(Tower):
    """Convolutions along all axes but the last, then the mean and the maximum. Padding plays no part."""

    reads: ClassVar[tuple[str, ...]] = ("array",)

    filters: list[PositiveInt] = Field(default=[32, 64, 64], min_length=1)
    """The width of each layer. Those after the first halve the length."""

    def build(self, column: Any, name: str) -> Any:
        from mmtrain.backend import keras
        from mmtrain.models.layers import MaskedConvolutions

        if len(column.shape) == 1:
            return keras.layers.Dense(self.filters[-1], "relu", name=name)
        return MaskedConvolutions(self.filters, padded=None in column.shape, name=name)
