"""Arrays whose rows differ in length."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np


@dataclass(frozen=True)
class Ragged:
    """Sequences of ids, stored end to end."""

    values: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    @classmethod
    def packed(cls, values: Sequence[np.ndarray], lengths: np.ndarray) -> "Ragged":
        """`values` end to end, and one 0 after them for padding to point at."""
        return cls(np.concatenate([*values, np.zeros(1, np.int32)]), np.cumsum(lengths) - lengths, lengths)

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]]) -> "Ragged":
        lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
        return cls.packed([np.fromiter(chain.from_iterable(sequences), np.int32)], lengths)

    @classmethod
    def concatenate(cls, parts: Sequence["Ragged"]) -> "Ragged":
        lengths = np.concatenate([np.zeros(0, np.int64), *(part.lengths for part in parts)])
        return cls.packed([part.values[:-1] for part in parts], lengths)

    def joined(self, rows: np.ndarray, firsts: np.ndarray) -> "Ragged":
        """The given rows end to end, with a new sequence starting at each of the places `firsts` among them."""
        lengths = self.lengths[rows]
        shifts = np.repeat(self.starts[rows] - np.cumsum(lengths) + lengths, lengths)
        return self.packed([self.values[shifts + np.arange(len(shifts))]], np.add.reduceat(lengths, firsts))

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        """The rows, padded with zeros to the longest of them and to at least one step."""
        lengths = self.lengths[rows]
        steps = np.arange(lengths.max(initial=1))
        return self.values[np.where(steps < lengths[:, None], self.starts[rows][:, None] + steps, -1)]


def fits(shape: Sequence[int], wanted: Sequence[int | None]) -> bool:
    """Whether `shape` is the `wanted` one, in which None stands for any length."""
    return len(shape) == len(wanted) and all(want in (None, got) for want, got in zip(wanted, shape, strict=True))


def pad_stack(arrays: Sequence[np.ndarray] | np.ndarray, dtype: str, fill: int = 0) -> np.ndarray:
    """One batch from arrays of one rank, each axis padded at its end to the longest."""
    if isinstance(arrays, np.ndarray):
        return arrays.astype(dtype, copy=False)
    shapes = {np.shape(array) for array in arrays}
    if len(shapes) == 1:
        return np.stack(arrays, dtype=dtype, casting="unsafe")
    batch = np.full((len(arrays), *map(max, zip(*shapes, strict=True))), fill, dtype)
    for slot, array in zip(batch, arrays, strict=True):
        slot[tuple(map(slice, array.shape))] = array
    return batch
