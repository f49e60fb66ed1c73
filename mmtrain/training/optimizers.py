"""Keras optimizers from their spec."""

from typing import Any

from mmtrain.backend import keras, tf
from mmtrain.config.spec import OptimizerSpec
from mmtrain.errors import user_code
from mmtrain.models.backbones import TunedEncoder
from mmtrain.spec import import_object


def merged_rows(gradient: tf.IndexedSlices) -> tuple[tf.Tensor, tf.Tensor]:
    """The distinct rows of an embedding's gradient, and the sum for each."""
    rows, places = tf.unique(gradient.indices)
    return rows, tf.math.unsorted_segment_sum(gradient.values, places, tf.size(rows))


class Adam(keras.optimizers.Adam):
    """Keras's Adam in one fused operation a weight. An embedding is updated only in the rows that a batch touched."""

    def _backend_update_step(self, grads: Any, trainable_variables: Any, learning_rate: tf.Tensor) -> None:
        step = tf.cast(self.iterations + 1, tf.float32)
        self._powers = self.beta_1**step, self.beta_2**step
        super()._backend_update_step(grads, trainable_variables, learning_rate)

    def update_step(self, gradient: Any, variable: Any, learning_rate: tf.Tensor) -> None:
        index = self._get_variable_index(variable)
        m, v = self._momentums[index].value, self._velocities[index].value
        rate, *powers = (tf.cast(each, m.dtype) for each in (learning_rate, *self._powers))
        if not isinstance(gradient, tf.IndexedSlices):
            tf.raw_ops.ResourceApplyAdam(
                var=variable.handle, m=m.handle, v=v.handle, grad=gradient, lr=rate, epsilon=self.epsilon,
                beta1=self.beta_1, beta2=self.beta_2, beta1_power=powers[0], beta2_power=powers[1],
            )  # fmt: skip
            return
        rows, summed = merged_rows(gradient)
        new_m = self.beta_1 * tf.gather(m, rows) + (1 - self.beta_1) * summed
        new_v = self.beta_2 * tf.gather(v, rows) + (1 - self.beta_2) * tf.square(summed)
        rate *= tf.sqrt(1 - powers[1]) / (1 - powers[0])
        m.scatter_update(tf.IndexedSlices(new_m, rows))
        v.scatter_update(tf.IndexedSlices(new_v, rows))
        moved = tf.gather(variable, rows) - rate * new_m / (tf.sqrt(new_v) + self.epsilon)
        variable.scatter_update(tf.IndexedSlices(moved, rows))  # Quicker than scatter_sub.


def build_optimizer(spec: OptimizerSpec, model: keras.Model) -> keras.optimizers.Optimizer:
    common = {"learning_rate": spec.learning_rate, "weight_decay": spec.weight_decay or None}
    if spec.type == "sgd":
        optimizer = keras.optimizers.SGD(momentum=spec.momentum, nesterov=True, **common)
    elif spec.type in ("adam", "adamw"):
        optimizer = Adam(beta_1=spec.momentum, **common)
    else:
        with user_code(f"The optimizer {spec.type}"):
            optimizer = import_object(spec.type)(**{key: value for key, value in common.items() if value})
    optimizer.exclude_from_weight_decay([weight for weight in model.trainable_weights if len(weight.shape) < 2])
    optimizer.build(model.trainable_variables)
    _slow_backbones(optimizer, model)
    return optimizer


def _slow_backbones(optimizer: keras.optimizers.Optimizer, model: keras.Model) -> None:
    """Give the weights of fine-tuned backbones their share of the learning rate, whatever the optimizer's class."""
    index, update_step = optimizer._get_variable_index, optimizer.update_step
    tuned = [layer for layer in model.layers if isinstance(layer, TunedEncoder)]
    factors = {index(weight): layer.learning_rate_factor for layer in tuned for weight in layer.trainable_weights}

    def slowed(gradient: Any, variable: Any, learning_rate: tf.Tensor) -> None:
        update_step(gradient, variable, learning_rate * factors.get(index(variable), 1.0))

    if factors:
        optimizer.update_step = slowed
