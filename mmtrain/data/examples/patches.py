"""`examples: patches`."""

from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from mmtrain.data.columns.mask import IGNORED
from mmtrain.data.examples.base import Draws, Encoded, Examples
from mmtrain.data.schema import Columns
from mmtrain.spec import invalid


class Patches(Examples):
    """Windows cut at random from a row's images and masks, afresh each epoch."""

    cuts: ClassVar[bool] = True

    size: tuple[PositiveInt, PositiveInt] = (128, 128)
    """[height, width]. A smaller image is padded, and the padding does not count."""
    per_row: PositiveInt = 16
    """How many patches each row gives in an epoch."""

    def check(self, columns: Columns) -> None:
        if not columns.images:
            raise invalid("examples", "patches are cut from images, and no input is one.")

    def model_columns(self, columns: Columns, sample: Callable[[], Encoded] | None = None) -> Columns:
        cut = {*columns.images, *columns.masks}
        return columns.map(lambda each: each.but(shape=(*self.size, *each.shape[2:])) if each.name in cut else each)

    def draw(self, rows: np.ndarray, classes: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        return np.repeat(rows, self.per_row)[:, None]

    def make(self, columns: Columns, parts: Sequence[Encoded], draws: Draws) -> Encoded:
        rows, cut = parts[0], [*columns.images, *columns.masks]
        places = [draws(index).random(2) for index in range(len(rows[cut[0]]))]
        return rows | {name: list(map(self._window, rows[name], places)) for name in cut}

    def _window(self, array: np.ndarray, place: np.ndarray) -> np.ndarray:
        """Windows that would overhang are pushed back in, so that the edges are not seen less than the middle."""
        spare, size = np.maximum(np.subtract(array.shape[:2], self.size), 0), np.array(self.size)
        top, left = np.clip(place * (spare + size / 2) - size / 4, 0, spare).astype(int)
        window = array[top : top + size[0], left : left + size[1]]
        if window.shape[:2] == self.size:
            return window
        padding = [(0, lack) for lack in size - window.shape[:2]]
        if array.ndim == 2:
            return np.pad(window, padding, constant_values=IGNORED)
        return np.pad(window.astype(np.float32), [*padding, (0, 0)], constant_values=np.nan)
