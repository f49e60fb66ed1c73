"""The data of a new run from its config, and that of an earlier run from its folder."""

import contextlib
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mmtrain import demo, startup
from mmtrain.config.spec import Config
from mmtrain.data import builder, fingerprint
from mmtrain.data.builder import Data
from mmtrain.data.loader import Loader
from mmtrain.data.rows import Rows
from mmtrain.data.schema import Columns
from mmtrain.errors import UserError
from mmtrain.runs.folder import RunFolder


def as_rows(given: Any) -> Rows:
    """A DataFrame, a list of dicts or one dict as rows. Their paths are relative to the working folder."""
    if hasattr(given, "columns"):
        if not given.columns.is_unique:
            raise UserError("The DataFrame has two columns of one name. Rename one.")
        cells = {str(name): given[name].astype(object).where(given[name].notna(), None).tolist() for name in given}
        return Rows(cells, "the DataFrame", Path.cwd(), range(1, len(given) + 1), unit="row")
    return Rows.from_records([given] if isinstance(given, Mapping) else given, "the given rows", Path.cwd())


def _read(config: Config, columns: Columns, rows: Rows | None) -> Loader:
    demo.ensure(getattr(config.data.source, "path", None), config.cache_dir)
    return builder.read_rows(config.data, columns, config.cache(), rows)


def new_data(config: Config, rows: Rows | None = None, for_training: bool = True) -> Data:
    """Read, split and fit. If the data is for training, TensorFlow loads meanwhile."""
    loader = _read(config, config.model.row_columns(config.data), rows)
    shared = [branch.columns for branch in config.model.branches(config.data) if len(branch.columns) > 1]
    inherited = {}
    if config.train.start_from:
        (earlier := RunFolder(config.train.start_from)).record()
        earlier.existing("model.keras")
        inherited = earlier.preprocessing().rows.inputs
    with startup.loading_meanwhile(config.names_code() or not for_training):
        data = builder.build(config.data, loader, shared, inherited)
        if problem := config.monitor_problem(data.preprocessing.model):
            raise UserError(f"train.monitor: {problem}")
    return data


def find_code(folder: RunFolder) -> None:
    """Let the run's own modules be imported from the folder that it was started in, if they are not here."""
    if (started_in := folder.record()["working_folder"]) not in sys.path and os.path.isdir(started_in):
        sys.path.append(started_in)


def saved_data(folder: RunFolder, config: Config, rows: Rows | None = None) -> Data:
    """The run's data with its saved split and preprocessing. Refuses data that has changed."""
    record, preprocessing, assigned = folder.record(), folder.preprocessing(), folder.split()
    path = getattr(config.data.source, "path", None)
    is_here = os.path.exists(os.path.expanduser(path or ".")) and not (path in (None, ".") and rows is None)
    elsewhere = not is_here and os.path.isdir(record["working_folder"])
    with contextlib.chdir(record["working_folder"] if elsewhere else "."):
        loader = _read(config.but(data=config.data.but(on_bad_row="skip")), preprocessing.rows, rows)
    if len(assigned) != len(loader.parts):
        changes = [f"it had {len(assigned):,} rows, and now has {len(loader.parts):,}"]
    else:
        with startup.loading_meanwhile(config.names_code()):
            data = builder.encode(config.data, loader, assigned, preprocessing, record["streams"])
            saved = folder.fingerprint()
            changes = fingerprint.changes(saved, data)
            for name, now in fingerprint.contents(data).items():
                np.copyto(now, saved[name], where=now == fingerprint.UNKNOWN)
    if changes:
        raise UserError(
            f"The data has changed since {folder.shown} began: {'; '.join(changes)}. Restore it, or start a new run."
        )
    loader.parts.skip = config.data.on_bad_row == "skip"
    loader.parts.enforce()
    return data
