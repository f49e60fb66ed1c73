"""A costly column's rows, each decoded when first asked for and then kept in the cache."""

import os
from collections.abc import Sequence

import numpy as np

from mmtrain.data.cache import Cache, Shelf, checksum, digest
from mmtrain.data.cells import Cells
from mmtrain.data.columns.base import Column
from mmtrain.data.listing import walk
from mmtrain.data.parts import Parts
from mmtrain.errors import BadValue


def file_states(paths: Sequence[str]) -> list[tuple[str, int, int]]:
    """The path, size and modification time of each file; for a folder, of those in it."""
    states = []
    for path in paths:
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            raise BadValue(f"there is no file {path}") from None
        if status.st_mode & 0o040000:
            states += file_states([os.path.join(path, name) for name in walk(path)])
        else:
            states.append((path, status.st_size, status.st_mtime_ns))
    return states


class Store:
    """Parsed arrays by row. Safe to call from several threads."""

    def __init__(self, column: Column, parts: Parts, cells: Sequence[Cells], cache: Cache | None) -> None:
        self.column, self.parts, self.cells = column, parts, cells
        self.keys: dict[int, bytes] = {}
        self.checksums = np.zeros(len(parts), np.uint32)
        """Of each row's array; 0 until it has been read."""
        self.sizes = np.zeros(len(parts), np.int64)
        """Of each row's files; 0 until it has been read."""
        self.passing = Shelf(cache, None) if cache else None
        self.lasting = self.passing
        if cache and (source := cells[0].reader_source()) is not None:
            self.lasting = Shelf(cache, digest(column.cache_key(), source, cells[0].base))

    def check_files(self, row: int) -> int:
        """The size of the row's files. Raises `BadValue` if one is missing."""
        part, index = self.parts.locate(row)
        return sum(size for _, size, _ in file_states(self.cells[part].arguments(index)[1]))

    def _cached(self, key: bytes) -> tuple[np.ndarray, int] | None:
        return self.lasting.get(key) or self.passing.get(key) if self.lasting and self.passing else None

    def __getitem__(self, row: int) -> np.ndarray:
        if row in self.keys and (found := self._cached(self.keys[row])):
            return found[0]
        part, index = self.parts.locate(row)
        arguments, files = self.cells[part].arguments(index)
        states = file_states(files)
        key = digest(arguments, states) if files else digest(row)
        if not (found := self._cached(key)):
            array = np.asarray(self.cells[part].parsed(arguments, self.column))
            found = array, checksum(array) if self.passing else 0
            if shelf := self.lasting if files else self.passing:
                shelf.put(key, *found)
        if self.passing and not self.passing.cache.is_full:
            self.keys[row] = key
        self.checksums[row], self.sizes[row] = found[1], sum(size for _, size, _ in states)
        return found[0]
