"""Running the model on a few more examples, within the time that the report may take."""

import time
from collections.abc import Iterator

import numpy as np

from mmtrain.data.batches import SCORING_STEPS, SCORING_VALUES, Batch, Batches

MOST_AT_ONCE = 64


def batch_size(batches: Batches) -> int:
    """How many examples of any lengths may share a batch."""
    longest = 1 if batches.loader.lengths is None else int(batches.loader.lengths[batches.rows].max(initial=1))
    return max(1, min(MOST_AT_ONCE, SCORING_VALUES // batches.values_per_example, SCORING_STEPS // longest))


def within(seconds: float, batches: Batches, numbers: np.ndarray, size: int) -> Iterator[tuple[np.ndarray, Batch]]:
    """The examples' numbers and batches, until the time is up; but always the first."""
    deadline = time.perf_counter() + seconds
    for start in range(0, len(numbers), size):
        yield numbers[start : start + size], batches.load(numbers[start : start + size])
        if time.perf_counter() > deadline:
            return
