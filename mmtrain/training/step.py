"""The one train step, for any number of devices and workers, and the loop that runs a block of them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from mmtrain import machine
from mmtrain.backend import keras, tf
from mmtrain.config.spec import Config
from mmtrain.data.examples.pairs import SAME, SIDES
from mmtrain.data.schema import Columns
from mmtrain.models.factory import vectors_of
from mmtrain.models.layers import CONVOLUTIONAL, Distance
from mmtrain.models.losses import loss_of
from mmtrain.training.cluster import Cluster
from mmtrain.training.optimizers import merged_rows

Tensors = dict[str, tf.Tensor]
Objective = Callable[[Tensors, Tensors, Tensors, tf.Tensor], tuple[tf.Tensor, Tensors]]
"""From inputs, targets, weights and classes: the summed loss, and the predictions."""
MOST_ALL_PAIRS = 128


def each_example(model: keras.Model, columns: Columns) -> Objective:
    def objective(inputs: Tensors, targets: Tensors, weights: Tensors, _: tf.Tensor) -> tuple[tf.Tensor, Tensors]:
        outputs = model(inputs, training=True)
        losses = [loss_of(each)(targets[name], outputs[name], weights[name]) for name, each in columns.targets.items()]
        return tf.add_n(losses), outputs

    return objective


def all_pairs(model: keras.Model, columns: Columns) -> Objective:
    """Scores every pair of a batch's items, not only the drawn ones: the towers, which cost the most, run once."""
    vectors = vectors_of(model, columns)
    distance = next((layer.output for layer in model.layers if isinstance(layer, Distance)), None)
    towers = keras.Model(model.input, vectors)
    top = keras.Model(vectors if distance is None else distance, model.output)
    stems = [name.removesuffix(f"_{SIDES[0]}") for name in list(vectors)[:: len(SIDES)]]

    def paired(items: Tensors, left: tf.Tensor, right: tf.Tensor) -> Any:
        if distance is not None:
            return Distance.among(tf.concat(list(items.values()), 1), left, right)
        sides = dict(zip(SIDES, (left, right), strict=True))
        return {f"{stem}_{side}": tf.gather(items[stem], at) for stem in stems for side, at in sides.items()}

    def objective(inputs: Tensors, _: Tensors, weights: Tensors, classes: tf.Tensor) -> tuple[tf.Tensor, Tensors]:
        found, size = towers(inputs, training=True), tf.shape(classes)[0]
        left, right = tf.unstack(tf.cast(tf.where(tf.range(2 * size)[:, None] < tf.range(2 * size)), tf.int32), 2, 1)
        items = {stem: tf.concat([found[f"{stem}_{side}"] for side in SIDES], 0) for stem in stems}
        outputs = top(paired(items, left, right), training=True)[SAME]
        labels, counts = tf.reshape(tf.transpose(classes), [-1]), tf.tile(weights[SAME], [2])
        same = tf.cast(tf.equal(tf.gather(labels, left), tf.gather(labels, right)), tf.int32)
        counts = tf.gather(counts, left) * tf.gather(counts, right)
        # Like and unlike pairs each get half of the batch's weight, as the drawn ones have.
        totals = tf.gather(tf.math.unsorted_segment_sum(counts, same, 2), same)
        balanced = tf.math.divide_no_nan(counts, totals) * tf.reduce_sum(weights[SAME]) / 2
        drawn = tf.boolean_mask(outputs, tf.equal(right - left, size))
        return loss_of(columns.targets[SAME])(same, outputs, balanced), {SAME: drawn}

    return objective


@contextmanager
def in_bfloat16(model: keras.Model) -> Iterator[None]:
    """Graphs traced within this run the convolutional layers in bfloat16."""
    layers = [layer for layer in model._flatten_layers() if layer.name.startswith(CONVOLUTIONAL)]
    for layer in layers:
        layer.dtype_policy = "mixed_bfloat16"
    try:
        yield
    finally:
        for layer in layers:
            layer.dtype_policy = "float32"


