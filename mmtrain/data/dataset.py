"""Batches as `tf.data` datasets with known shapes."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from mmtrain.backend import tf
from mmtrain.data.batches import Batch, Batches
from mmtrain.data.builder import Data
from mmtrain.data.columns.base import Column
from mmtrain.data.schema import Columns


def tensor_specs(columns: dict[str, Any]) -> dict[str, tf.TensorSpec]:
    return {name: tf.TensorSpec((None, *column.shape), column.dtype) for name, column in columns.items()}


def batch_specs(columns: Columns) -> tuple[dict[str, tf.TensorSpec], ...]:
    """Inputs, targets and weights."""
    weights = {
        name: tf.TensorSpec((None, *(target.shape if name in columns.masks else ())))
        for name, target in columns.targets.items()
    }
    return tensor_specs(columns.inputs), tensor_specs(columns.targets), weights


def batch_arrays(batch: Batch, columns: Columns) -> tuple[dict[str, np.ndarray], ...]:
    """What `batch_specs` describes."""
    targets = {name: target.for_loss(batch.targets[name]) for name, target in columns.targets.items()}
    return batch.inputs, targets, batch.weights


def mapped(keys: tf.data.Dataset, load: Callable[..., Any], specs: Any) -> tf.data.Dataset:
    """A dataset of `load(*key)`, a nest of arrays that fits `specs`. One element is kept ready ahead."""
    flat = tf.nest.flatten(specs)

    def arrays(*key: np.ndarray) -> list[np.ndarray]:
        loaded = tf.nest.flatten(load(*map(int, key)))
        return [np.asarray(array, spec.dtype.as_numpy_dtype) for array, spec in zip(loaded, flat, strict=True)]

    @tf.autograph.experimental.do_not_convert
    def tensors(*key: tf.Tensor) -> Any:
        loaded = tf.numpy_function(arrays, key, [spec.dtype for spec in flat])
        for tensor, spec in zip(loaded, flat, strict=True):
            tensor.set_shape(spec.shape)
        return tf.nest.pack_sequence_as(specs, loaded)

    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    return keys.map(tensors).prefetch(1).with_options(options)


def as_dataset(batches: Batches) -> tf.data.Dataset:
    """(inputs, targets) and, if any are not 1, weights. Each pass over training batches is a new epoch."""
    columns, epochs, plan = batches.columns, itertools.count(), lru_cache(2)(batches.plan)
    weighted = batches.loader.weights is not None or any(target.weighted for target in columns.targets.values())
    parts, steps = 3 if weighted else 2, len(plan(0))

    def load(epoch: int, step: int) -> Any:
        batch = batches.load(plan(epoch)[step], epoch)
        return tf.nest.map_structure(lambda array: array[batch.valid], batch_arrays(batch, columns)[:parts])

    @tf.autograph.experimental.do_not_convert
    def one_epoch(_: tf.Tensor) -> tf.data.Dataset:
        epoch = tf.numpy_function(lambda: np.int64(next(epochs) * batches.training), [], tf.int64)
        return tf.data.Dataset.from_tensor_slices((tf.fill([steps], tf.reshape(epoch, [])), tf.range(steps)))

    keys = tf.data.Dataset.range(1).flat_map(one_epoch).apply(tf.data.experimental.assert_cardinality(steps))
    return mapped(keys, load, batch_specs(columns)[:parts])


@dataclass(frozen=True)
class Datasets:
    """What `mmtrain.datasets` returns. A split with no rows is None."""

    train: tf.data.Dataset
    validation: tf.data.Dataset | None
    test: tf.data.Dataset | None
    columns: dict[str, Column]

    @classmethod
    def of(cls, data: Data, batch_size: int, seed: int) -> "Datasets":
        def split(name: str) -> tf.data.Dataset | None:
            return as_dataset(data.batches(name, batch_size, seed)) if len(data.rows(name)) else None

        return cls(split("train"), split("validation"), split("test"), data.preprocessing.model.all)
