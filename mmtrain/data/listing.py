"""Finding the files under a folder, without the junk that systems and tools leave there."""

import os
from collections.abc import Iterator
from pathlib import Path

from mmtrain.errors import UserError

JUNK = frozenset({"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "Thumbs.db", "desktop.ini"})


def is_junk(name: str) -> bool:
    return name.startswith(".") or name in JUNK


def existing_folder(path: str) -> Path:
    folder = Path(path).expanduser().absolute()
    if not folder.is_dir():
        raise UserError(f"There is no folder {path} (looked for {folder}). Check data.source.path.")
    return folder


def walk(folder: str | Path, prefix: str = "", above: frozenset[str] = frozenset()) -> Iterator[str]:
    """The files at any depth, as sorted relative paths. Links are followed, but not in circles."""
    if (real := os.path.realpath(folder)) in above:
        return
    with os.scandir(folder) as found:
        entries = sorted((entry.name, entry.is_dir()) for entry in found if not is_junk(entry.name))
    for name, is_folder in entries:
        if is_folder:
            yield from walk(os.path.join(folder, name), f"{prefix}{name}/", above | {real})
        else:
            yield prefix + name
