"""Holding an exported model to the run's own outputs."""

from collections.abc import Callable

import numpy as np

from mmtrain.data.columns.base import Target
from mmtrain.data.examples.base import Encoded
from mmtrain.errors import RunError
from mmtrain.export.raw import raw_batch
from mmtrain.runs.run import Run

Arrays = dict[str, np.ndarray]
TOLERANCE = 1e-4


def verify(run: Run, exported: Callable[[Arrays], Arrays], batches: list[Encoded]) -> tuple[int, float]:
    """How many examples were compared, and the largest difference."""
    columns, count, largest = run.preprocessing.model, 0, 0.0
    for encoded in batches:
        raw = {name: raw_batch(column, encoded[name]) for name, column in columns.inputs.items()}
        expected = run.predictor.forward({name: each.collate(encoded[name]) for name, each in columns.inputs.items()})
        found = exported(raw)
        for name, target in columns.targets.items():
            if not (difference := _difference(target, expected[name].numpy(), found[name])) <= TOLERANCE:
                raise RunError(
                    f"The exported model's {name} differs from the run's by {difference:.2g}, over the {TOLERANCE} "
                    "allowed, so nothing was written. Inputs that float32 cannot hold, such as timestamps, do this, "
                    "and so do layers that are random outside training or that the format gets wrong."
                )
            largest = max(largest, difference)
        count += len(next(iter(raw.values())))
    return count, largest


def _difference(target: Target, expected: np.ndarray, found: np.ndarray) -> float:
    """A number's is in deviations of the training rows, and leaves out the last bit of a float32."""
    if expected.shape != found.shape:
        return np.inf
    beyond_rounding = np.abs(expected - found) - (np.spacing(np.abs(expected)) if target.activation is None else 0)
    return float(beyond_rounding.max(initial=0)) / getattr(target, "deviation", 1)
