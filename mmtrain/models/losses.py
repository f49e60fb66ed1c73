"""The losses that targets name. Each gives a value for every example, or for every pixel."""

from collections.abc import Callable
from typing import Any

from mmtrain.backend import keras, tf
from mmtrain.data.columns.base import Target
from mmtrain.errors import user_code
from mmtrain.models.layers import Closeness
from mmtrain.spec import instance_of

Loss = Callable[[tf.Tensor, tf.Tensor, tf.Tensor], tf.Tensor]
"""The weighted sum over a batch, from its truth, prediction and weights."""


def _cross_entropy(truth: tf.Tensor, prediction: tf.Tensor) -> tf.Tensor:
    """Keras's softmax keeps its logits, which give the gradient of confident mistakes too."""
    logits = getattr(prediction, "_keras_logits", None)
    logits = tf.math.log(tf.maximum(prediction, 1e-12)) if logits is None else logits
    return tf.nn.sparse_softmax_cross_entropy_with_logits(truth, logits)


def _contrastive(truth: tf.Tensor, prediction: tf.Tensor) -> tf.Tensor:
    distance = Closeness.distance(prediction)
    return tf.square(tf.where(truth > 0, distance, tf.nn.relu(Closeness.MARGIN - distance)))


def _dice(truth: tf.Tensor, prediction: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """One minus each image's soft Dice score, averaged over the classes."""
    true, weights = tf.one_hot(truth, prediction.shape[-1]), weights[..., None]
    prediction = tf.cast(prediction, weights.dtype)
    both, either = (tf.reduce_sum(weights * each, [1, 2]) for each in (true * prediction, true + prediction))
    return 1 - tf.reduce_mean((2 * both + 1) / (either + 1), -1)[:, None, None]


def _own(path: str) -> Callable[..., tf.Tensor]:
    def loss(truth: tf.Tensor, prediction: tf.Tensor) -> tf.Tensor:
        with user_code(f"The loss {path}"):
            found = instance_of(path)
            return (found.call if isinstance(found, keras.losses.Loss) else found)(truth, prediction)

    return loss


def loss_of(target: Target) -> Loss:
    name = target.loss or target.losses[0]
    scale = getattr(target, "deviation", 1.0)
    built_in: dict[str, Any] = {
        "cross_entropy": _cross_entropy,
        "binary_cross_entropy": keras.losses.binary_crossentropy,
        "contrastive": _contrastive,
        "mse": lambda truth, prediction: tf.square((prediction - truth) / scale),
        "mae": lambda truth, prediction: tf.abs((prediction - truth) / scale),
        "huber": lambda truth, prediction: keras.losses.huber(truth / scale, prediction / scale),
    }

    def total(truth: tf.Tensor, prediction: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        has_pixels = weights.shape.rank > 1
        truth = tf.maximum(truth, 0) if has_pixels else truth
        truth = tf.cast(truth, prediction.dtype) if truth.dtype.is_floating else truth
        each = (
            _dice(truth, prediction, weights) if name == "dice" else built_in.get(name, _own(name))(truth, prediction)
        )
        if (each := tf.cast(each, tf.float32)).shape.rank > weights.shape.rank:
            each = tf.reduce_mean(each, list(range(weights.shape.rank, each.shape.rank)))
        for _ in range(weights.shape.rank - each.shape.rank):
            each = each[..., None]
        weighted = tf.reduce_mean(each * weights, [1, 2]) if has_pixels else each * weights
        return tf.reduce_sum(weighted) if target.weight == 1 else target.weight * tf.reduce_sum(weighted)

    return total
