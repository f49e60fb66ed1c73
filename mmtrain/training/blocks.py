"""Training batches in blocks: several steps' examples end to end, so that one call into TensorFlow runs them all."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from mmtrain.backend import tf
from mmtrain.data.batches import Batches
from mmtrain.data.dataset import batch_specs, mapped
from mmtrain.data.plan import share
from mmtrain.training.cluster import Cluster

MOST_STEPS, MOST_VALUES = 64, 1 << 21


class Blocks:
    """This worker's share of every epoch from `start`, an (epoch, step), on."""

    def __init__(self, batches: Batches, cluster: Cluster, start: tuple[int, int], single_steps: bool) -> None:
        self.batches, self.cluster, self.start = batches, cluster, start
        self.plan = lru_cache(2)(batches.plan)
        self.steps = len(self.plan(start[0]))
        self.length = 1 if single_steps else self._usual_length()
        self.per_epoch = math.ceil(self.steps / self.length)
        self.error: BaseException | None = None

    def _usual_length(self) -> int:
        """Short enough for little memory and a prompt answer to Ctrl-C. Padding must be the same in each step."""
        columns, lengths = self.batches.columns, self.batches.loader.lengths
        if columns.masks or any(column.stored and None in column.shape for column in columns.all.values()):
            return 1
        values = self.batches.values_per_example + sum(target.units for target in columns.targets.values())
        values += 0 if lengths is None else 32 * int(lengths.mean())
        return int(np.clip(MOST_VALUES // (values * self.batches.size), 1, MOST_STEPS))

    def span(self, epoch: int, block: int) -> range:
        """The steps of a block that are still to be taken."""
        first = max(block * self.length, self.start[1] if epoch == self.start[0] else 0)
        return range(first, min((block + 1) * self.length, self.steps))

    def _load(self, number: int) -> dict[str, Any]:
        epoch, block = divmod(number, self.per_epoch)
        steps = [self.plan(epoch)[step] for step in self.span(epoch, block)]
        shares = [
            (share(step, replica, self.cluster.replicas), step)
            for step in steps
            for replica in self.cluster.own_replicas
        ]
        # A replica whose share of a short batch is empty runs a stand-in that has no weight.
        numbers = [own if len(own) else step[:1] for own, step in shares]
        counts = np.repeat([len(own) > 0 for own, _ in shares], [len(each) for each in numbers])
        batch = self.batches.load(np.concatenate(numbers), epoch)
        classes = self.batches.classes
        return {
            "examples": (batch.inputs, batch.targets, {name: (w.T * counts).T for name, w in batch.weights.items()}),
            "classes": batch.rows if classes is None else classes[batch.rows],
            "valid": batch.valid & counts,
            "ends": np.cumsum([0, *map(len, numbers)]),
            "sizes": np.array([len(step) for step in steps]),
        }

    def specs(self) -> dict[str, Any]:
        return {
            "examples": batch_specs(self.batches.columns),
            "classes": tf.TensorSpec((None, None), tf.int32),
            "valid": tf.TensorSpec((None,), tf.bool),
            "ends": tf.TensorSpec((None,), tf.int32),
            "sizes": tf.TensorSpec((None,), tf.float32),
        }

    def dataset(self) -> tf.data.Dataset:
        """It has no end, since Keras would cut short an epoch that is resumed with fewer blocks left than it has."""

        def load(number: int) -> dict[str, Any]:
            try:
                return self._load(number)
            except BaseException as error:
                self.error = self.error or error
                raise

        epoch, step = self.start
        first = epoch * self.per_epoch + (self.per_epoch if step >= self.steps else step // self.length)
        return mapped(tf.data.Dataset.range(first, 2**62), load, self.specs())

    def next(self, iterator: Iterator[dict[str, Any]]) -> dict[str, Any]:
        """The next block. An error in loading it is raised as it was, not as TensorFlow wraps it."""
        try:
            return next(iterator)
        except tf.errors.OpError:
            if self.error:
                raise self.error from None
            raise
