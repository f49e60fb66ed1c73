"""The `embedding` tower."""

from typing import Any, ClassVar

from pydantic import PositiveInt

from mmtrain.models.towers.base import Tower


class Embedding(Tower):
    """A learned vector for each class. One that training never saw stays near zero."""

    reads: ClassVar[tuple[str, ...]] = ("category",)
    small_matrices: ClassVar[bool] = True

    units: PositiveInt = 16
    """The width of the vector."""

    def build(self, column: Any, name: str) -> Any:
        from mmtrain.backend import keras

        return keras.layers.Embedding(column.vocabulary_size, self.units, name=name)
