"""Batches of examples as NumPy arrays. Each is a pure function of the seed, the epoch and its place in the plan."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mmtrain.data import plan
from mmtrain.data.arrays import fits
from mmtrain.data.augment import warp
from mmtrain.data.examples.base import Encoded, Examples
from mmtrain.data.loader import Arrays, Loader
from mmtrain.data.parts import TooFewRows
from mmtrain.data.schema import Columns
from mmtrain.data.split import numbered
from mmtrain.errors import UserError

DRAW, PLAN, EXAMPLE, AUGMENT = range(4)
"""Keeps the streams of random numbers apart."""
SCORING_VALUES, SCORING_ROWS, SCORING_STEPS = 1 << 20, 512, 4096
"""Small examples are scored in batches larger than training's, up to these."""
MOST_SCORING_VALUES = 1 << 25
"""Huge ones are scored in smaller batches, as training's next batches are in memory meanwhile."""


@dataclass
class Batch:
    inputs: dict[str, np.ndarray]
    targets: dict[str, np.ndarray]
    weights: dict[str, np.ndarray]
    rows: np.ndarray
    """For each example, the rows that it was made from."""
    valid: np.ndarray
    """False where a good row stands in for a bad one, with no weight."""


@dataclass
class Batches:
    """The examples of one split. Outside training they are drawn once, and never augmented."""

    loader: Loader
    rows: np.ndarray
    examples: Examples
    columns: Columns
    size: int
    seed: int = 0
    training: bool = False
    _drawn: dict[int, np.ndarray] = field(default_factory=dict, init=False)

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stream])

    @cached_property
    def classes(self) -> np.ndarray | None:
        """A class id for every row of the loader, where examples are drawn by class."""
        return numbered(self.loader.class_names() or []) if self.examples.holds_out_classes else None

    def drawn(self, epoch: int = 0) -> np.ndarray:
        """The rows of each of the epoch's examples."""
        if (drawn := self._drawn.get(epoch)) is None:
            classes = None if self.classes is None else self.classes[self.rows]
            drawn = self.examples.draw(self.rows, classes, self._rng(DRAW, epoch))
            self._drawn = {epoch: drawn}
        return drawn

    @property
    def values_per_example(self) -> int:
        """About how many numbers an example's inputs hold."""
        return sum(math.prod(length or 256 for length in column.shape) for column in self.columns.inputs.values())

    def _lengths(self, epoch: int) -> np.ndarray | None:
        return None if self.loader.lengths is None else self.loader.lengths[self.drawn(epoch)].max(1)

    def plan(self, epoch: int = 0) -> list[np.ndarray]:
        """The numbers of the examples in each batch: shuffled for training, else in order."""
        if not self.training:
            return plan.scoring_plan(len(self.drawn()), self.size, None, 0)
        return plan.training_plan(len(self.drawn(epoch)), self.size, self._lengths(epoch), self._rng(PLAN, epoch))

    def for_scoring(self) -> Iterator[Batch]:
        """Every example once, in whatever order and batches are the quickest to score."""
        size = max(self.size, min(SCORING_ROWS, SCORING_VALUES // self.values_per_example))
        size = max(1, min(size, MOST_SCORING_VALUES // self.values_per_example))
        if not self.examples.cuts and any(None in image.shape for image in self.loader.columns.images.values()):
            size = 1  # Whole images of any size.
        for numbers in plan.scoring_plan(len(self.drawn()), size, self._lengths(0), SCORING_STEPS):
            yield self.load(numbers)

    def encoded(self, numbers: np.ndarray, epoch: int = 0) -> tuple[Encoded, np.ndarray, np.ndarray]:
        """The examples before they are collated, their rows, and which of them are valid."""
        rows = self.drawn(epoch)[numbers]
        arrays = self.loader.read(rows.ravel())
        self.loader.parts.enforce()
        valid: Any = np.isin(rows, list(arrays)).all(1) if self.loader.parts.bad else np.ones(len(rows), bool)
        if not valid.all():
            arrays = arrays or self._a_good_row()
            rows = np.where(valid[:, None], rows, next(iter(arrays)))
        parts = [self.loader.take(side, arrays) for side in rows.T]
        made = self.examples.make(self.loader.columns, parts, lambda at: self._rng(EXAMPLE, epoch, numbers[at]))
        return made, rows, valid

    def _a_good_row(self) -> Arrays:
        if arrays := next(filter(None, self.loader.scan(self.rows)), None):
            return arrays
        raise TooFewRows(self.loader.parts)

    def load(self, numbers: np.ndarray, epoch: int = 0) -> Batch:
        made, rows, valid = self.encoded(numbers, epoch)
        arrays = {name: column.collate(made[name]) for name, column in self.columns.all.items()}
        for name, column in self.columns.inputs.items() if self.examples.cuts else ():
            shape = arrays[name].shape[1:]
            if not fits(shape, column.shape):
                raise UserError(
                    f"data.examples gives {name} the shape {shape} near {self.loader.parts.place(rows[0, 0])}, "
                    f"but gave {column.shape} on the rows that were sampled."
                )
        if self.training:
            self._augment(arrays, numbers, epoch)
        counts = valid if self.loader.weights is None else valid * self.loader.weights[rows].mean(1)
        targets = self.columns.targets
        weights = {name: (target.weights(arrays[name]).T * counts).T for name, target in targets.items()}
        inputs = {name: arrays[name] for name in self.columns.inputs}
        return Batch(inputs, {name: arrays[name] for name in targets}, weights, rows, valid)

    def _augment(self, arrays: dict[str, np.ndarray], numbers: np.ndarray, epoch: int) -> None:
        """Each image has its own draw; but with masks, the first draw moves every image and mask."""
        augments = {name: image.augment for name, image in self.columns.images.items() if image.augment}
        masks = self.columns.masks
        for at, number in enumerate(numbers if augments else ()):
            rng = self._rng(AUGMENT, epoch, number)
            for place, (name, augment) in enumerate(augments.items()):
                matrix = augment.draw(arrays[name].shape[1], arrays[name].shape[2], rng)
                for moved in [name] if not masks else [] if place else arrays:
                    arrays[moved][at] = warp(arrays[moved][at], matrix, reflect=bool(masks))
                augment.recolor(arrays[name][at], rng)
