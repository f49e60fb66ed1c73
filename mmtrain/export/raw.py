"""What an exported model is given: values as they are read, which its graph then prepares as `collate` does."""

from typing import Any, TypeGuard

import numpy as np

from mmtrain.data.arrays import pad_stack
from mmtrain.data.columns.array import PRESENT, Array
from mmtrain.data.columns.base import Input
from mmtrain.data.columns.image import Image
from mmtrain.data.columns.number import NumberInput
from mmtrain.data.normalize import Normalized

PADDING: Any = -np.inf
"""Pads raw arrays of differing shapes. NaN cannot, as it marks a value that is missing."""


def is_raw(column: Input) -> TypeGuard[Normalized]:
    """Whether the graph knows how to prepare this input. A user's type that has its own way comes prepared."""
    steps = ("collate", "normalized", "missing")
    return any(
        all(getattr(type(column), step, None) is getattr(known, step) for step in steps)
        for known in (Image, NumberInput, Array)
    )


def raw_batch(column: Input, encoded: Any) -> np.ndarray:
    """The batch for an exported model, from what `collate` would be given."""
    if not is_raw(column):
        return column.collate(encoded)
    return pad_stack([np.where(np.isinf(array), np.nan, array) for array in encoded], "float32", PADDING)


def prepared(column: Input, raw: Any) -> Any:
    """The tensor that the run's model takes, from a raw one."""
    from mmtrain.backend import tf

    if not is_raw(column):
        return raw
    # A missing value becomes one that normalises to 0; a missing number, the training rows' mean.
    mean, gain = tf.constant(column.mean, tf.float32), tf.constant(column.gain, tf.float32)
    filler = column.filler if isinstance(column, NumberInput) else mean
    # Under any other condition than these two, tf2onnx turns `where` into products, which NaN survives.
    x = tf.where(tf.math.is_nan(raw), filler, tf.where(tf.math.is_inf(raw), filler, raw))
    if (nodata := getattr(column, "nodata", None)) is not None:
        x = tf.where(tf.equal(x, nodata), filler, x)
    x = (x - mean) * gain
    if isinstance(column, Array) and None in column.shape:
        x += PRESENT * tf.cast(tf.equal(x, 0) & tf.not_equal(raw, PADDING), tf.float32)
    return x
