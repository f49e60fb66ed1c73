"""Training without the frozen towers: their features are computed once, cached, and given to the rest of the model."""

import copy
import hashlib
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from mmtrain import terminal
from mmtrain.backend import keras, tf
from mmtrain.config.spec import Config
from mmtrain.data.batches import Batches
from mmtrain.data.builder import SKIPPED, Data
from mmtrain.data.cache import Cache, Shelf, checksum, digest
from mmtrain.data.columns.base import Input
from mmtrain.data.examples.rows import EachRow
from mmtrain.data.schema import Columns, Preprocessing
from mmtrain.models.backbones import FrozenEncoder
from mmtrain.models.factory import VECTOR, tower_name
from mmtrain.models.layers import Distance
from mmtrain.models.predictor import Arrays, Predictor
from mmtrain.models.presets import FORMAT

BATCH_ROWS = 16


class Features:
    """A frozen tower as a function of NumPy batches. It runs only on values that are not in the cache."""

    def __init__(self, layer: FrozenEncoder, column: Input, cache: Cache | None) -> None:
        self.layer, self.spec = layer, tf.TensorSpec((None, *column.shape), column.dtype)
        self.width = layer.compute_output_shape((None, *column.shape))[1]
        self.shelf = Shelf(cache, digest(FORMAT, layer.weights_id, layer.pooling, column.shape)) if cache else None

    @cached_property
    def _forward(self) -> Any:
        return tf.function(self.layer.call, autograph=False).get_concrete_function(self.spec)

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        values = [ids[ids > 0] for ids in batch] if batch.ndim == 2 else batch
        keys = [hashlib.sha256(value).digest()[:16] for value in values]
        places = dict(zip(keys, range(len(keys)), strict=True))
        found = {key: kept[0] for key in places if self.shelf and (kept := self.shelf.get(key))}
        if missing := [at for key, at in places.items() if key not in found]:
            length = max(1, *(len(values[at]) for at in missing))
            for at, vector in zip(missing, self._forward(tf.constant(batch[missing, :length])).numpy(), strict=True):
                found[keys[at]] = vector
                if self.shelf:
                    self.shelf.put(keys[at], vector, checksum(vector))
        return np.stack([found[key] for key in keys])


class Vectors(Input):
    """An input whose features stand in for it."""


class Head:
    """The part of a model that is left to run, and its data. Without cached features, that is all of it."""

    def __init__(self, model: keras.Model, config: Config, data: Data) -> None:
        self.columns = data.preprocessing.model
        of_rows, self.features = _cacheable(model, config, data)
        self.model, self.data = model, data
        if self.features:
            preprocessing = Preprocessing(
                _as_vectors(data.preprocessing.rows, of_rows), _as_vectors(self.columns, self.features)
            )
            self.model = _without_towers(model, {name: each.width for name, each in self.features.items()})
            self.data = _with_features(data, preprocessing, _tables(data, of_rows))
        self.predictor = Predictor(self.model, self.data.preprocessing.model, config.names_code("model"))


class WholePredictor(Predictor):
    """Takes the whole model's inputs, but looks up their features and runs only the head."""

    def __init__(self, head: Head) -> None:
        self.head, self.columns = head, head.columns

    def _whole(self, inputs: Arrays) -> Arrays:
        found = {name: features(inputs[name]) for name, features in self.head.features.items()}
        return self.head.predictor._whole(inputs | found)


def _cacheable(model: keras.Model, config: Config, data: Data) -> tuple[dict[str, Features], dict[str, Features]]:
    """The features of the inputs that are the same in every epoch, by their names in a row and in the model."""
    examples, layers = config.data.examples, {layer.name: layer for layer in model.layers}
    of_rows: dict[str, Features] = {}
    of_inputs: dict[str, Features] = {}
    for branch in config.model.branches(config.data) if examples.type in ("rows", "pairs") else ():
        if isinstance(layer := layers.get(tower_name(branch)), FrozenEncoder):
            features = Features(layer, data.preprocessing.model.inputs[branch.inputs[0]], data.loader.cache)
            for names, columns, found in (
                (branch.columns, data.preprocessing.rows, of_rows),
                (branch.inputs, data.preprocessing.model, of_inputs),
            ):
                found |= {name: features for name in names if not getattr(columns.inputs[name], "augment", None)}
    return of_rows, of_inputs


def _as_vectors(columns: Columns, features: Mapping[str, Features]) -> Columns:
    vectors = {name: Vectors(type="vectors").but(name=name, shape=(each.width,)) for name, each in features.items()}
    return columns.but(inputs=columns.inputs | vectors)


def _without_towers(model: keras.Model, widths: Mapping[str, int]) -> keras.Model:
    """A model with the same weights, in which the inputs in `widths` are their towers' vectors."""
    inputs = {
        name: keras.Input((widths[name],)) if name in widths else keras.Input(each.shape[1:], dtype=each.dtype)
        for name, each in model.input.items()
    }

    def shared(layer: Any) -> Any:
        """The layers that name vectors and their distance are new, as each must have one output."""
        is_new = layer.name.startswith(VECTOR) or isinstance(layer, Distance)
        return type(layer).from_config(layer.get_config()) if is_new else layer

    def call(layer: Any, *given: Any, **options: Any) -> Any:
        is_cached = isinstance(layer, FrozenEncoder) and any(given[0] is inputs[name] for name in widths)
        return given[0] if is_cached else layer(*given, **options)

    return keras.models.clone_model(model, inputs, shared, call_function=call)


def _tables(data: Data, features: Mapping[str, Features]) -> dict[str, np.ndarray]:
    """Every row's features, in the order of the loader's encoded columns."""
    loader, columns = data.loader, data.preprocessing.rows
    tables = {name: _table((len(loader.slots), each.width), data.streams) for name, each in features.items()}
    wanted = columns.but(inputs={name: columns.inputs[name] for name in features}, targets={})
    rows = loader.parts.good(np.flatnonzero(data.assigned != SKIPPED))
    with terminal.progress() as bars:
        bar = bars.add_task("Features", total=len(rows))
        for batch in Batches(loader, rows, EachRow(), wanted, BATCH_ROWS).for_scoring():
            for name, table in tables.items():
                table[loader.slots[batch.rows[:, 0]]] = features[name](batch.inputs[name])
            bars.advance(bar, len(batch.rows))
    return tables


def _table(shape: tuple[int, int], on_disk: bool) -> np.ndarray:
    if not on_disk:
        return np.zeros(shape, np.float32)
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, np.float32, "w+", shape=shape))


def _with_features(data: Data, preprocessing: Preprocessing, tables: dict[str, np.ndarray]) -> Data:
    loader = copy.copy(data.loader)
    loader.columns, loader.encoded = preprocessing.rows, loader.encoded | tables
    loader.stores = {name: store for name, store in loader.stores.items() if name not in tables}
    if not any(None in column.shape for column in loader.columns.inputs.values()):
        loader.lengths = None
    return replace(data, loader=loader, preprocessing=preprocessing)
