"""The batch plan: which examples form each batch. It is a pure function, so a run can resume at any step."""

import numpy as np

BUCKET_BATCHES = 50
"""Examples are sorted by length within random pools of this many batches."""


def training_plan(count: int, size: int, lengths: np.ndarray | None, rng: np.random.Generator) -> list[np.ndarray]:
    """Every example once, shuffled. Given `lengths`, examples of like length share a batch."""
    order = rng.permutation(count)
    ends = np.arange(size, count, size)
    if len(ends) and count - ends[-1] < size // 4:  # A tiny last batch would give a wild step.
        ends[-1] = (ends[-1] - size + count + 1) // 2
    if lengths is None:
        return np.split(order, ends)
    # A pool is at most half of the examples, so that batches of small sets still differ between epochs.
    pools = np.arange(count) // (size * min(BUCKET_BATCHES, len(ends) // 2 + 1))
    batches = np.split(order[np.lexsort([lengths[order], pools])], ends)
    return [batches[index] for index in rng.permutation(len(batches))]


def scoring_plan(count: int, size: int, lengths: np.ndarray | None, steps: int) -> list[np.ndarray]:
    """Every example once. Given `lengths`, by length, in batches of about `steps` steps in all."""
    if lengths is None:
        return np.split(np.arange(count), np.arange(size, count, size)) if count else []
    order, batches = np.argsort(-lengths, kind="stable"), []
    while len(order):
        taken = max(1, min(size, steps // max(lengths[order[0]], 1)))
        batches.append(order[:taken])
        order = order[taken:]
    return batches


def share(batch: np.ndarray, worker: int, workers: int) -> np.ndarray:
    """One worker's part of a batch."""
    return batch[worker::workers]
