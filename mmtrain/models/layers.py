"""The Keras layers of the convolutional towers and of the distance head."""

from collections.abc import Sequence
from typing import Any

from mmtrain.backend import keras, tf

register = keras.saving.register_keras_serializable("mmtrain")
FOLDED_STRIDE = 4
CONVOLUTIONAL = "conv."
"""Starts the name of each layer that may train in bfloat16."""


def _folded(x: Any, stride: int) -> Any:
    """Each `stride` columns as one with more bands, so that a convolution over square tiles strides only downwards.

    The sums are the same, but oneDNN takes a minute, not a moment, for a wide stride over a large batch of few bands.
    """
    _, height, width, bands = x.shape
    if lack := -width % stride:
        x = keras.layers.ZeroPadding2D(((0, 0), (0, lack)))(x)
    return keras.layers.Reshape((height, (width + lack) // stride, stride * bands))(x)


def convolution(x: Any, width: int, norm: str, label: str, stride: int = 1, pool: bool = False) -> Any:
    """Convolution, bias or batch norm, and ReLU. Pooling comes first, which leaves the others a quarter of the work."""
    name = CONVOLUTIONAL + label
    if stride >= FOLDED_STRIDE and None not in x.shape[1:]:
        x = keras.layers.Conv2D(width, (stride, 1), (stride, 1), "same", use_bias=False, name=name)(_folded(x, stride))
    else:
        x = keras.layers.Conv2D(width, max(3, stride), stride, "same", use_bias=False, name=name)(x)
    if pool:
        x = keras.layers.MaxPooling2D(padding="same", name=f"{name}_pool")(x)
    x = (BatchNorm(momentum=0.9, name=f"{name}_norm") if norm == "batch" else Bias(name=f"{name}_bias"))(x)
    return keras.layers.ReLU(name=f"{name}_relu")(x)


@register
class Bias(keras.layers.Layer):
    def build(self, shape: Sequence[int]) -> None:
        self.bias = self.add_weight(shape=(shape[-1],), initializer="zeros", name="bias")

    def compute_output_shape(self, shape: Any) -> Any:
        return shape

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return tf.nn.bias_add(x, self.bias)


@register
class BatchNorm(keras.layers.BatchNormalization):
    """Keras's batch normalisation of images, in TensorFlow's one fused operation wherever that can do it."""

    def call(self, x: tf.Tensor, training: bool | None = None) -> tf.Tensor:
        if not (training and self.trainable) or self.synchronized or x.dtype == tf.float64:
            return super().call(x, training=training)
        y, mean, variance = tf.compat.v1.nn.fused_batch_norm(x, self.gamma, self.beta, epsilon=self.epsilon)
        count = tf.cast(tf.size(x) // x.shape[-1], tf.float32)
        variance *= tf.maximum(count - 1, 1) / count  # Keras keeps the biased estimate.
        for moving, now in (self.moving_mean, mean), (self.moving_variance, variance):
            moving.assign(moving * self.momentum + now * (1 - self.momentum))
        return y

    def _moments(self, x: tf.Tensor, mask: None) -> tuple[tf.Tensor, tf.Tensor]:
        """Over all replicas. Keras takes E[x²] - E[x]² in float32, which strays from what one replica finds."""
        wide = tf.cast(x, tf.float64)
        sums = tf.stack([tf.reduce_sum(each, [0, 1, 2]) for each in (tf.ones_like(wide), wide, tf.square(wide))])
        count, total, squares = tf.unstack(tf.distribute.get_replica_context().all_reduce("SUM", sums))
        return tf.cast(total / count, x.dtype), tf.cast(squares / count - tf.square(total / count), x.dtype)


@register
class UpJoin(keras.layers.Layer):
    """A coarse map at twice its size, cut to a finer map's size and joined to it."""

    def compute_output_shape(self, shapes: Any) -> Any:
        return (*shapes[1][:3], shapes[0][3] + shapes[1][3])

    def call(self, maps: Sequence[tf.Tensor]) -> tf.Tensor:
        coarse, fine = maps
        doubled = tf.nn.depth_to_space(tf.concat([coarse] * 4, -1), 2)
        return tf.concat([doubled[:, : tf.shape(fine)[1], : tf.shape(fine)[2]], fine], -1)


@register
class MaskedConvolutions(keras.layers.Layer):
    """Convolutions over 1 to 3 axes, pooled to a vector. If `padded`, positions that are all 0 do not count."""

    def __init__(self, filters: Sequence[int], padded: bool, **layer: Any) -> None:
        super().__init__(**layer)
        self.filters, self.padded = list(filters), padded

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"filters": self.filters, "padded": self.padded}

    def build(self, shape: Sequence[int]) -> None:
        self.axes = list(range(1, len(shape) - 1))
        kind = (keras.layers.Conv1D, keras.layers.Conv2D, keras.layers.Conv3D)[len(self.axes) - 1]
        size = 7 if len(self.axes) == 1 else 3
        self.convolutions = [kind(width, size, padding="same", activation="relu") for width in self.filters]
        for layer, width in zip(self.convolutions, [shape[-1], *self.filters], strict=False):
            layer.build((*shape[:-1], width))

    def compute_output_shape(self, shape: Any) -> Any:
        return shape[0], 2 * self.filters[-1] + 1

    def call(self, x: tf.Tensor) -> tf.Tensor:
        real = tf.reduce_any(tf.not_equal(x, 0), -1, keepdims=True)
        real = tf.cast(real, x.dtype) if self.padded else tf.ones_like(real, x.dtype)
        length = tf.math.log1p(tf.reduce_sum(real, self.axes))
        for depth, layer in enumerate(self.convolutions):
            if depth:  # Windows of 2 always start at 0, so padding does not move them.
                x, real = (keras.ops.max_pool(each, 2, 2, "same") for each in (x, real))
            x = layer(x) * real
        mean = tf.reduce_sum(x, self.axes) / tf.maximum(tf.reduce_sum(real, self.axes), 1)
        return tf.concat([mean, tf.reduce_max(x, self.axes), length / 4], -1)


@register
class Distance(keras.layers.Layer):
    """The distance between the directions of two vectors, from 0 to 2. Its gradient is finite at 0 too."""

    FLOOR = 1e-6

    def compute_output_shape(self, shapes: Any) -> Any:
        return shapes[0][0], 1

    def call(self, pair: Sequence[tf.Tensor]) -> tf.Tensor:
        u, v = (tf.math.l2_normalize(vector, -1) for vector in pair)
        return tf.sqrt(tf.reduce_sum(tf.square(u - v), -1, keepdims=True) + self.FLOOR)

    @classmethod
    def among(cls, vectors: tf.Tensor, left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
        """As `call` on many pairs of a few vectors, from one matrix product and with no copy for each pair."""
        unit = tf.math.l2_normalize(tf.cast(vectors, tf.float64), -1)
        products = tf.matmul(unit, unit, transpose_b=True)
        own = tf.linalg.diag_part(products)
        squares = tf.gather_nd(own[:, None] + own - 2 * products, tf.stack([left, right], 1))
        return tf.cast(tf.sqrt(squares + cls.FLOOR), vectors.dtype)[:, None]


@register
class Closeness(keras.layers.Layer):
    """The probabilities of (different, same) from a distance. Unless trained, they are even at half the MARGIN."""

    MARGIN, SLOPE = 1.4, 8.0

    def build(self, shape: Any) -> None:
        self.shift = self.add_weight(shape=(2,), initializer="zeros", name="shift")

    def compute_output_shape(self, shape: Any) -> Any:
        return shape[0], 2

    def call(self, distance: tf.Tensor) -> tf.Tensor:
        logit = self.SLOPE * tf.exp(4 * self.shift[0]) * (self.MARGIN / 2 + 4 * self.shift[1] - distance)
        return keras.activations.softmax(tf.concat([tf.zeros_like(logit), logit], -1))

    @classmethod
    def distance(cls, probabilities: tf.Tensor) -> tf.Tensor:
        """The inverse of an untrained layer."""
        logit = tf.math.log(probabilities[:, 1]) - tf.math.log(probabilities[:, 0])
        return cls.MARGIN / 2 - logit / cls.SLOPE
