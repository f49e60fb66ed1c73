"""The tables that `check` prints about the data and the model."""

import math
from collections import Counter
from itertools import chain
from typing import Any

import numpy as np

from mmtrain import terminal
from mmtrain.config.spec import Config
from mmtrain.data.arrays import Ragged
from mmtrain.data.batches import Batch
from mmtrain.data.builder import Data
from mmtrain.data.classes import Classified
from mmtrain.data.columns.base import Column
from mmtrain.data.columns.category import CategoryInput
from mmtrain.data.split import SPLITS
from mmtrain.survey.census import Census, Extent

CLASSES_SHOWN = 50


def _splits(data: Data) -> list[str]:
    return [split for split in SPLITS if len(data.rows(split))]


def show_splits(config: Config, data: Data) -> None:
    lines = [
        [split, f"{len(data.rows(split)):,}", f"{len(data.batches(split, config.batch_size).drawn()):,}"]
        for split in _splits(data)
    ]
    bad = len(data.loader.parts.bad)
    terminal.table(["split", "rows", "examples"], lines + [["bad", f"{bad:,}", ""]] * bool(bad))
    if data.streams:
        terminal.say("The set is large, so training decodes its rows as it goes.")


def show_columns(data: Data, census: Census, batch: Batch) -> None:
    """A line for each column of a row, then one for each tensor of a batch."""
    columns = data.loader.columns.all.values()
    terminal.table(["column", "type", "as read"], [[each.name, each.type, _as_read(each, census)] for each in columns])
    terminal.say()
    lines = []
    for role, arrays in (("input", batch.inputs), ("target", batch.targets)):
        for name, array in arrays.items():
            column = data.preprocessing.model.all[name]
            shape = ", ".join(["batch", *(str(length or "any") for length in column.shape)])
            lines.append([name, role, f"({shape})", column.dtype, _range(array.min(), array.max())])
    terminal.table(["the model sees", "as", "shape", "dtype", "range in a batch"], lines)


def _range(low: Any, high: Any) -> str:
    return " to ".join(f"{end:,.0f}" if abs(end) >= 1000 else f"{end:.3g}" for end in (low, high))


def _as_read(column: Column, census: Census) -> str:
    data = census.data
    if column.name in census.extents:
        return _arrays(census.extents[column.name])
    if isinstance(column, Classified):
        return f"{column.units:,} classes"
    if column.stored:
        return ""
    rows = np.concatenate([data.rows(split) for split in SPLITS])
    if isinstance(encoded := data.loader.encoded[column.name], Ragged):
        return _texts(encoded.lengths[data.loader.slots[rows]], column)
    values = [data.loader.values[column.name][row] for row in rows.tolist()]
    if isinstance(column, CategoryInput):
        known = set(column.classes)
        return f"{len(known):,} classes; {sum(value not in known for value in values):,} rows empty or unknown"
    return _numbers(np.array(values)) if all(isinstance(value, float) for value in values) else ""


def _arrays(extent: Extent) -> str:
    small, large = ("x".join(map(str, pick(extent.shapes, key=math.prod))) for pick in (min, max))
    shapes = small if len(extent.shapes) == 1 else f"{len(extent.shapes):,} shapes from {small} to {large}"
    missing = f"; {extent.missing:,} values missing" * bool(extent.missing)
    return f"{shapes}, {' and '.join(sorted(extent.dtypes))}, {_range(extent.low, extent.high)}{missing}"


def _texts(lengths: np.ndarray, column: Any) -> str:
    empty = f"; {(lengths == 0).sum():,} empty" * (not lengths.all())
    vocabulary = f"; vocabulary of {column.vocabulary_size:,}" if hasattr(column, "vocabulary_size") else ""
    return f"{lengths.min():,} to {lengths.max():,} tokens, median {np.median(lengths):g}{vocabulary}{empty}"


def _numbers(values: np.ndarray) -> str:
    known = values[~np.isnan(values)]
    parts = [f"{_range(known.min(), known.max())}, mean {known.mean():.4g}"] if len(known) else []
    return "; ".join(parts + [f"{len(values) - len(known):,} missing"] * (len(known) < len(values)))


def show_classes(data: Data, census: Census, everything: bool) -> None:
    """For each target that has classes, their rows or their shares of the pixels in each split."""
    splits = _splits(data)
    for name, target in data.loader.columns.targets.items():
        if not isinstance(target, Classified):
            continue
        counts = [_class_counts(target, split, census) for split in splits]
        lines = [[label, *row] for label, *row in zip(target.counts, *counts, strict=True)]
        shown = lines if everything else lines[:CLASSES_SHOWN]
        terminal.say()
        terminal.table([f"class of {name}", *splits], shown)
        if len(shown) < len(lines):
            terminal.say(f"... and {len(lines) - len(shown):,} more; --all lists them.")


def _class_counts(target: Classified, split: str, census: Census) -> list[str]:
    if target.name in census.pixels:
        pixels = census.pixels[target.name][SPLITS.index(split)]
        return [f"{share:.2%}" for share in pixels / max(pixels.sum(), 1)]
    values = (census.data.loader.values[target.name][row] for row in census.data.rows(split).tolist())
    counts = Counter(chain.from_iterable(value if isinstance(value, list) else [value] for value in values))
    return [f"{counts[label]:,}" for label in target.counts]


def show_model(config: Config, data: Data) -> None:
    from mmtrain.models.backbones import FrozenEncoder, count_parameters
    from mmtrain.models.factory import build_model, tower_name
    from mmtrain.models.towers.base import slug

    model = build_model(config.model, config.data, data.preprocessing.model)
    towers = {
        tower_name(branch): f"{branch.tower.type} tower for {' and '.join(branch.inputs)}"
        for branch in config.model.branches(config.data)
    }
    heads = {f"head.{slug(name)}": f"head for {name}" for name in data.preprocessing.model.targets}
    lines = []
    for layer in (layer for layer in model.layers if layer.weights or layer.name in towers):
        count = f"{layer.parameters:,} frozen" if isinstance(layer, FrozenEncoder) else f"{layer.count_params():,}"
        lines.append([(towers | heads).get(layer.name, layer.name), count])
    terminal.table(["model", "parameters"], [*lines, ["in all", f"{count_parameters(model):,}"]])
