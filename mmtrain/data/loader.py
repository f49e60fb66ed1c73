"""Encoded values by row number. Cheap columns are held in memory; costly ones come from their stores."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from mmtrain import machine
from mmtrain.data.arrays import Ragged
from mmtrain.data.cache import Cache
from mmtrain.data.cells import Cells
from mmtrain.data.columns.base import Column
from mmtrain.data.columns.category import CategoryTarget
from mmtrain.data.columns.number import parse_number
from mmtrain.data.examples.base import Encoded
from mmtrain.data.parts import Parts
from mmtrain.data.schema import Columns
from mmtrain.data.store import Store
from mmtrain.errors import BadValue

Arrays = dict[int, dict[str, np.ndarray]]
"""The stored columns' arrays, for each good row of a batch."""


class Loader:
    """Parses cheap columns and looks for missing files at once; `encode` then applies fitted columns."""

    def __init__(self, parts: Parts, columns: Columns, cache: Cache | None, row_weight: str | None = None) -> None:
        self.parts, self.columns, self.cache = parts, columns, cache
        self.pool = ThreadPoolExecutor(machine.cores())
        self.cells = {
            name: [Cells(column, rows, columns.key(name)) for rows in parts.files]
            for name, column in columns.all.items()
        }
        self.values = {name: self._parse(column) for name, column in columns.all.items() if not column.stored}
        self.stores = {name: self._store(column) for name, column in columns.all.items() if column.stored}
        for name, store in self.stores.items():
            for part, cells in enumerate(self.cells[name]):
                if not cells.is_listing or cells.column.pattern:
                    self._each(name, store.check_files, range(parts.starts[part], parts.starts[part + 1]))
        self.weights = self._parse_weights(row_weight) if row_weight else None
        self.encoded: Encoded = {}
        self.slots = np.empty(0, np.int64)
        self.lengths: np.ndarray | None = None
        """Each row's number of steps, if it has inputs that vary in length."""

    def _store(self, column: Column) -> Store:
        return Store(column, self.parts, self.cells[column.name], self.cache)

    def _blame(self, row: int, name: str, error: BadValue) -> None:
        reader = self.columns.all[name].reader if name in self.cells else None
        by = f" (read by {reader})" if reader and reader not in str(error) else ""
        self.parts.bad.setdefault(row, f"{name}{by}: {error}")

    def _each(self, name: str, function: Callable[[Any], Any], rows: Any, items: Any = None) -> list[Any]:
        """`function` of each row's item, or None for a row that it finds bad."""
        results = []
        for row, item in zip(rows, rows if items is None else items, strict=True):
            try:
                results.append(function(item))
            except BadValue as error:
                self._blame(row, name, error)
                results.append(None)
        return results

    def _parse(self, column: Column) -> list[Any]:
        values = []
        for start, cells in zip(self.parts.starts, self.cells[column.name], strict=False):
            rows = range(start, start + len(cells.rows))
            if cells.is_plain:
                values += self._each(
                    column.name, partial(column.parse, decimal=cells.rows.decimal), rows, cells.lists[0]
                )
            else:
                values += self._each(column.name, partial(cells.value, column=column), rows, range(len(rows)))
        return values

    def _parse_weights(self, column: str) -> np.ndarray:
        """A validation or test file without the column has weights of 1."""

        def weight(item: tuple[Any, str]) -> float:
            if not (number := parse_number(*item)) >= 0:
                raise BadValue(f"a weight must be a number of 0 or more, not {item[0]!r}")
            return number

        items: list[tuple[Any, str]] = []
        for part, rows in enumerate(self.parts.files):
            cells = [1] * len(rows) if part and not rows.find(column) else rows.cells(column, "data.row_weight")
            items += [(cell, rows.decimal) for cell in cells]
        return np.array(self._each(column, weight, range(len(items)), items), np.float32)

    def class_names(self) -> list[str] | None:
        """Each row's class in the first category target, if there is one."""
        targets = self.columns.targets.items()
        return next((self.values[name] for name, target in targets if isinstance(target, CategoryTarget)), None)

    def encode(self, fitted: Columns) -> None:
        """Use `fitted` from now on, and encode the cheap columns of all good rows."""
        self.columns = fitted
        for name, store in self.stores.items():
            if fitted.all[name].cache_key() != store.column.cache_key():
                self.stores[name] = self._store(fitted.all[name])
        rows = self.parts.good(np.arange(len(self.parts))).tolist()
        for name, values in self.values.items():
            column = fitted.all[name]
            try:
                self.encoded[name] = column.encode([values[row] for row in rows])
            except BadValue:
                self._each(name, column.encode, rows, [[values[row]] for row in rows])
                if len(self.parts.good(np.array(rows))) == len(rows):
                    raise
                return self.encode(fitted)
        self.slots = np.zeros(len(self.parts), np.int64)
        self.slots[rows] = np.arange(len(rows))
        if rows and (lengths := [each.lengths for each in self.encoded.values() if isinstance(each, Ragged)]):
            self.lengths = np.max(lengths, axis=0)[self.slots]
        return None

    def _read_row(self, row: int) -> dict[str, np.ndarray] | None:
        arrays, columns, name = {}, self.columns.all, ""
        try:
            for name, store in self.stores.items():
                arrays[name] = columns[name].encode([store[row]])[0] if len(self.slots) else store[row]
            if len(self.slots) and self.columns.masks and len({array.shape[:2] for array in arrays.values()}) > 1:
                sizes = ", ".join(f"{each} is {array.shape[0]}x{array.shape[1]}" for each, array in arrays.items())
                raise BadValue(f"images and masks must be the same size, but {sizes}")
        except BadValue as error:
            self._blame(row, name, error)
            return None
        return arrays

    def read(self, rows: np.ndarray) -> Arrays:
        """The stored arrays of those of `rows` that are good: parsed and, after `encode`, encoded."""
        wanted = [row for row in dict.fromkeys(rows.tolist()) if row not in self.parts.bad]
        if not self.stores:
            return dict.fromkeys(wanted, {})
        is_cached = all(row in store.keys for store in self.stores.values() for row in wanted)
        found = map(self._read_row, wanted) if is_cached or len(wanted) == 1 else self.pool.map(self._read_row, wanted)
        return {row: arrays for row, arrays in zip(wanted, found, strict=True) if arrays is not None}

    def scan(self, rows: np.ndarray, most_bytes: int = 256 << 20) -> Iterator[Arrays]:
        """`read`, a bounded number of bytes at a time."""
        count = 1
        while len(rows):
            arrays, rows = self.read(rows[:count]), rows[count:]
            largest = max((sum(array.nbytes for array in row.values()) for row in arrays.values()), default=0)
            count = max(1, min(4 * count + 4, 256, most_bytes // max(largest, 1)))
            yield arrays

    def take(self, rows: np.ndarray, arrays: Arrays) -> Encoded:
        """Every column's encoded values for `rows`, given what `read` found."""
        cheap = {name: encoded[self.slots[rows]] for name, encoded in self.encoded.items()}
        return cheap | {name: [arrays[row][name] for row in rows.tolist()] for name in self.stores}
