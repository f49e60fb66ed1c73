"""`examples: pairs`."""

from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from mmtrain.data.columns.base import Input
from mmtrain.data.columns.category import CategoryTarget
from mmtrain.data.examples.base import Draws, Encoded, Examples
from mmtrain.data.schema import Columns
from mmtrain.errors import UserError
from mmtrain.spec import invalid

SIDES = ("a", "b")
SAME = "same"


def _side(column: Input, side: str) -> Input:
    """One side of a table of pairs: the column NAME_a, or a reader's columns with that ending."""
    name = f"{column.name}_{side}"
    if len(column.sources) > 1:
        listed, files = ([f"{source}_{side}" for source in names] for names in (column.sources, column.files))
        return column.but(name=name, column=listed, files=files, pattern=None)
    return column.but(name=name, column=None, pattern=None, files=[name] if column.files or column.pattern else [])


class Pairs(Examples):
    """Pairs of rows, half of one class and half of two, afresh each epoch. Whole classes are held out.

    The model sees the inputs `NAME_a` and `NAME_b`, and the target `same`.
    """

    holds_out_classes: ClassVar[bool] = True

    per_row: PositiveInt = 1
    """How many pairs of each kind a row starts in an epoch."""

    def check(self, columns: Columns) -> None:
        targets = list(columns.targets.values())
        if len(targets) != 1 or not isinstance(targets[0], CategoryTarget):
            raise invalid("examples", "pairs are drawn by class, so they need exactly one target, a category.")
        if targets[0].class_weights:
            raise invalid(f"targets.{targets[0].name}.class_weights", "drawn pairs are balanced. Remove this.")

    def model_columns(self, columns: Columns, sample: Callable[[], Encoded] | None = None) -> Columns:
        sides = [_side(column, side) for column in columns.inputs.values() for side in SIDES]
        (target,) = columns.targets.values()
        same = target.but(name=SAME, column=None, reader=None, pattern=None, files=[], counts={"0": 1, "1": 1})
        return Columns.model_construct(inputs={side.name: side for side in sides}, targets={SAME: same})

    def draw(self, rows: np.ndarray, classes: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        assert classes is not None
        order = np.argsort(classes, kind="stable")
        _, starts, sizes = np.unique(classes[order], return_index=True, return_counts=True)
        if len(sizes) < 2 or sizes.max() < 2:
            raise UserError(
                f"Pairs need two classes in each split, one of them with two rows; a split has {len(sizes)} with "
                f"{len(rows)} rows. Add classes, or set data.split.validation or data.split.test to 0."
            )
        start, size = np.repeat(starts, sizes), np.repeat(sizes, sizes)
        first = np.repeat(np.flatnonzero(size > 1), self.per_row)
        start, size = start[first], size[first]
        alike = start + (first - start + rng.integers(1, size)) % size
        other = (start + size + rng.integers(0, len(rows) - size)) % len(rows)
        return rows[order][np.column_stack([first, alike, first, other]).reshape(-1, 2)]

    def make(self, columns: Columns, parts: Sequence[Encoded], draws: Draws) -> Encoded:
        (target,) = columns.targets
        sides = {
            f"{name}_{side}": part[name] for name in columns.inputs for side, part in zip(SIDES, parts, strict=True)
        }
        return sides | {SAME: parts[0][target] == parts[1][target]}
