"""Bootstrap intervals, at a cost that does not grow with the split."""

import math
from collections.abc import Callable

import numpy as np

DRAWS, MOST_EXAMPLES, FEWEST_EXAMPLES, MOST_VALUES = 200, 2000, 30, 100_000
Interval = tuple[float, float]
Scorer = Callable[[np.ndarray], dict[str, float]]


def intervals(score: Scorer, tallies: np.ndarray, estimates: dict[str, float]) -> dict[str, Interval]:
    """The 95% interval around each estimate that `score` gives from the examples' tallies.

    A large split is resampled in smaller draws, whose spread is then scaled down to that of the split's size.
    """
    if len(tallies) < 2:
        return {}
    size = min(len(tallies), MOST_EXAMPLES, max(FEWEST_EXAMPLES, MOST_VALUES // tallies[:1].size))
    draws = [score(tallies[picks]) for picks in np.random.default_rng(0).integers(len(tallies), size=(DRAWS, size))]
    scale = math.sqrt(size / len(tallies))
    shared = [name for name in estimates if all(name in draw for draw in draws)]
    return {name: _around(estimates[name], [draw[name] for draw in draws], scale) for name in shared}


def _around(estimate: float, draws: list[float], scale: float) -> Interval:
    """The draws are centred on the estimate, as those of a mean over rare classes lie to one side of it."""
    low, middle, high = np.percentile(draws, [2.5, 50, 97.5])
    ends = estimate + scale * np.array([low - middle, high - middle])
    low, high = ends.clip(min(estimate, *draws), max(estimate, *draws)).tolist()
    return low, high