def block_function(
    model: keras.Model, optimizer: Any, config: Config, columns: Columns, cluster: Cluster, specs: Any
) -> Callable[[Any], tuple[tf.Tensor, Tensors]]:
    """A traced function that takes a block's steps, and gives their summed loss and this worker's predictions."""
    is_drawn = config.data.examples.holds_out_classes and vectors_of(model, columns)
    objective = (all_pairs if is_drawn and config.batch_size <= MOST_ALL_PAIRS else each_example)(model, columns)
    strategy, own = cluster.strategy, len(cluster.own_replicas)
    optimizer._all_reduce_sum_gradients = list  # The step sums them itself, since Keras would clip them first.
    texts = [name for name, column in columns.inputs.items() if column.kind == "text" and column.shape == (None,)]

    def step(block: Any, number: tf.Tensor) -> tuple[tf.Tensor, Tensors]:
        context = tf.distribute.get_replica_context()
        slot = number * own + context.replica_id_in_sync_group % own if own > 1 else number
        start, end = block["ends"][slot], block["ends"][slot + 1]
        (inputs, *rest), classes = tf.nest.map_structure(lambda x: x[start:end], (block["examples"], block["classes"]))
        for name in texts:  # The block is padded to its longest text; the step need only be to its own.
            inputs[name] = inputs[name][
                :, : tf.maximum(tf.reduce_sum(tf.reduce_max(tf.minimum(inputs[name], 1), 0)), 1)
            ]
        with tf.GradientTape() as tape:
            loss, outputs = objective(inputs, *rest, classes)  # type: ignore[call-arg]
            if model.losses:
                loss += tf.cast(tf.add_n(model.losses), tf.float32) * block["sizes"][number] / cluster.replicas
            mean = loss / block["sizes"][number]
        gradients = tape.gradient(mean, model.trainable_weights)
        used = [(g, weight) for g, weight in zip(gradients, model.trainable_weights, strict=True) if g is not None]
        gradients, weights = map(list, zip(*used, strict=True))
        if cluster.replicas > 1:
            gradients = _summed(gradients, weights, context)
        if config.optimizer.clip_norm:
            gradients = _clipped(gradients, config.optimizer.clip_norm)
        optimizer.apply(gradients, weights)
        return loss, outputs

    def run(block: Any) -> tuple[tf.Tensor, Tensors]:
        def body(number: tf.Tensor, total: tf.Tensor, kept: dict[str, tf.TensorArray]) -> Any:
            loss, outputs = strategy.run(step, (block, number))
            local = {name: tf.concat(strategy.experimental_local_results(each), 0) for name, each in outputs.items()}
            kept = {name: array.write(number, tf.cast(local[name], tf.float32)) for name, array in kept.items()}
            return number + 1, total + tf.cast(strategy.reduce("SUM", loss, axis=None), tf.float64), kept

        count = tf.size(block["sizes"])
        empty = {name: tf.TensorArray(tf.float32, count, infer_shape=False) for name in columns.targets}
        start = 0, tf.zeros([], tf.float64), empty  # In float64 the sum does not depend on where blocks begin.
        _, total, kept = tf.while_loop(lambda number, *_: number < count, body, start, parallel_iterations=1)
        return total, {name: array.concat() for name, array in kept.items()}

    function = tf.function(run, autograph=config.names_code())
    precision = config.train.precision
    if precision == "bfloat16" or (precision == "auto" and machine.has_bfloat16()):
        with in_bfloat16(model):
            return function.get_concrete_function(specs)
    return function.get_concrete_function(specs)


def _summed(gradients: list[Any], weights: list[Any], context: Any) -> list[Any]:
    """The gradients of the whole batch. TensorFlow cannot gather slices that change shape from step to step, so an
    embedding's gradient travels whole, with a mark on the rows that were touched."""
    marks = {
        at: tf.scatter_nd(each.indices[:, None], tf.ones_like(each.indices, each.dtype), weights[at].shape[:1])
        for at, each in enumerate(gradients)
        if isinstance(each, tf.IndexedSlices)
    }
    dense = [tf.ensure_shape(tf.convert_to_tensor(g), w.shape) for g, w in zip(gradients, weights, strict=True)]
    dense, marks = context.all_reduce("SUM", (dense, marks))
    for at, mark in marks.items():
        rows = tf.where(mark > 0)[:, 0]
        dense[at] = tf.IndexedSlices(tf.gather(dense[at], rows), rows, tf.shape(dense[at], tf.int64))
    return dense


def _clipped(gradients: list[Any], limit: float) -> list[Any]:
    merged = [merged_rows(each)[1] if isinstance(each, tf.IndexedSlices) else each for each in gradients]
    return tf.clip_by_global_norm(gradients, limit, use_norm=tf.linalg.global_norm(merged))[0]
