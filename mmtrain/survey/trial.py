"""Trying a draft on its data, the way training reads it, as far as that is quick."""

import contextlib
import io

import numpy as np

from mmtrain.config.spec import Config
from mmtrain.data import builder
from mmtrain.data.loader import Loader
from mmtrain.data.parts import Parts
from mmtrain.data.rows import Rows

FILE_ROWS, BYTES = 5000, 256 << 20
"""At most this many rows' files are decoded, and this many bytes of files and pixels."""


def try_out(config: Config, rows: Rows | None, is_whole: bool) -> tuple[Parts, bool]:
    """The rows with those that are bad, and whether all were tried. Raises `UserError` if training would."""
    spec = config.data.but(on_bad_row="skip")
    loader = builder.read_rows(spec, config.model.row_columns(spec), config.cache(), rows)
    is_whole &= _decodes_all(loader)
    if is_whole:
        with contextlib.redirect_stderr(io.StringIO()):
            builder.build(spec, loader, [], {})
    return loader.parts, is_whole


def _decodes_all(loader: Loader) -> bool:
    if not loader.stores:
        return True
    rows, size = np.random.default_rng(0).permutation(len(loader.parts)), 0
    for arrays in loader.scan(rows[:FILE_ROWS], most_bytes=BYTES // 4):
        size += sum(array.nbytes for row in arrays.values() for array in row.values())
        if size + sum(store.sizes.sum() for store in loader.stores.values()) > BYTES:
            return False
    return len(rows) <= FILE_ROWS
