"""The network of siamese_keras.py scoring a table with stock `predict`. `--style save` first writes it, untrained."""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from common import BATCH, arguments, read_pairs

args = arguments("save", "usual")
a, b, labels, words = read_pairs(args.path, args.columns)
if args.style == "save":
    embedding = keras.layers.Embedding(words, 100, mask_zero=True)
    lstm = keras.layers.Bidirectional(keras.layers.LSTM(64))
    inputs = keras.Input((None,), dtype="int32"), keras.Input((None,), dtype="int32")
    u, v = (lstm(embedding(x)) for x in inputs)
    keras.Model(inputs, keras.layers.Dense(int(labels.max()) + 1, "softmax")(keras.ops.abs(u - v))).save("peer.keras")
else:
    sides = [tf.RaggedTensor.from_row_lengths(np.concatenate(s).astype("int32"), list(map(len, s))) for s in (a, b)]
    rows = tf.data.Dataset.from_tensor_slices(tuple(sides)).batch(BATCH)
    batches = rows.map(lambda x, y: ((x.to_tensor(), y.to_tensor()),)).prefetch(tf.data.AUTOTUNE)
    np.savetxt(Path("peer.csv"), keras.saving.load_model("peer.keras").predict(batches, verbose=0), delimiter=",")
