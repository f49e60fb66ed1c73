"""Each fast path against stock Keras, gradients too."""

import numpy as np
import pytest

from mmtrain.backend import keras, tf
from mmtrain.data.columns.base import Input
from mmtrain.models.layers import BatchNorm, Distance, UpJoin, convolution
from mmtrain.models.recurrent import TextBiLSTM, stock_layers, whole_words
from mmtrain.training.optimizers import Adam

rng = np.random.default_rng(0)


def outputs_and_gradients(function, weights):
    with tf.GradientTape() as tape:
        tape.watch([weight for weight in weights if isinstance(weight, tf.Tensor)])
        output = function()
        loss = tf.reduce_mean(output * np.random.default_rng(1).normal(size=output.shape).astype("float32")) * 10
    return [output, *map(tf.convert_to_tensor, tape.gradient(loss, weights))]


def assert_same(ours, theirs):
    for a, b in zip(ours, theirs, strict=True):
        assert np.abs(b).max() > 1e-3, "too small to tell a wrong gradient"
        np.testing.assert_allclose(a, b, atol=1e-5)


def texts(count, width, words=30):
    lengths = rng.integers(1 if words < 100 else width, width + 1, (count, 1))
    return rng.integers(1, words, (count, width), "int32") * (np.arange(width) < lengths)


@pytest.mark.parametrize("pooling", ["final", "max"])
def test_the_fused_bilstm_is_keras_bidirectional_lstm(pooling):
    ours, pair = TextBiLSTM(30, False, 12, 8, pooling, False), [texts(6, 9), texts(6, 5)]
    ours(pair)
    embedding = keras.layers.Embedding(30, 12)
    lstm = keras.layers.Bidirectional(keras.layers.LSTM(8, return_sequences=pooling == "max"))

    def stock(ids):
        states = lstm(embedding(ids), mask=tf.constant(ids > 0))
        return states if pooling == "final" else tf.reduce_max(tf.where(ids[..., None] > 0, states, -9), 1)

    stock(pair[0])
    theirs = [*embedding.trainable_weights, *lstm.trainable_weights]
    for weight, source in zip(theirs, ours.trainable_weights, strict=True):
        weight.assign(source)
    expected = outputs_and_gradients(lambda: tf.concat([stock(ids) for ids in pair], 0), theirs)
    assert_same(outputs_and_gradients(lambda: tf.concat(ours(pair), 0), ours.trainable_weights), expected)
    with stock_layers():
        assert_same(outputs_and_gradients(lambda: tf.concat(ours(pair), 0), ours.trainable_weights), expected)


@pytest.mark.parametrize(
    ("count", "width", "words", "overlap"),
    [(6, 9, 30, True), (1, 1, 30, False), (4, 70, 30, True), (6, 32, 5000, False), (9, 170, 30, False)],
    ids=["usual", "one short pair", "long", "all words distinct", "past what was expected"],
)
def test_the_compiled_bilstm_is_the_stock_one(count, width, words, overlap):
    layer, pair = TextBiLSTM(words, False, 12, 8, "max", overlap), [texts(count, width, words) for _ in range(2)]
    layer(pair)
    layer.batch_size, layer.longest = 6, 70

    def trained():
        return outputs_and_gradients(lambda: tf.concat(layer(pair, training=True), 0), layer.trainable_weights)

    compiled = tf.function(trained, autograph=False).get_concrete_function()
    assert "_XlaMustCompile" in str(compiled.graph.as_graph_def())
    with stock_layers():
        expected = trained()
    kept = [at for at, each in enumerate(expected) if width > 1 or np.any(each)]  # One step has no recurrence.
    assert_same(*([found[at] for at in kept] for found in (compiled(), expected)))


def test_unknown_words_are_told_apart_by_their_spelling():
    column = Input.model_validate("text").but(spell_unknown=True).learn(["the cat sat"] * 2)
    ids = column.encode(["the zebra sat cats", "zerba the zebra"])[np.arange(2)]
    words, keys = (each.numpy() for each in whole_words(tf.constant(ids), column.word_ids))
    the, sat = (column.tokenizer.token_to_id(word) for word in ("the", "sat"))
    assert words[:, :5].tolist() == [[the, 1, sat, 1, 0], [1, the, 1, 0, 0]]
    assert (keys[0, :4, None] == keys[1, :3]).astype(int).tolist() == [[0, 1, 0], [0, 0, 1], [0, 0, 0], [0, 0, 0]]


