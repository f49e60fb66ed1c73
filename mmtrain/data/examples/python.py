"""`examples: python`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import PositiveInt

from mmtrain.data.columns.base import Column
from mmtrain.data.columns.mask import IGNORED
from mmtrain.data.examples.base import Draws, Encoded, Examples
from mmtrain.data.normalize import Normalized
from mmtrain.data.schema import Columns
from mmtrain.errors import UserError, suggest, user_code
from mmtrain.spec import import_object

COPIED_BYTES = 16 << 20


def _lend(array: np.ndarray) -> np.ndarray:
    """A copy that the user may change; of a large array, a view that they cannot."""
    return array.copy() if array.nbytes <= COPIED_BYTES else np.broadcast_to(array, array.shape)


class Python(Examples):
    """Examples that your own function makes from a row, in whatever shapes."""

    cuts: ClassVar[bool] = True

    function: str
    """The dotted path of `function(row, rng)`. It gets a dict of one row's arrays, images as raw (height, width,
    bands) and masks as class ids, and returns a dict of those that it changes."""
    per_row: PositiveInt = 1
    """How often it is called on each row in an epoch."""

    def model_columns(self, columns: Columns, sample: Callable[[], Encoded] | None = None) -> Columns:
        if sample is None:
            return columns
        examples = sample()

        def refitted(column: Column) -> Column:
            arrays = examples[column.name]
            if not column.stored:
                return column
            if len({array.ndim for array in arrays}) > 1:
                raise UserError(f"{self.function} gives {column.name} with differing numbers of axes.")
            lengths = map(set, zip(*(array.shape for array in arrays), strict=True))
            column = column.but(shape=tuple(min(seen) if len(seen) == 1 else None for seen in lengths))
            return column.measure(arrays) if isinstance(column, Normalized) else column

        return columns.map(refitted)

    def draw(self, rows: np.ndarray, classes: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        return np.repeat(rows, self.per_row)[:, None]

    def make(self, columns: Columns, parts: Sequence[Encoded], draws: Draws) -> Encoded:
        function, examples = import_object(self.function), []
        for index, values in enumerate(zip(*parts[0].values(), strict=True)):
            row = {name: _lend(np.asarray(value)) for name, value in zip(parts[0], values, strict=True)}
            with user_code(self.function):
                changed = function(dict(row), draws(index))
            examples.append(row | self._checked(changed, columns))
        return {name: [example[name] for example in examples] for name in parts[0]}

    def _checked(self, changed: Any, columns: Columns) -> dict[str, np.ndarray]:
        if not isinstance(changed, Mapping):
            raise UserError(f"{self.function} must return a dict of arrays by column, not a {type(changed).__name__}.")
        arrays = {name: np.asarray(value) for name, value in changed.items()}
        for name, array in arrays.items():
            if name not in columns.all:
                raise UserError(f"{self.function} gives {name!r}, which is no column. {suggest(name, columns.all)}")
            if name in columns.images or name in columns.masks:
                if array.ndim not in (2, 3) or not array.size:
                    raise UserError(f"{self.function} gives {name} the shape {array.shape}, which is no image.")
                arrays[name] = np.atleast_3d(array) if name in columns.images else np.atleast_3d(array)[:, :, 0]
            if name in columns.masks and not IGNORED <= array.min() <= array.max() < columns.masks[name].units:
                raise UserError(f"{self.function} gives {name} values up to {array.max()}. Keep the class ids it gets.")
        return arrays
