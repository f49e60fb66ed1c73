"""The Keras callbacks of every run. What they must remember lives in the `State`, so it survives a `resume`."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from mmtrain import terminal
from mmtrain.backend import keras
from mmtrain.config.spec import Config, history_name
from mmtrain.data.batches import Batches
from mmtrain.errors import Diverged
from mmtrain.models.predictor import Predictor
from mmtrain.models.scoring import score
from mmtrain.training.checkpoints import State
from mmtrain.training.cluster import Cluster

Logs = dict[str, Any]


def _rate(model: keras.Model) -> float:
    return float(model.optimizer.learning_rate.numpy())


class Metrics(keras.callbacks.Callback):
    """Fills an epoch's logs with the training and validation scores. It comes first, so that the others see them."""

    def __init__(self, state: State, predictor: Predictor, validation: Batches | None, cluster: Cluster) -> None:
        super().__init__()
        self.state, self.predictor, self.validation, self.cluster = state, predictor, validation, cluster

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        state, targets, start = self.state, self.predictor.columns.targets, time.perf_counter()
        tallies = zip(targets.items(), state.tallies, strict=True)
        trained = {name: target.score(np.concatenate(each)) for (name, target), each in tallies}
        found: dict[str, Logs] = {"": {"loss": state.loss / state.examples, **trained}}
        if self.validation:
            found["val_"] = score(self.predictor, self.validation.for_scoring()).metrics
        scores = {f"{prefix}loss": metrics["loss"] for prefix, metrics in found.items()}
        for prefix, metrics in found.items():
            for name in targets:
                scores |= {prefix + history_name(targets, name, key): value for key, value in metrics[name].items()}
        logs.update(zip(scores, self.cluster.chiefs(list(scores.values())), strict=True))
        logs["learning_rate"] = _rate(self.model)
        state.seconds += time.perf_counter() - start
        if not math.isfinite(logs.get("val_loss", 0)):
            raise Diverged(epoch + 1)


class Supervisor(keras.callbacks.Callback):
    """Keeps the history and the best weights, sets the learning rate, and stops a run that has stalled."""

    def __init__(self, state: State, config: Config, save: Callable[[], None]) -> None:
        super().__init__()
        self.state, self.config, self.save = state, config, save

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        spec = self.config.optimizer
        if spec.schedule == "cosine":
            share = (1 + math.cos(math.pi * epoch / self.config.train.epochs)) / 2
            self.model.optimizer.learning_rate = spec.learning_rate * share

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        state, config = self.state, self.config
        timing = {"seconds": round(state.seconds, 4), "examples_per_second": round(state.examples / state.seconds, 1)}
        state.history.append({"epoch": epoch + 1, **timing, **logs})
        is_better = not state.best_epoch or self._rank(state.history[-1]) < self._rank(
            state.history[state.best_epoch - 1]
        )
        state.waited = 0 if is_better else state.waited + 1
        if is_better:
            state.best_epoch = epoch + 1
            state.best = self.model.get_weights() if config.validates else []
        if (
            config.optimizer.schedule == "plateau"
            and state.waited
            and not state.waited % config.optimizer.plateau_epochs
        ):
            self.model.optimizer.learning_rate = _rate(self.model) / 2
        if config.validates and state.waited >= (config.train.patience or math.inf):
            self.model.stop_training = True
        state.stopped = self.model.stop_training
        state.epoch, state.step, state.tallies = epoch + 1, 0, []
        state.loss = state.examples = state.seconds = 0.0
        self.save()

    def _rank(self, line: Logs) -> tuple[float, float]:
        """Lower is better. Of epochs with the same score, the one with the lower loss is."""
        value = line[self.config.monitor]
        return (value if self.config.lower_is_better else -value), line.get("val_loss", 0)


class Display(keras.callbacks.Callback):
    """A bar within each epoch, and a line after it."""

    def __init__(self, state: State, config: Config, steps: int) -> None:
        super().__init__()
        self.state, self.config = state, config
        self.bars = terminal.progress()
        self.bar = self.bars.add_task("", total=steps)

    def on_train_batch_end(self, batch: int, logs: Logs) -> None:
        label = f"epoch {self.state.epoch + 1}  loss {logs['loss']:.4f}"
        self.bars.update(self.bar, completed=self.state.step, description=label)

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        line, targets = self.state.history[-1], self.config.data.examples.model_columns(self.config.data).targets
        prefix = "val_" if self.config.validates else ""
        main = [prefix + history_name(targets, name, each.metric_names()[0]) for name, each in targets.items()]
        shown = [name for name in dict.fromkeys(["loss", "val_loss", *main, self.config.monitor]) if name in line]
        scores = "  ".join(f"{name} {line[name]:.4f}" for name in shown)
        best = "  best" if self.config.validates and not self.state.waited else ""
        epochs = self.config.train.epochs
        terminal.say(
            f"epoch {epoch + 1:>{len(str(epochs))}}/{epochs}  {scores}  {line['examples_per_second']:,.0f}/s{best}"
        )