def test_pooling_before_bias_and_relu_is_the_usual_block():
    image = keras.Input((8, 8, 3))
    ours = keras.Model(image, convolution(image, 4, "none", "0", pool=True))
    theirs = keras.Sequential(
        [image, keras.layers.Conv2D(4, 3, padding="same", activation="relu"), keras.layers.MaxPool2D()]
    )
    for model in (ours, theirs):
        model.set_weights([ours.get_weights()[0], np.array([-1, -0.5, 0, 1])])
    x = rng.normal(size=(5, 8, 8, 3)).astype("float32")
    assert_same(*(outputs_and_gradients(lambda m=model: m(x), model.trainable_weights) for model in (ours, theirs)))


def test_a_folded_stride_is_the_plain_one():
    image, x = keras.Input((8, 11, 3)), rng.normal(size=(5, 8, 11, 3)).astype("float32")
    ours = keras.Model(image, convolution(image, 6, "none", "0", stride=4))
    theirs = keras.Sequential([image, keras.layers.Conv2D(6, 4, 4, "same", activation="relu")])
    theirs.set_weights([ours.get_weights()[0].reshape(4, 4, 3, 6), ours.get_weights()[1]])
    found, expected = (outputs_and_gradients(lambda m=model: m(x), model.trainable_weights) for model in (ours, theirs))
    assert_same([tf.reshape(a, b.shape) for a, b in zip(found, expected, strict=True)], expected)


def test_fused_batch_norm_is_keras_batch_norm():
    x, found = tf.constant(rng.normal(2, 3, (4, 3, 3, 5)), tf.float32), []
    for layer in (BatchNorm(momentum=0.9), keras.layers.BatchNormalization(momentum=0.9)):
        layer.build(x.shape)
        trained = outputs_and_gradients(lambda each=layer: each(x, training=True), [x, *layer.trainable_weights])
        found.append([*trained, layer.moving_mean, layer.moving_variance, layer(x)])
    assert_same(*found)


def test_the_unets_join_is_nearest_upsampling():
    coarse, fine = (tf.constant(rng.normal(size=shape), tf.float32) for shape in [(2, 3, 4, 5), (2, 5, 8, 2)])
    assert_same(
        outputs_and_gradients(lambda: UpJoin()([coarse, fine]), [coarse, fine]),
        outputs_and_gradients(
            lambda: tf.concat([keras.layers.UpSampling2D()(coarse)[:, :5], fine], -1), [coarse, fine]
        ),
    )


def test_fused_adam_is_keras_adam_and_leaves_untouched_rows_alone():
    start, steps = rng.normal(size=(4, 3)).astype("float32"), rng.normal(size=(5, 4, 3)).astype("float32")
    stock, dense, sparse = (keras.Variable(start) for _ in range(3))
    optimizers = keras.optimizers.Adam(0.1), Adam(0.1), Adam(0.1)
    for gradient in steps:
        halves = tf.IndexedSlices(tf.tile(gradient[:3] / 2, [2, 1]), tf.constant([0, 1, 2] * 2))
        for optimizer, variable, each in zip(
            optimizers, (stock, dense, sparse), [tf.constant(gradient)] * 2 + [halves], strict=True
        ):
            optimizer.apply([each], [variable])
    assert_same([dense.numpy(), sparse[:3], sparse[3]], [stock.numpy(), stock[:3], start[3]])


def test_distances_among_a_batch_are_those_of_its_pairs():
    vectors = tf.constant(rng.normal(size=(5, 7))[[0, 1, 2, 3, 4, 4]], tf.float32)
    left, right = (tf.constant(each, tf.int32) for each in np.triu_indices(6, 1))
    assert_same(
        outputs_and_gradients(lambda: Distance.among(vectors, left, right), [vectors]),
        outputs_and_gradients(lambda: Distance()([tf.gather(vectors, left), tf.gather(vectors, right)]), [vectors]),
    )


@pytest.mark.parametrize("value", [0.0, 1.0])
def test_the_distance_of_equal_vectors_has_a_finite_gradient(value):
    u = tf.fill([2, 4], value)
    assert np.isfinite(outputs_and_gradients(lambda: Distance()([u, u]), [u])[1]).all()
