"""Scoring a model on labelled examples."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mmtrain.backend import tf
from mmtrain.data.batches import Batch
from mmtrain.errors import UserError, user_code
from mmtrain.models.losses import loss_of
from mmtrain.models.predictor import Predictor
from mmtrain.spec import instance_of


@dataclass
class Scores:
    """The result of scoring a split."""

    metrics: dict[str, Any]
    """`{"loss": x, TARGET: {METRIC: x}}`"""
    rows: np.ndarray
    """The rows of each example, in the order of the tallies."""
    tallies: dict[str, np.ndarray]


def _own_metric(path: str, pairs: list[tuple[np.ndarray, np.ndarray]]) -> float:
    """A Keras metric sees every batch. A function sees all examples at once or, of masks, the pixels that count."""
    with user_code(f"The metric {path}"):
        metric = instance_of(path)
        if not hasattr(metric, "update_state"):
            return float(np.mean(metric(*map(np.concatenate, zip(*pairs, strict=True)))))
        metric.reset_state()
        for truth, prediction in pairs:
            metric.update_state(truth, prediction)
        return float(np.mean(metric.result()))


def score(predictor: Predictor, batches: Iterable[Batch]) -> Scores:
    targets, loss, rows = predictor.columns.targets, 0.0, []
    tallies: dict[str, list[np.ndarray]] = {name: [] for name in targets}
    kept: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {name: [] for name in targets}
    for batch in batches:
        if not batch.valid.any():
            continue
        outputs = predictor(batch.inputs)
        rows.append(batch.rows[batch.valid])
        for name, target in targets.items():
            tensors = map(tf.constant, (batch.targets[name], outputs[name], batch.weights[name].astype(np.float32)))
            loss += float(loss_of(target)(*tensors))
            truth, prediction = batch.targets[name][batch.valid], outputs[name][batch.valid]
            tallies[name].append(target.tally(truth, prediction))
            if target.metrics:
                counted = truth >= 0 if name in predictor.columns.masks else slice(None)
                kept[name].append((truth[counted], prediction[counted]))
    if not rows:
        raise UserError("There are no good rows to score.")
    joined = {name: np.concatenate(each) for name, each in tallies.items()}
    metrics = {
        name: target.score(joined[name]) | {p.rpartition(".")[2]: _own_metric(p, kept[name]) for p in target.metrics}
        for name, target in targets.items()
    }
    return Scores({"loss": loss / sum(map(len, rows)), **metrics}, np.concatenate(rows), joined)
