"""Bounded samples of tables and folders of any size."""

import os
import tempfile
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TypeVar

from mmtrain.data.listing import is_junk
from mmtrain.data.pixels import IMAGE_SUFFIXES
from mmtrain.data.rows import Rows
from mmtrain.data.sources.table import Table
from mmtrain.errors import UserError

Item = TypeVar("Item")
WHOLE_BYTES = 16 << 20
"""A table up to this size is read whole."""
BLOCKS, BLOCK_BYTES, BLOCK_ROWS = 32, 128 << 10, 500
FOLDER_FILES, ALL_FILES, FOLDERS = 5000, 100_000, 20_000


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """At most `most` items, from all over the sequence."""
    count = min(most, len(items))
    return [items[index * len(items) // count] for index in range(count)]


def is_image(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in IMAGE_SUFFIXES


@dataclass(frozen=True)
class Listing:
    """Some of the files under a folder, as sorted relative paths."""

    files: list[str]
    is_whole: bool

    @property
    def images(self) -> list[str]:
        return list(filter(is_image, self.files))


def list_folder(root: Path, folder_files: int = FOLDER_FILES, folders: int = FOLDERS) -> Listing:
    """Level by level. Once many files are known, each further folder gives only a few."""
    files: list[str] = []
    seen: set[str] = set()
    waiting, is_whole = deque([""]), True
    while waiting and len(seen) < folders:
        prefix, most = waiting.popleft(), folder_files if len(files) < ALL_FILES else 10
        if (real := os.path.realpath(root / prefix)) in seen or not os.access(real, os.R_OK | os.X_OK):
            continue
        seen.add(real)
        with os.scandir(real) as found:
            entries = list(islice((entry for entry in found if not is_junk(entry.name)), most))
        is_whole &= len(entries) < most
        files += [prefix + entry.name for entry in entries if not entry.is_dir()]
        waiting += sorted(f"{prefix}{entry.name}/" for entry in entries if entry.is_dir())
    return Listing(sorted(files), is_whole and not waiting)


def read_table(source: Table) -> tuple[Rows, bool]:
    """The table or, of a large one, blocks of rows from all over it; and whether that is the whole table."""
    file = Path(source.path).expanduser().absolute()
    suffix, is_wide = file.suffix.lower(), any(bits in (source.encoding or "") for bits in ("16", "32"))
    if not file.is_file() or file.stat().st_size <= WHOLE_BYTES or suffix in (".json", ".xlsx", ".xlsm") or is_wide:
        return source.read(), True
    with tempfile.TemporaryDirectory() as folder:
        sample = Path(folder, file.name)
        try:
            rows = (_parquet_blocks if suffix in (".parquet", ".pq") else _text_blocks)(source, file, sample)
        except UserError as error:
            raise UserError(str(error).replace(str(sample), source.path)) from None
    return replace(rows, name=source.path, base=file.parent), False


def _text_blocks(source: Table, file: Path, sample: Path) -> Rows:
    """Where a field may span lines, a block could start inside one, so only the start of the file is read."""
    with file.open("rb") as stream:
        start = stream.read(BLOCKS * BLOCK_BYTES // 2) + stream.readline()
        sample.write_bytes(start)
        rows = source.read(str(sample))
        spans_lines = any("\n" in str(cell) for cells in rows.columns.values() for cell in cells)
        if spans_lines and file.suffix.lower() not in (".jsonl", ".ndjson"):
            last_whole = max(index for index in range(len(rows)) if index not in rows.faults)
            return replace(rows, faults={index: why for index, why in rows.faults.items() if index < last_whole - 100})
        blocks = [start]
        for offset in spread(range(len(start), file.stat().st_size), BLOCKS):
            stream.seek(max(offset, stream.tell()))
            stream.readline()
            blocks.append(stream.read(BLOCK_BYTES) + stream.readline())
    sample.write_bytes(b"".join(blocks))
    return source.read(str(sample))


def _parquet_blocks(source: Table, file: Path, sample: Path) -> Rows:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(file) as parquet:
            groups = spread(range(parquet.num_row_groups), BLOCKS)
            size = BLOCKS * BLOCK_ROWS // len(groups)
            blocks = [block for group in groups for block in islice(parquet.iter_batches(size, [group]), 1)]
    except (pyarrow.ArrowException, OSError):
        return source.read()  # Which says what is wrong with the file.
    pyarrow.parquet.write_table(pyarrow.Table.from_batches(blocks), sample)
    return source.read(str(sample))
