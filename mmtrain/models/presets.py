"""Pretrained models by name. Each is converted once and kept in the cache, so that later runs need no hub."""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from functools import lru_cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from mmtrain import terminal
from mmtrain.data.cache import Cache, Shelf, checksum, digest
from mmtrain.data.store import file_states
from mmtrain.errors import RunError, UserError

FORMAT = 1
FACTS, BACKBONE = "preset.json", "backbone.keras"
"""The files that a conversion writes."""


@dataclass(frozen=True)
class Preset:
    """A backbone, and how its input is prepared."""

    archive: np.ndarray
    """The bytes of a `.keras` file."""
    weights_id: str
    parameters: int
    width: int
    """Of the backbone's output at each position."""
    size: list[int] = field(default_factory=list)
    mean: list[float] = field(default_factory=list)
    gain: list[float] = field(default_factory=list)
    """These three are for 8-bit colour images."""
    tokenizer: dict[str, Any] = field(default_factory=dict)
    max_length: int | None = None


@dataclass(frozen=True)
class _Wanted:
    """All that a conversion depends on."""

    name: str
    kind: str
    files: tuple[Any, ...]
    cache: Cache | None = field(compare=False, repr=False)


def require_extra() -> None:
    if importlib.util.find_spec("keras_hub") is None:
        raise UserError("Pretrained towers need keras-hub. Install it with: pip install 'mmtrain[pretrained]'")


def load_preset(name: str, kind: str, cache: Cache | None) -> Preset:
    """The preset `name`, for inputs of the type `kind`."""
    require_extra()
    if os.path.isdir(folder := os.path.abspath(os.path.expanduser(name))):
        return _load(_Wanted(folder, kind, tuple(file_states([folder])), cache))
    return _load(_Wanted(name, kind, (), cache))


@lru_cache(4)
def _load(wanted: _Wanted) -> Preset:
    versions = [metadata.version(package) for package in ("keras", "keras-hub")]
    shelf = Shelf(wanted.cache, digest(FORMAT, versions, wanted)) if wanted.cache else None
    files = {name: found[0] for name in (FACTS, BACKBONE) if shelf and (found := shelf.get(digest(name)))}
    if len(files) < 2:
        files = _convert(wanted.name, wanted.kind)
        for name, content in files.items():
            if shelf:
                shelf.put(digest(name), content, checksum(content))
    return Preset(files[BACKBONE], **json.loads(files[FACTS].tobytes()))


def _convert(name: str, kind: str) -> dict[str, np.ndarray]:
    """In a process of its own: here it would start TensorFlow before its threads and workers are set."""
    terminal.warn(f"Fetching the preset {name}.")
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "mmtrain.models.convert", name, kind, folder]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode == 2:
            raise UserError(f"model.towers: {done.stdout.strip()}")
        if done.returncode:
            raise RunError(f"Converting the preset {name} failed:\n{done.stderr[-2000:]}")
        return {file: np.fromfile(Path(folder, file), np.uint8) for file in (FACTS, BACKBONE)}
