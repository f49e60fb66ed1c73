"""What a way of making examples is."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from mmtrain.data.schema import Columns
from mmtrain.spec import Component

Encoded = dict[str, Any]
"""For each column, the encoded values of several rows or examples."""
Draws = Callable[[int], np.random.Generator]
"""The random numbers of the example at a place in its batch."""


class Examples(Component):
    """How rows become examples, after the split."""

    package: ClassVar[str] = "mmtrain.data.examples"
    cuts: ClassVar[bool] = False
    """Whether examples are parts of their rows, whose images may then differ in size."""
    holds_out_classes: ClassVar[bool] = False

    def check(self, columns: Columns) -> None:
        """Raise `invalid` if such examples cannot be made from these columns."""

    def model_columns(self, columns: Columns, sample: Callable[[], Encoded] | None = None) -> Columns:
        """The columns of an example. Once `columns` are fitted, `sample` gives some training examples."""
        return columns

    def draw(self, rows: np.ndarray, classes: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        """An epoch's examples: for each, the rows that it is made from. `classes` has an id for each of `rows`."""
        return rows[:, None]

    def make(self, columns: Columns, parts: Sequence[Encoded], draws: Draws) -> Encoded:
        """Examples from their rows: `parts` has one entry for each row that `draw` gives an example."""
        return parts[0]
