"""The dataset builder: rows, then the split, then fitted columns, then batches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mmtrain import terminal
from mmtrain.data.batches import Batches
from mmtrain.data.cache import Cache
from mmtrain.data.classes import class_name
from mmtrain.data.columns.base import Column, Input, Target
from mmtrain.data.examples.base import Encoded
from mmtrain.data.examples.rows import EachRow
from mmtrain.data.loader import Loader
from mmtrain.data.parts import Parts, TooFewRows
from mmtrain.data.rows import Rows, is_empty
from mmtrain.data.schema import Columns, Preprocessing
from mmtrain.data.spec import DataSpec
from mmtrain.data.split import SPLITS, numbered
from mmtrain.errors import UserError

SAMPLE_ROWS, SAMPLE_BYTES = 1000, 512 << 20
"""Statistics of costly columns come from at most this many training rows."""
EAGER_ROWS, EAGER_BYTES = 30_000, 4 << 30
"""A set up to this size is decoded, and so checked, before training. A larger one streams."""
SKIPPED = -1
MORE_ROWS = "Add data, or change data.split."


@dataclass
class Data:
    """A data set that is ready to train on."""

    spec: DataSpec
    loader: Loader
    assigned: np.ndarray
    """For each row an index into SPLITS, or SKIPPED."""
    preprocessing: Preprocessing
    streams: bool

    def rows(self, split: str) -> np.ndarray:
        return np.flatnonzero(self.assigned == SPLITS.index(split))

    def batches(self, split: str, size: int, seed: int = 0, whole: bool = False) -> Batches:
        """A split's examples, or with `whole` its rows. Only the training split's depend on `seed`."""
        examples, training = EachRow() if whole else self.spec.examples, split == "train" and not whole
        seed = seed if training else self.spec.split.seed
        return Batches(self.loader, self.rows(split), examples, self.preprocessing.model, size, seed, training)

    def counts(self) -> dict[str, int]:
        counts = {split: len(self.loader.parts.good(self.rows(split))) for split in SPLITS}
        return counts | {"skipped": len(self.assigned) - sum(counts.values())}


def read_rows(spec: DataSpec, columns: Columns, cache: Cache | None, rows: Rows | None = None) -> Loader:
    """The quick first stage: read the tables, or take `rows` for the main one, and check every cell."""
    files = [spec.source.read() if rows is None else rows, *map(spec.source.read, spec.split.paths().values())]
    loader = Loader(Parts(files, skip=spec.on_bad_row == "skip"), columns, cache, spec.row_weight)
    loader.parts.enforce()
    return loader


def build(spec: DataSpec, loader: Loader, shared: Sequence[Sequence[str]], inherited: Mapping[str, Column]) -> Data:
    """Split the rows and fit the columns: each group in `shared` as one. Those in `inherited` take its state."""
    assigned = _assign(spec, loader)
    sample = _sample(spec, loader, assigned)
    fitted = _fit(loader, assigned, sample, shared, spec.examples.holds_out_classes)
    fitted = fitted.map(lambda column: _inheriting(column, inherited.get(column.name)))
    data = encode(spec, loader, assigned, Preprocessing(fitted, fitted), sample.streams)
    assigned[list(loader.parts.bad)] = SKIPPED

    def example_sample() -> Encoded:
        batches = Batches(loader, sample.rows, spec.examples, fitted, 1)
        return batches.encoded(np.unique(np.linspace(0, len(batches.drawn()) - 1, 256).astype(int)))[0]

    data.preprocessing = Preprocessing(fitted, spec.examples.model_columns(fitted, example_sample))
    for split in SPLITS:
        if len(data.rows(split)):
            data.batches(split, 1).drawn()
        elif split == "train" or getattr(spec.split, split):
            raise TooFewRows(loader.parts, f"Too few good rows are left for the {split} split. {MORE_ROWS}")
    return data


def _assign(spec: DataSpec, loader: Loader) -> np.ndarray:
    parts, by_class = loader.parts, spec.examples.holds_out_classes
    assigned = np.full(len(parts), SKIPPED, np.int8)
    for part, split in enumerate(spec.split.paths(), 1):
        assigned[parts.starts[part] : parts.starts[part + 1]] = SPLITS.index(split)
    rows = parts.good(np.arange(parts.starts[1]))
    if not len(rows):
        raise TooFewRows(parts)
    classes = numbered(loader.class_names() or [0] * len(parts))[rows]
    groups = classes if by_class else rows
    if spec.split.group:
        cells = parts.files[0].cells(spec.split.group, "data.split.group")
        groups = numbered([row if is_empty(cells[row]) else class_name(str(cells[row])) for row in rows.tolist()])
    assigned[rows] = spec.split.assign(classes * (not by_class), groups, least=2 if by_class else 1)
    assigned[list(parts.bad)] = SKIPPED
    return assigned


@dataclass
class Sample:
    """Some training rows, with their stored arrays."""

    rows: np.ndarray
    arrays: list[dict[str, np.ndarray]]
    streams: bool


def _sample(spec: DataSpec, loader: Loader, assigned: np.ndarray) -> Sample:
    candidates = np.random.default_rng(spec.split.seed).permutation(np.flatnonzero(assigned == 0))
    found: dict[int, dict[str, np.ndarray]] = {}
    size = 0
    with terminal.progress() as bars:
        bar = bars.add_task("Reading", total=min(len(candidates), SAMPLE_ROWS))
        for arrays in loader.scan(candidates):
            found |= arrays
            size += sum(array.nbytes for row in arrays.values() for array in row.values())
            bars.update(bar, completed=len(found))
            if len(found) >= SAMPLE_ROWS or size >= SAMPLE_BYTES or (len(loader.parts.bad) > 100 and not found):
                break
    if not found:
        loader.parts.enforce()
        raise TooFewRows(loader.parts, f"No good row is left to train on. {MORE_ROWS}")
    streams = bool(loader.stores) and (len(assigned) > EAGER_ROWS or size / len(found) * len(assigned) > EAGER_BYTES)
    return Sample(np.array(list(found)), list(found.values()), streams)


def _fit(loader: Loader, assigned: np.ndarray, sample: Sample, shared: Sequence[Sequence[str]], pairs: bool) -> Columns:
    parts, columns = loader.parts, loader.columns.all
    training = parts.good(np.flatnonzero(assigned == 0)).tolist()
    # A class that only a separate file has is a mistake, unless whole classes are meant to be held out.
    held_out = parts.good(np.flatnonzero(assigned[: None if pairs else parts.starts[1]] > 0)).tolist()

    def values(name: str) -> list[Any]:
        if name in loader.columns.masks and not sample.streams:  # A rare class may be in few masks.
            return [row[name] for arrays in loader.scan(np.array(training)) for row in arrays.values()]
        if columns[name].stored:
            return [row[name] for row in sample.arrays]
        return [loader.values[name][row] for row in training]

    fitted: dict[str, Column] = {}
    for group in shared:
        first = columns[group[0]].learn_shared([values(name) for name in group])
        fitted |= {name: first.but(**columns[name].own()) for name in group}
    for name, column in columns.items():
        if name not in fitted:
            fitted[name] = column = column.learn(values(name))
        if isinstance(column, Target) and not column.stored:
            fitted[name] = column.widen([loader.values[name][row] for row in held_out])
    return loader.columns.map(lambda column: fitted[column.name])


def _inheriting(column: Column, earlier: Column | None) -> Column:
    """Weights from an earlier run mean nothing without its token ids, class ids and statistics."""
    if earlier is None or not isinstance(column, Input):
        return column
    if earlier.type != column.type or earlier.shape[-1:] != column.shape[-1:]:
        raise UserError(f"train.start_from: {column.name} has another type or band count there. Rename the input.")
    return column.but(**{name: getattr(earlier, name) for name in column.inheritable})


def encode(spec: DataSpec, loader: Loader, assigned: np.ndarray, fitted: Preprocessing, streams: bool) -> Data:
    """The data under a split and preprocessing that are already made."""
    loader.encode(fitted.rows)
    if loader.stores and not streams:
        _decode_all(loader, np.flatnonzero(assigned != SKIPPED))
    loader.parts.enforce()
    return Data(spec, loader, assigned, fitted, streams)


def _decode_all(loader: Loader, rows: np.ndarray) -> None:
    """Fill the cache, find every bad file, and note the lengths of arrays that vary."""
    columns = loader.columns.inputs
    varying = [name for name in loader.stores if name in columns and columns[name].kind == "array"]
    varying = [name for name in varying if None in columns[name].shape]
    if varying and loader.lengths is None:
        loader.lengths = np.zeros(len(loader.parts), np.int64)
    with terminal.progress() as bars:
        bar = bars.add_task("Decoding", total=len(rows))
        for arrays in loader.scan(rows):
            bars.advance(bar, len(arrays))
            for row, found in arrays.items() if varying and loader.lengths is not None else ():
                steps = [found[name].shape[columns[name].shape.index(None)] for name in varying]
                loader.lengths[row] = max(loader.lengths[row], *steps)  # type: ignore[index]
