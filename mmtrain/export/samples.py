"""Real examples to check an exported model on."""

from typing import Any

import numpy as np

from mmtrain.data.batches import Batches
from mmtrain.data.examples.base import Encoded
from mmtrain.data.examples.pairs import SIDES
from mmtrain.data.examples.rows import EachRow
from mmtrain.data.parts import TooFewRows
from mmtrain.data.split import SPLITS
from mmtrain.errors import UserError
from mmtrain.runs import prepare
from mmtrain.runs.run import Run

MOST_EXAMPLES, MOST_AT_ONCE, MOST_VALUES = 64, 8, 1 << 24


def sample(run: Run, path: str | None) -> list[Encoded]:
    """Small batches of encoded inputs, from the run's own rows or those at `path`. The first holds one example."""
    batches = _own_batches(run) if path is None else _given_batches(run, path)
    count = min(MOST_EXAMPLES, max(3, MOST_VALUES // batches.values_per_example))
    numbers = np.random.default_rng(0).permutation(len(batches.drawn()))[:count]
    found = [batches.encoded(some)[0] for some in np.split(numbers, range(1, len(numbers), MOST_AT_ONCE)) if len(some)]
    if not found:
        raise TooFewRows(batches.loader.parts)
    return [each if set(run.preprocessing.model.inputs) <= set(each) else _paired(each) for each in found]


def _own_batches(run: Run) -> Batches:
    try:
        data = prepare.saved_data(run.folder, run.config)
    except UserError as error:
        error.add_note("The export is checked on the run's rows. To use other rows of their kind, add --data PATH.")
        raise
    return data.batches(next(split for split in reversed(SPLITS) if len(data.rows(split))), 1)


def _given_batches(run: Run, path: str) -> Batches:
    """Targets need not be there, unless the user's function makes examples of them too."""
    rows, learned, examples = run.read(path), run.preprocessing, run.config.data.examples
    columns, facing = learned.rows.but(targets={}), learned.model.but(targets={})
    if examples.holds_out_classes:
        columns, examples = facing if facing.are_in(rows) else columns, EachRow()
    elif examples.cuts and learned.rows.are_in(rows):
        columns = learned.rows
    return run.batches(rows, columns, examples, facing, skip=True)


def _paired(rows: Encoded) -> dict[str, Any]:
    """Single rows as pairs: the first with the last, and so on."""
    sides = list(zip(SIDES, (1, -1), strict=True))
    return {f"{name}_{side}": values[::step] for name, values in rows.items() for side, step in sides}
