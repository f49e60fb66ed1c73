"""What a column type is. A cell goes through `parse`, `encode` and `collate`; `learn` sees training rows only."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import NonNegativeFloat, model_validator

from mmtrain.data.arrays import pad_stack
from mmtrain.errors import suggest
from mmtrain.spec import Component, Name, invalid, learned


class Column(Component):
    """One input or target."""

    dtype: ClassVar[str] = "float32"
    stored: ClassVar[bool] = False
    """Whether `parse` is costly and gives an array: it then runs on threads, and its results go to the cache."""

    column: Name | list[Name] | None = None
    """The table's column; by default this entry's name. A reader may take a list of them."""
    pattern: str | None = None
    """Builds a path from the row, as in `photos/{id}.jpg`. `{row}` is the row's number, from 1."""
    reader: str | None = None
    """The dotted path of your function, which is given the columns' values in order."""
    files: list[Name] = []
    """Which of the reader's columns name files. They are resolved against the table, and key the cache."""

    name: str = learned("")
    shape: tuple[int | None, ...] = learned(())
    """One example's shape, with None for an axis that varies."""

    @model_validator(mode="after")
    def _check_reader(self) -> Self:
        if isinstance(self.column, list) and len(self.column) != 1 and not self.reader:
            raise invalid("column", "several columns need a `reader` function that combines them.")
        return self

    @property
    def sources(self) -> list[str]:
        """The table's columns that this one is read from, other than through `pattern`."""
        if self.column is None:
            return [] if self.pattern else [self.name]
        return self.column if isinstance(self.column, list) else [self.column]

    def own(self) -> dict[str, Any]:
        """The fields in which columns that share a tower may differ."""
        names = ("name", "column", "pattern", "reader", "files", "augment")
        return {name: getattr(self, name) for name in names if name in type(self).model_fields}

    def reading(self) -> dict[str, Any]:
        """The options that columns must have in common to share a tower."""
        return self.model_dump(exclude=set(self.own()))

    def parse(self, cell: Any, decimal: str) -> Any:
        """The value of a cell or of a reader's result. Raises `BadValue`."""
        return cell

    def cache_key(self) -> Any:
        """Everything that the result of `parse` depends on, other than the cell."""
        return self.saved()

    def learn(self, values: Sequence[Any]) -> Self:
        """A copy that has learned from the training rows' values."""
        return self

    def learn_shared(self, columns: Sequence[Sequence[Any]]) -> Self:
        """As `learn`, for several columns that feed one tower."""
        return self.learn([value for values in columns for value in values])

    def encode(self, values: Sequence[Any]) -> Any:
        """The values as something that an array of row numbers can index; a list, if `stored`. Raises `BadValue`."""
        return values if self.stored else np.asarray(values, self.dtype)

    def collate(self, encoded: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """The batch that the model gets."""
        return pad_stack(encoded, self.dtype)


class Input(Column):
    """Something that the model is given."""

    package: ClassVar[str] = "mmtrain.data.columns"
    kind: ClassVar[str] = "array"
    """The built-in input type whose towers can read this one."""
    inheritable: ClassVar[tuple[str, ...]] = ()
    """The fields that a run takes over with another's weights."""


class Target(Column):
    """Something that the model predicts."""

    package: ClassVar[str] = "mmtrain.data.columns"
    activation: ClassVar[str | None] = None
    losses: ClassVar[tuple[str, ...]]
    """The built-in losses that suit this type, the default first."""

    loss: str | None = None
    """A built-in loss for this type, or the dotted path of a function or Keras loss of (truth, prediction)."""
    weight: NonNegativeFloat = 1.0
    """This target's share in the total loss."""
    metrics: list[str] = []
    """Dotted paths of more metrics: functions of NumPy (truth, prediction), or Keras metrics."""

    @model_validator(mode="after")
    def _check_loss(self) -> Self:
        if self.loss and "." not in self.loss and self.loss not in self.losses:
            raise invalid("loss", f"{self.loss!r} is no loss for this type. {suggest(self.loss, self.losses)}")
        return self

    @property
    def units(self) -> int:
        """The width of the model's output."""
        return 1

    @property
    def weighted(self) -> bool:
        """Whether `weights` can be other than 1."""
        return False

    def widen(self, values: Sequence[Any]) -> Self:
        """Make room for held-out `values` that the split left no training row for."""
        return self

    def weights(self, truth: np.ndarray) -> np.ndarray:
        """How much each example, or each pixel, counts in the loss."""
        return np.ones(len(truth), np.float32)

    def for_loss(self, truth: np.ndarray) -> np.ndarray:
        """`truth` with nothing in it that a Keras loss would refuse."""
        return truth

    def metric_names(self) -> list[str]:
        """The keys that `score` can give."""
        raise NotImplementedError

    def tally(self, truth: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        """What `score` needs to know of each example of a batch."""
        raise NotImplementedError

    def score(self, tallies: np.ndarray) -> dict[str, float]:
        """The metrics, pooled over any choice of examples."""
        raise NotImplementedError

    def decode(self, prediction: np.ndarray) -> dict[str, list[Any]]:
        """The columns that `predict` writes."""
        raise NotImplementedError
