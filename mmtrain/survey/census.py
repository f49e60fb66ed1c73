"""One pass over every row, which finds the bad ones and measures the rest."""

import hashlib
from dataclasses import dataclass, field

import numpy as np

from mmtrain import terminal
from mmtrain.data.builder import SKIPPED, Data
from mmtrain.data.cache import digest
from mmtrain.data.columns.mask import IGNORED
from mmtrain.data.normalize import Normalized
from mmtrain.data.split import SPLITS


@dataclass
class Extent:
    """The range of a column's arrays, as they are read."""

    low: float = np.inf
    high: float = -np.inf
    missing: int = 0
    shapes: set[tuple[int, ...]] = field(default_factory=set)
    dtypes: set[str] = field(default_factory=set)

    def add(self, array: np.ndarray, gaps: np.ndarray | None) -> None:
        known = array if gaps is None else array[~gaps]
        if known.size:
            self.low, self.high = min(self.low, known.min().item()), max(self.high, known.max().item())
        self.missing += array.size - known.size
        self.shapes.add(array.shape)
        self.dtypes.add(array.dtype.name)


class Census:
    """What the good rows hold. Making it reads all rows, also those of a set that streams in training."""

    def __init__(self, data: Data) -> None:
        self.data, self.columns = data, data.loader.columns
        self.extents = {name: Extent() for name in data.loader.stores if name in self.columns.inputs}
        self.pixels = {name: np.zeros((len(SPLITS), mask.units), np.int64) for name, mask in self.columns.masks.items()}
        """For each mask, the pixels of each split and class."""
        self._rows_by_content: dict[bytes, list[int]] = {}
        rows = np.flatnonzero(data.assigned != SKIPPED)
        with terminal.progress() as bars:
            bar = bars.add_task("Checking", total=len(rows))
            for arrays in data.loader.scan(rows):
                for row, found in arrays.items():
                    self._add(row, found)
                bars.advance(bar, len(arrays))
        data.assigned[list(data.loader.parts.bad)] = SKIPPED

    def _add(self, row: int, arrays: dict[str, np.ndarray]) -> None:
        for name, extent in self.extents.items():
            column = self.columns.inputs[name]
            extent.add(arrays[name], column.missing(arrays[name]) if isinstance(column, Normalized) else None)
        for name, pixels in self.pixels.items():
            ids = arrays[name][arrays[name] != IGNORED]
            pixels[self.data.assigned[row]] += np.bincount(ids, minlength=pixels.shape[1])
        values = self.data.loader.values
        content = (_content(arrays[name] if name in arrays else values[name][row]) for name in self.columns.inputs)
        self._rows_by_content.setdefault(digest(*content), []).append(row)

    def duplicates(self) -> list[list[int]]:
        """The groups of rows that have the same inputs and lie in more than one split."""
        groups = (rows for rows in self._rows_by_content.values() if len(rows) > 1)
        return [rows for rows in groups if len(set(self.data.assigned[rows].tolist())) > 1]


def _content(value: object) -> object:
    """A value in a form whose `repr` tells it from any other."""
    if not isinstance(value, np.ndarray):
        return value
    return value.shape, hashlib.sha256(np.ascontiguousarray(value).data).digest()
