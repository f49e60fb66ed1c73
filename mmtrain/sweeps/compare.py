"""A leaderboard for any set of runs."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmtrain import terminal
from mmtrain.errors import UserError
from mmtrain.spec import flattened
from mmtrain.sweeps import results
from mmtrain.sweeps.folder import SweepFolder
from mmtrain.sweeps.ranking import canonical
from mmtrain.sweeps.scores import Entry, run_entry, sweep_entries

NO_SETTING = ("cache_dir", "cache_gigabytes", "train.report", "train.checkpoint_seconds")
"""Keys that play no part in a run's scores."""


def compare(folders: Sequence[str], out: str) -> None:
    found = {entry.folder.path.resolve(): entry for folder in folders for entry in _entries_in(folder)}
    entries = list(found.values())
    if not entries:
        raise UserError(f"There are no runs in {', '.join(folders)}. Name a folder that holds some, such as outputs.")
    if SweepFolder(out).holds_sweep() or Path(out).is_file():
        raise UserError(f"--out would overwrite {out}, or its leaderboard. Name another folder.")
    is_one_sweep = len(folders) == 1 and SweepFolder(folders[0]).holds_sweep()
    results.publish(entries if is_one_sweep else _with_settings(entries), out, f"Runs in {', '.join(folders)}")


def _entries_in(top: str) -> Iterator[Entry]:
    if not os.path.isdir(os.path.expanduser(top)):
        raise UserError(f"There is no folder {top}.")
    for path, subfolders, files in os.walk(os.path.expanduser(top)):
        is_leaf = "sweep.json" in files or "run.json" in files
        subfolders[:] = [] if is_leaf else sorted(name for name in subfolders if not name.startswith("."))
        try:
            if "sweep.json" in files:
                yield from sweep_entries(sweep := SweepFolder(path), sweep.read())
            elif is_leaf:
                yield run_entry(path)
        except (UserError, KeyError, TypeError, ValueError) as error:
            terminal.warn(f"{path} is left out, since it cannot be read: {error}")


def _with_settings(entries: Sequence[Entry]) -> list[Entry]:
    """Each entry with the keys in which the configs differ. A block that only some have is named by its `type`."""
    flats = [flattened(entry.config) for entry in entries]
    keys = [
        key
        for key in dict.fromkeys(key for flat in flats for key in flat)
        if key not in NO_SETTING and _varies(key, [flat for flat in flats if flat])
    ]
    return [
        replace(entry, setting={key: flat[key] for key in keys if key in flat})
        for entry, flat in zip(entries, flats, strict=True)
    ]


def _varies(key: str, flats: Sequence[dict[str, Any]]) -> bool:
    if key.endswith(".type") or key.startswith("model.options."):
        return len({canonical(flat.get(key)) for flat in flats}) > 1
    return len({canonical(flat[key]) for flat in flats if key in flat}) > 1
