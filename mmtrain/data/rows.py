"""The table that every source yields. It remembers where each row came from, so that any error can name it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mmtrain.errors import BadValue, UserError, suggest

EITHER_MARK = ".,"
"""The decimal mark of a table in which even a point could stand between thousands."""


@dataclass(frozen=True)
class Rows:
    """The rows of one file or folder. Cells are text as typed, or the values of a format that has types."""

    columns: dict[str, list[Any]]
    name: str
    """The file or folder, as messages should show it."""
    base: Path
    """The folder that paths in the cells are relative to."""
    places: Sequence[int] | Sequence[str]
    """For each row its number in `unit`s, or its own file."""
    unit: str = "line"
    decimal: str = ""
    """The decimal mark of numbers that are written as text. If none is known, a point is one and a comma is refused."""
    faults: dict[int, str] = field(default_factory=dict)
    """Rows that the source knows to be bad, by index, with the reason."""

    def __len__(self) -> int:
        return len(self.places)

    def place(self, index: int) -> str:
        place = self.places[index]
        return str(Path(self.name, place)) if isinstance(place, str) else f"{self.name}, {self.unit} {place}"

    def find(self, column: str) -> str | None:
        """The header that `column` means: itself, or the only one that differs just in case and padding."""
        if column in self.columns:
            return column
        alike = [header for header in self.columns if header.strip().casefold() == column.strip().casefold()]
        return alike[0] if len(alike) == 1 else None

    def cells(self, column: str, key: str) -> list[Any]:
        """The cells of `column`, which the config asks for at `key`."""
        if (header := self.find(column)) is None:
            raise UserError(f"{key}: {self.name} has no column {column!r}. {suggest(column, self.columns)}")
        return self.columns[header]

    @classmethod
    def from_records(cls, records: Iterable[Any], name: str, base: Path, **details: Any) -> "Rows":
        """Rows from dicts. A key that a record lacks is an empty cell."""
        records = list(records)
        for number, record in enumerate(records, 1):
            if not isinstance(record, Mapping):
                raise UserError(f"{name}: record {number} is a {type(record).__name__}; each must map names to values.")
        keys = dict.fromkeys(key for record in records for key in record)
        columns = {str(key): [record.get(key) for record in records] for key in keys}
        defaults: dict[str, Any] = {"places": range(1, len(records) + 1), "unit": "row"}
        return cls(columns, name, base, **defaults | details)


def is_empty(cell: Any) -> bool:
    """Whether a cell holds nothing. The texts `NA`, `nan` and `None` hold something."""
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def numeric_array(value: Any, ranks: tuple[int, ...]) -> np.ndarray:
    """A list or a reader's result as an array of one of the given ranks."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise BadValue("its nested lists differ in length, so they are no array") from None
    if array.dtype.kind not in "buif":
        raise BadValue(f"expected an array of numbers, got {type(value).__name__} of {array.dtype}")
    if array.ndim not in ranks or not array.size:
        raise BadValue(f"expected an array of {ranks[0]} to {ranks[-1]} axes, none empty; got the shape {array.shape}")
    return array.astype(np.uint8 if array.dtype == bool else array.dtype.newbyteorder("="), copy=False)
