"""How much each input matters: what the scores lose when it is taken from another example."""

from dataclasses import dataclass

import numpy as np

from mmtrain.config.spec import is_error
from mmtrain.data.batches import Batches
from mmtrain.data.columns.base import Target
from mmtrain.models.predictor import Predictor
from mmtrain.reports.sample import batch_size, within

MOST_EXAMPLES, MOST_INPUTS = 512, 100


@dataclass
class Importance:
    """One target's first metric on a sample, and the same with each input shuffled."""

    metric: str
    examples: int
    intact: float
    shuffled: dict[str, float]

    @property
    def drops(self) -> dict[str, float]:
        """How much worse the score gets without each input, the largest first."""
        sign = -1 if is_error(self.metric) else 1
        drops = {name: sign * (self.intact - score) + 0.0 for name, score in self.shuffled.items()}
        return dict(sorted(drops.items(), key=lambda item: -item[1]))


def importances(
    predictor: Predictor, batches: Batches, targets: dict[str, Target], seconds: float
) -> dict[str, Importance]:
    """By target; nothing for a lone input, where the baseline tells the same."""
    inputs = list(batches.columns.inputs)[:MOST_INPUTS]
    numbers = np.random.default_rng(0).permutation(len(batches.drawn()))[:MOST_EXAMPLES]
    if len(inputs) < 2 or len(numbers) < 2:
        return {}
    tallies: dict[tuple[str, str | None], list[np.ndarray]] = {}
    for _, batch in within(seconds, batches, numbers, max(2, batch_size(batches))):
        for moved in [None, *inputs]:  # The sample is in random order, so each example may take its neighbour's.
            outputs = predictor(batch.inputs | ({moved: np.roll(batch.inputs[moved], 1, 0)} if moved else {}))
            for name, target in targets.items():
                tallies.setdefault((name, moved), []).append(
                    target.tally(batch.targets[name], outputs[name])[batch.valid]
                )

    def importance(name: str, target: Target) -> Importance:
        metric = target.metric_names()[0]
        intact, *rest = (target.score(np.concatenate(tallies[name, moved]))[metric] for moved in [None, *inputs])
        return Importance(metric, sum(map(len, tallies[name, None])), intact, dict(zip(inputs, rest, strict=True)))

    return {name: importance(name, target) for name, target in targets.items()}
