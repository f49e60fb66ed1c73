"""The decode-once cache: arrays in memory-mapped files, found by a hash of all that they were made from.

A shelf holds one column's rows. Each process appends to a segment of its own, `NAME.rows`, and then adds a record to
`NAME.index`, so writers never meet and a killed one leaves no record without its data. A row's checksum is verified
the first time that it is read. Whole segments are evicted, the least recently used first.
"""

import hashlib
import math
import shutil
import tempfile
import threading
import time
import uuid
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

RECORD = np.dtype([("key", "V16"), ("offset", "<i8"), ("crc", "<u4"), ("dtype", "S4"), ("shape", "<i4", 4)])
FREE_BYTES = 2 << 30
"""The cache leaves this much of its disk free."""


def digest(*parts: Any) -> bytes:
    return hashlib.blake2b(repr(parts).encode(errors="backslashreplace"), digest_size=16).digest()


def checksum(array: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(array).data)


class Segment:
    """One append-only file of arrays."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.bytes = np.empty(0, np.uint8)

    def read(self, record: np.void) -> np.ndarray:
        shape, dtype = record["shape"][record["shape"] >= 0].tolist(), np.dtype(record["dtype"].decode())
        start = int(record["offset"])
        end = start + dtype.itemsize * math.prod(shape)
        if end > len(self.bytes):
            self.bytes = np.asarray(np.memmap(self.file, np.uint8, "r"))
        return self.bytes[start:end].view(dtype).reshape(shape)


@dataclass
class Cache:
    """The cache folder, and its size limit in bytes."""

    folder: Path
    limit: int

    def __post_init__(self) -> None:
        self.lock = threading.RLock()
        self.in_use: set[Path] = set()
        self.room = 0
        self.is_full = False

    def segments(self) -> list[tuple[float, int, Path]]:
        """When each segment was last used, its size and its path; the oldest first."""
        found = []
        for path in self.folder.glob("rows/*/*.rows"):
            with suppress(FileNotFoundError):
                found.append((path.stat().st_mtime, path.stat().st_size, path))
        return sorted(found)

    def reserve(self, size: int) -> bool:
        """Whether `size` more bytes may be written. Room is taken a little at a time, as other jobs write too."""
        if size > self.room and not self.is_full:
            wanted = max(size, self.limit // 64)
            self.room = min(wanted, self._make_room(wanted))
            self.is_full = size > self.room
        self.room -= 0 if self.is_full else size
        return not self.is_full

    def _make_room(self, wanted: int) -> int:
        segments = self.segments()
        room = min(self.limit - sum(size for _, size, _ in segments), shutil.disk_usage(self.folder).free - FREE_BYTES)
        for _, size, path in segments:
            if room < wanted and path.parent not in self.in_use:
                _remove(path)
                room += size
        return room

    def clear(self) -> None:
        """Remove what mmtrain wrote, and nothing else that shares the folder."""
        for name in ("rows", "demo"):
            shutil.rmtree(self.folder / name, ignore_errors=True)


def _remove(segment: Path) -> None:
    segment.with_suffix(".index").unlink(missing_ok=True)
    segment.unlink(missing_ok=True)


class Shelf:
    """The cached rows of one column. Without a `name` they last only as long as this object."""

    def __init__(self, cache: Cache, name: bytes | None) -> None:
        self.cache = cache
        self.folder = cache.folder / "rows" / name.hex() if name else None
        self.records: dict[bytes, tuple[Segment, np.void]] = {}
        self.verified: set[bytes] = set()
        self.own: Segment | None = None
        self.index: IO[bytes] | None = None
        self.unlisted_bytes = 0
        if self.folder:
            cache.in_use.add(self.folder)
            for path in sorted(self.folder.glob("*.rows"), key=lambda path: path.name):
                with suppress(OSError):
                    self._open(path)

    def _open(self, path: Path) -> None:
        listed = path.with_suffix(".index").read_bytes()
        segment = Segment(path.open("rb"))
        records = np.frombuffer(listed, RECORD, len(listed) // RECORD.itemsize)
        self.records.update(
            (key, (segment, record)) for key, record in zip(records["key"].tolist(), records, strict=True)
        )
        path.touch()

    def get(self, key: bytes) -> tuple[np.ndarray, int] | None:
        """A row and its checksum, unless it is missing or damaged."""
        if key not in self.records:
            return None
        segment, record = self.records[key]
        try:
            with self.cache.lock:
                array = segment.read(record)
        except (ValueError, TypeError):
            return None
        if key not in self.verified and checksum(array) != record["crc"]:
            return None
        self.verified.add(key)
        return array, int(record["crc"])

    def put(self, key: bytes, array: np.ndarray, crc: int) -> None:
        """Keep a row if there is room. A cache that cannot be written costs only time."""
        with self.cache.lock:
            try:
                self.cache.folder.mkdir(parents=True, exist_ok=True)
                self.unlisted_bytes += 0 if self.folder else array.nbytes
                if self.unlisted_bytes <= self.cache.limit and self.cache.reserve(array.nbytes + 64):
                    self._append(key, array, crc)
            except OSError:
                self.cache.is_full = True

    def _append(self, key: bytes, array: np.ndarray, crc: int) -> None:
        if self.own is None:
            self.own = self._start_segment()
        file = self.own.file
        offset = file.seek(-file.seek(0, 2) % 16, 1)
        file.write(np.ascontiguousarray(array).data)
        file.flush()
        record = np.array((key, offset, crc, array.dtype.str, [*array.shape, *[-1] * (4 - array.ndim)]), RECORD)
        if self.index:
            self.index.write(record.tobytes())
        self.records[key] = (self.own, record.reshape(1)[0])
        self.verified.add(key)

    def _start_segment(self) -> Segment:
        if self.folder is None:
            return Segment(tempfile.TemporaryFile(dir=self.cache.folder))
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.rows"
        self.index = path.with_suffix(".index").open("wb", buffering=0)
        return Segment(path.open("wb+"))
