"""Keras `fit`, with our train function and callbacks, from wherever the last checkpoint left off."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from mmtrain.backend import keras
from mmtrain.config.spec import Config
from mmtrain.data.builder import Data
from mmtrain.errors import Diverged, Interrupted, UserError
from mmtrain.models.predictor import Predictor
from mmtrain.models.recurrent import TextBiLSTM
from mmtrain.training import hooks
from mmtrain.training.blocks import Blocks
from mmtrain.training.callbacks import Display, Metrics, Supervisor
from mmtrain.training.checkpoints import State
from mmtrain.training.cluster import Cluster
from mmtrain.training.optimizers import build_optimizer
from mmtrain.training.step import block_function

STEPS_WORTH_COMPILING = 50
"""In an epoch. A shorter run would be over before compiling had paid."""


class Fitter:
    """Trains `model` on from `state`, and hands that to `save` whenever it is worth keeping."""

    def __init__(
        self,
        model: keras.Model,
        config: Config,
        data: Data,
        cluster: Cluster,
        state: State,
        save: Callable[[State], None],
    ) -> None:
        self.model, self.config, self.data, self.cluster = model, config, data, cluster
        self.state, self.save = state, save
        with cluster.strategy.scope():
            self.optimizer = build_optimizer(config.optimizer, model)
        self.variables = [*model.variables, *self.optimizer.variables]
        if state.variables:
            for variable, value in zip(self.variables, state.variables, strict=True):
                variable.assign(value)
        self.saved_at = self.ticked_at = time.perf_counter()
        self.signal: int | None = None
        self.block = 0

    def fit(self, predictor: Predictor, callbacks: Sequence[keras.callbacks.Callback]) -> None:
        """Train, and leave the best weights in the model. With callbacks that watch batches, each block is one step."""
        config, state = self.config, self.state
        if state.epoch < config.train.epochs and not state.stopped:
            batches = self.data.batches("train", config.batch_size, config.seed)
            self.blocks = Blocks(
                batches, self.cluster, (state.epoch, state.step), any(map(hooks.watches_batches, callbacks))
            )
            self._prepare_layers()
            columns, specs = batches.columns, self.blocks.specs()
            self.take_steps = block_function(self.model, self.optimizer, config, columns, self.cluster, specs)
            validation = self.data.batches("validation", config.batch_size) if config.validates else None
            display = Display(state, config, self.blocks.steps)
            first = [
                keras.callbacks.LambdaCallback(on_epoch_begin=self._begin_epoch),
                Metrics(state, predictor, validation, self.cluster),
            ]
            theirs = [hooks.guarded(each, self._is_past) for each in callbacks]
            with self._stopping_cleanly(), display.bars:
                self._keras_fit([*first, *theirs, Supervisor(state, config, self._checkpoint), display])
        if state.best:
            self.model.set_weights(state.best)

    def _keras_fit(self, callbacks: list[keras.callbacks.Callback]) -> None:
        # A twin with the same layers is compiled, so that the saved model carries no optimizer.
        twin = keras.Model(self.model.input, self.model.output)
        twin.compile(self.optimizer, jit_compile=False)
        twin.train_function = self._train_function
        twin.fit(
            self.blocks.dataset(),
            initial_epoch=self.state.epoch,
            epochs=self.config.train.epochs,
            steps_per_epoch=self.blocks.per_epoch,
            callbacks=callbacks,
            shuffle=False,
            verbose=0,
        )

    def _prepare_layers(self) -> None:
        lengths = self.data.loader.lengths
        for layer in self.model._flatten_layers():
            if isinstance(layer, TextBiLSTM) and lengths is not None and self.blocks.steps >= STEPS_WORTH_COMPILING:
                layer.batch_size = math.ceil(self.config.batch_size / self.cluster.replicas)
                layer.longest = int(lengths.max())
            if isinstance(layer, keras.layers.BatchNormalization):
                layer.synchronized = self.cluster.replicas > 1
                # In a short epoch, a long memory would leave the statistics epochs behind the weights.
                layer.momentum = min(layer.momentum, max(0.3, 1 - 2 / self.blocks.steps))
        seeds = [variable for variable in self.model.variables if variable.name == "seed_generator_state"]
        for seed in seeds if self.cluster.replicas > 1 else ():  # Or all replicas would drop the same units.
            copies = self.cluster.strategy.experimental_local_results(seed.value)
            for replica, copy in zip(self.cluster.own_replicas, copies, strict=True):
                copy.assign(copy.numpy() + np.array([replica, 0], seed.dtype))

    def _begin_epoch(self, *_: Any) -> None:
        self.block, self.ticked_at = 0, time.perf_counter()

    def _is_past(self, block: int) -> bool:
        """Keras counts a resumed epoch's blocks from 0, also those that were trained before."""
        return not self.blocks.span(self.state.epoch, block)

    def _train_function(self, iterator: Iterator[Any]) -> dict[str, float]:
        state, steps = self.state, self.blocks.span(self.state.epoch, self.block)
        self.block += 1
        if steps:
            self._heed_signal()
            block = self.blocks.next(iterator)
            loss, outputs = self.take_steps(block)
            if not math.isfinite(loss := float(loss)):
                raise Diverged(state.epoch + 1)
            self._record(block, loss, outputs)
            state.step = steps.stop
            if self.ticked_at - self.saved_at >= self.config.train.checkpoint_seconds:
                self._checkpoint()
        return {"loss": state.loss / max(state.examples, 1)}

    def _record(self, block: Any, loss: float, outputs: Any) -> None:
        state, valid, targets = self.state, block["valid"].numpy(), self.blocks.batches.columns.targets
        state.tallies = state.tallies or [[] for _ in targets]
        for tallies, (name, target) in zip(state.tallies, targets.items(), strict=True):
            own = target.tally(block["examples"][1][name].numpy(), outputs[name].numpy())[valid]
            tallies.append(self.cluster.joined(own))
        state.loss += loss
        state.examples += float(block["sizes"].numpy().sum())
        state.seconds += (now := time.perf_counter()) - self.ticked_at
        self.ticked_at = now

    def _checkpoint(self) -> None:
        self.state.variables = [variable.numpy() for variable in self.variables]
        if not all(np.isfinite(value).all() for value in self.state.variables):
            raise Diverged(self.state.epoch + 1)
        self.save(self.state)
        self.saved_at = time.perf_counter()

    def _heed_signal(self) -> None:
        if self.signal:
            raise Interrupted(self.signal)

    @contextmanager
    def _stopping_cleanly(self) -> Iterator[None]:
        """On Ctrl-C, SIGTERM or a bad row, finish the block and write a checkpoint. A second signal does not wait."""

        def note(number: int, _: Any) -> None:
            if self.signal:
                raise KeyboardInterrupt
            self.signal = number

        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        before = {number: signal.signal(number, note) for number in numbers}
        try:
            yield
            self._heed_signal()
        except (Interrupted, UserError):
            self._checkpoint()
            raise
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
