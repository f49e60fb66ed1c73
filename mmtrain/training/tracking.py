"""The callbacks that `train.callbacks` names."""

from pathlib import Path

from mmtrain.backend import keras
from mmtrain.config.spec import Config
from mmtrain.errors import UserError, user_code
from mmtrain.spec import import_object


def build_callbacks(config: Config, folder: Path) -> list[keras.callbacks.Callback]:
    callbacks = []
    for spec in config.train.callbacks:
        with user_code(f"The callback {spec.type}"):
            callback = import_object(spec.type)(**spec.model_extra or {})
        if not isinstance(callback, keras.callbacks.Callback):
            raise UserError(f"train.callbacks: {spec.type} must give a keras.callbacks.Callback.")
        callbacks.append(callback)
    return callbacks
