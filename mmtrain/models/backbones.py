"""The Keras layers of the pretrained tower: a backbone, pooled to one vector."""

import json
import math
import tempfile
import zipfile
from functools import cached_property
from pathlib import Path
from typing import Any

from mmtrain.backend import keras, tf
from mmtrain.models.layers import register
from mmtrain.models.presets import BACKBONE, require_extra

TEXT_INPUTS = ("token_ids", "padding_mask", "segment_ids")
COLOURS = 3


class Archive:
    """The bytes of a `.keras` file, and the model in them, which is built when it is first needed."""

    def __init__(self, content: Any = b"") -> None:
        self.content = content

    @cached_property
    def model(self) -> keras.Model:
        with tempfile.TemporaryDirectory() as folder, tf.init_scope():
            (path := Path(folder, BACKBONE)).write_bytes(self.content)
            return _loaded(keras.saving.load_model, path)


def _loaded(load: Any, saved: Any) -> keras.Model:
    """Only some backbones have layers of keras-hub's, so only those need the extra."""
    try:
        return load(saved, safe_mode=True)
    except TypeError:
        require_extra()
        raise


class Encoder(keras.layers.Layer):
    """Token ids or an image to a vector whose values have a mean square of 1.

    An image's bands go through the backbone three at a time, the last one repeated to fill its group.
    """

    def __init__(self, weights_id: str, width: int, pooling: str, **layer: Any) -> None:
        super().__init__(**layer)
        self.weights_id, self.width, self.pooling = weights_id, width, pooling

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "weights_id": self.weights_id, "width": self.width, "pooling": self.pooling}

    def build(self, shape: Any) -> None:
        """The backbone comes built."""

    def compute_output_shape(self, shape: Any) -> Any:
        return shape[0], self.width * (math.ceil(shape[-1] / COLOURS) if len(shape) == 4 else 1)

    def compute_output_spec(self, x: Any, training: bool = False) -> Any:
        return keras.KerasTensor(self.compute_output_shape(x.shape))

    def encode(self, backbone: keras.Model, x: tf.Tensor, training: bool) -> tf.Tensor:
        vectors = (self._of_images if len(x.shape) == 4 else self._of_texts)(backbone, x, training)
        return tf.math.l2_normalize(vectors, -1) * math.sqrt(vectors.shape[-1])

    def _of_images(self, backbone: keras.Model, images: tf.Tensor, training: bool) -> tf.Tensor:
        if None not in (size := backbone.input.shape[1:3]) and tuple(images.shape[1:3]) != size:
            images = tf.image.resize(images, size)
        bands = images.shape[-1]
        groups = [[min(band + at, bands - 1) for at in range(COLOURS)] for band in range(0, bands, COLOURS)]
        if bands != COLOURS:
            images = tf.concat([tf.gather(images, group, axis=3) for group in groups], 0)
        states = backbone(images, training=training)
        is_first = self.pooling == "first" and len(states.shape) == 3
        vectors = states[:, 0] if is_first else tf.reduce_mean(states, list(range(1, len(states.shape) - 1)))
        return tf.concat(tf.split(vectors, len(groups)), 1)

    def _of_texts(self, backbone: keras.Model, ids: tf.Tensor, training: bool) -> tf.Tensor:
        real = tf.minimum(ids, 1)  # Our ids are one above the preset's.
        given = dict(zip(TEXT_INPUTS, (ids - real, real, tf.zeros_like(ids)), strict=True))
        states = backbone({name: given[name] for name in backbone.input}, training=training)
        states *= tf.cast(real, states.dtype)[:, :, None]
        return states[:, 0] if self.pooling == "first" else tf.reduce_sum(states, 1)


@register
class FrozenEncoder(Encoder):
    """Its backbone is a file within the saved model, and no weight of this layer.

    So checkpoints leave it out, and a run whose features are all cached saves it without ever building it.
    """

    def __init__(self, weights_id: str, width: int, pooling: str, parameters: int, **layer: Any) -> None:
        super().__init__(weights_id, width, pooling, **layer)
        self.parameters, self.archive = parameters, Archive()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return tf.stop_gradient(self.encode(self.archive.model, x, training=False))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"parameters": self.parameters}

    @property
    def file_name(self) -> str:
        return f"{self.name}.keras"

    def save_assets(self, folder: str) -> None:
        Path(folder, self.file_name).write_bytes(self.archive.content)

    def load_assets(self, folder: str) -> None:
        self.archive = Archive(Path(folder, self.file_name).read_bytes())


@register
class TunedEncoder(Encoder):
    """Its backbone trains at a share of the learning rate. Batch normalisation stays as it was."""

    def __init__(self, backbone: keras.Model, learning_rate_factor: float, **encoder: Any) -> None:
        super().__init__(**encoder)
        self.backbone, self.learning_rate_factor = backbone, learning_rate_factor
        for layer in backbone._flatten_layers():
            if isinstance(layer, keras.layers.BatchNormalization):
                layer.trainable = False

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.encode(self.backbone, x, training)

    def get_config(self) -> dict[str, Any]:
        backbone = keras.saving.serialize_keras_object(self.backbone)
        return super().get_config() | {"backbone": backbone, "learning_rate_factor": self.learning_rate_factor}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "TunedEncoder":
        return cls(**config | {"backbone": _loaded(keras.saving.deserialize_keras_object, config["backbone"])})


def count_parameters(model: keras.Model) -> int:
    """With those of frozen backbones."""
    return model.count_params() + sum(layer.parameters for layer in model.layers if isinstance(layer, FrozenEncoder))


def saved_encoders(path: Path) -> dict[str, Encoder]:
    """The encoders of a saved model by name, for building it again with no preset. Tuned ones lack their weights."""
    names = [keras.saving.get_registered_name(each) for each in (FrozenEncoder, TunedEncoder)]
    with zipfile.ZipFile(path) as saved:
        layers = json.loads(saved.read("config.json"))["config"]["layers"]
        encoders = [keras.saving.deserialize_keras_object(each) for each in layers if each["registered_name"] in names]
        members = {Path(member).name: member for member in saved.namelist()}
        for encoder in encoders:
            if isinstance(encoder, FrozenEncoder):
                encoder.archive = Archive(saved.read(members[encoder.file_name]))
    return {encoder.name: encoder for encoder in encoders}
