"""The `dense` tower."""

from typing import Any, ClassVar

from pydantic import PositiveInt

from mmtrain.models.towers.base import Tower


class Dense(Tower):
    """Dense layers with ReLU, over a number or a flat array."""

    reads: ClassVar[tuple[str, ...]] = ("number", "array")
    small_matrices: ClassVar[bool] = True

    hidden: list[PositiveInt] = [16]
    """The width of each layer; with none, the values go to the combiner as they are."""

    def build(self, column: Any, name: str) -> Any:
        from mmtrain.backend import keras

        # A random bias puts the bends of the ReLUs at different values of a single number.
        layers = [keras.layers.Dense(width, "relu", bias_initializer="he_uniform") for width in self.hidden]
        return keras.Sequential([keras.Input(column.shape), keras.layers.Flatten(), *layers], name=name)
