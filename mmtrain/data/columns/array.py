"""The `array` type."""

import json
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from mmtrain.data.arrays import fits, pad_stack
from mmtrain.data.normalize import Normalized
from mmtrain.data.rows import numeric_array
from mmtrain.errors import BadValue
from mmtrain.spec import learned

PRESENT = 1e-20
"""Stands for a real 0 along an axis that varies, so that an exact 0 is always padding."""


class Array(Normalized):
    """Numbers in any shape, from a `.npy` file, a list or a reader. Axes that vary are padded with 0 in each batch.

    The last axis holds the features; where it varies, an axis of one feature is added after it.
    """

    stored: ClassVar[bool] = True

    varying: list[int] = []
    """Axes that may vary although they do not among the training rows that are sampled."""

    adds_axis: bool = learned(False)

    def parse(self, cell: Any, decimal: str) -> np.ndarray:
        if isinstance(cell, str):
            try:
                cell = json.loads(cell) if cell.startswith("[") else np.load(cell, allow_pickle=False)
            except (OSError, ValueError, EOFError) as error:
                raise BadValue(f"cannot read {cell[:200]} as a list or a .npy file: {error}") from None
        return numeric_array(cell, ranks=(1, 2, 3, 4))

    def cache_key(self) -> Any:
        return self.type

    def learn(self, values: Sequence[np.ndarray]) -> Self:
        rank = int(np.bincount([value.ndim for value in values]).argmax())
        alike = [value for value in values if value.ndim == rank]
        lengths = [set(axis) for axis in zip(*(value.shape for value in alike), strict=True)]
        shape = [None if len(seen) > 1 or axis in self.varying else min(seen) for axis, seen in enumerate(lengths)]
        adds_axis = shape[-1] is None
        shaped = self.but(shape=(*shape, 1) if adds_axis else tuple(shape), adds_axis=adds_axis)
        return shaped.measure(shaped.encode(alike))

    def encode(self, values: Sequence[np.ndarray]) -> list[np.ndarray]:
        arrays = [value[..., None] if self.adds_axis else value for value in values]
        for array, value in zip(arrays, values, strict=True):
            if not fits(array.shape, self.shape):
                trained = self.shape[:-1] if self.adds_axis else self.shape
                raise BadValue(f"its shape is {value.shape}, but training's is {trained}. See the option `varying`")
        return arrays

    def collate(self, encoded: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        arrays = [self.normalized(array) for array in encoded]
        if None in self.shape:
            arrays = [np.where(array == 0, np.float32(PRESENT), array) for array in arrays]
        return pad_stack(arrays, self.dtype)
