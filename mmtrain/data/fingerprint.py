"""Checksums of the data, row by row, by which `resume` tells what changed. Paths and times play no part."""

import zlib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from mmtrain.data.builder import SKIPPED, Data
from mmtrain.data.cache import digest
from mmtrain.errors import BadValue

Fingerprint = dict[str, np.ndarray]
UNKNOWN = 0


def _checksums(values: Iterable[Any]) -> np.ndarray:
    return np.fromiter((zlib.crc32(ascii(value).encode()) | 1 for value in values), np.uint32)


def fingerprint(data: Data) -> Fingerprint:
    """Arrays named `ASPECT of COLUMN`. A file that has not been read yet is UNKNOWN."""
    loader = data.loader
    found = {f"value of {name}": _checksums(values) for name, values in loader.values.items()}
    if loader.weights is not None:
        found["value of the row weight"] = _checksums(loader.weights.tolist())
    for name in loader.stores if data.streams else ():
        cells = (cell for part in loader.cells[name] for cell in (part.lists[0] if part.lists else part.rows.places))
        found[f"path of {name}"] = _checksums(str(cell).rpartition("/")[2] for cell in cells)
    return found | contents(data)


def contents(data: Data) -> Fingerprint:
    """The part of the fingerprint that grows as a streamed set is read."""
    stores = data.loader.stores.items()
    sizes = {f"file size of {name}": store.sizes for name, store in stores if data.streams}
    return {f"content of {name}": store.checksums for name, store in stores} | sizes


def summary(found: Fingerprint) -> str:
    return digest(*((name, zlib.crc32(array.tobytes())) for name, array in found.items())).hex()


def changes(saved: Fingerprint, data: Data) -> list[str]:
    """A line for each column that is no longer as it was, on rows that the run uses."""
    for name, store in data.loader.stores.items() if data.streams else ():
        for row in np.flatnonzero(saved[f"file size of {name}"]).tolist():
            store.sizes[row] = -1
            with suppress(BadValue):
                store.sizes[row] = store.check_files(row)
        data.loader.read(np.flatnonzero(saved[f"content of {name}"])[:16])
    lines = []
    for name, now in fingerprint(data).items():
        known = (saved[name] != UNKNOWN) & (now != UNKNOWN) & (data.assigned != SKIPPED)
        if len(rows := np.flatnonzero(known & (saved[name] != now))):
            first = data.loader.parts.place(int(rows[0]))
            lines.append(f"the {name} differs in {len(rows):,} of {len(now):,} rows, first at {first}")
    return lines
