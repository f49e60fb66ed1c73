"""Saving a run's model, loading it, and starting another from it."""

from zipfile import BadZipFile

from mmtrain import terminal
from mmtrain.backend import keras
from mmtrain.config.spec import Config
from mmtrain.data.schema import Columns
from mmtrain.errors import UserError, some, user_code
from mmtrain.files import atomic
from mmtrain.models.backbones import Encoder, FrozenEncoder, saved_encoders
from mmtrain.models.factory import build_model
from mmtrain.models.towers.base import slug
from mmtrain.runs.folder import RunFolder


def save_model(model: keras.Model, folder: RunFolder) -> None:
    with atomic(folder.model) as temporary:
        model.save(temporary)


def check_savable(model: keras.Model) -> None:
    """Find out now, not after training, if the user's layers cannot be saved."""
    with user_code("Saving the model"):
        keras.saving.serialize_keras_object(model)


def load_model(folder: RunFolder, config: Config, columns: Columns) -> keras.Model:
    """A model with the user's own layers is built by their code again, so those need no registration."""
    path = folder.existing("model.keras")
    try:
        if not config.names_code("model"):
            return keras.saving.load_model(path, compile=False, safe_mode=True)
        model = build_model(config.model, config.data, columns, saved_encoders(path))
        model.load_weights(path)
    except (ValueError, BadZipFile) as error:
        reason = str(error).splitlines()[0]
        raise UserError(f"{path} is damaged, or the code that built it has changed: {reason}") from None
    return model


def _weighted(model: keras.Model) -> list[keras.Layer]:
    return [layer for layer in model.layers if layer.weights or isinstance(layer, FrozenEncoder)]


def _copy(source: keras.Layer, layer: keras.Layer) -> bool:
    """Whether `layer` now has the weights of `source`. Those of a frozen tower are always its preset's."""
    if isinstance(layer, Encoder) and getattr(source, "weights_id", None) != layer.weights_id:
        return False
    if isinstance(source, FrozenEncoder):
        return isinstance(layer, Encoder)
    if fits := [w.shape for w in source.weights] == [w.shape for w in layer.weights]:
        layer.set_weights(source.get_weights())
    return fits


def start_from(model: keras.Model, columns: Columns, path: str) -> None:
    """Copy the weights of each layer that an earlier run has too. A head is copied only if its classes are the same."""
    folder = RunFolder(path)
    before = folder.preprocessing().model
    earlier = {layer.name: layer for layer in _weighted(load_model(folder, folder.config(), before))}
    for name, target in before.targets.items():
        if getattr(target, "classes", None) != getattr(columns.targets.get(name), "classes", None):
            earlier.pop(f"head.{slug(name)}", None)
    layers, fresh = _weighted(model), []
    unnamed = [layer for name, layer in earlier.items() if "." not in name]  # Keras numbers the users' own.
    for layer in layers:
        source = earlier.get(layer.name) if "." in layer.name else unnamed.pop(0) if unnamed else None
        if source is None or not _copy(source, layer):
            fresh.append(layer.name)
    if not any(layer.name not in fresh for layer in layers if not layer.name.startswith(("hidden.", "head."))):
        raise UserError(f"train.start_from: {path} has no tower of this model's. Use the same input names and towers.")
    if fresh:
        terminal.warn(f"These layers differ from those of {path}, and start afresh: {some(fresh)}.")
