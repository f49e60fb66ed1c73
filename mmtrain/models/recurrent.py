"""The embedding and BiLSTM that texts share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from mmtrain.backend import keras, tf
from mmtrain.models.layers import register
from mmtrain.models.lstm import compiled_states, fused_states

UNKNOWN, FLAG_SIZE = 1, 16
_stock = ContextVar("stock", default=False)


@contextmanager
def stock_layers() -> Iterator[None]:
    """Within this, graphs are traced with Keras's own LSTM, on the same weights, as they are on a GPU."""
    token = _stock.set(True)
    try:
        yield
    finally:
        _stock.reset(token)


def whole_words(ids: tf.Tensor, words: int) -> tuple[tf.Tensor, tf.Tensor]:
    """One id for each word, UNKNOWN for one that is spelled out; and a key that is equal for equal words."""
    width = tf.shape(ids)[1]
    continues = ids >= words
    # Each piece is hashed with the one before it, so that a word's sum of hashes depends on their order.
    before = tf.where(continues, tf.pad(ids, [[0, 0], [1, 0]])[:, :-1], 0)
    mixed = (tf.cast(ids, tf.int64) * 1_000_003 + tf.cast(before, tf.int64) * 69_621) % 2_147_483_647
    sums = tf.cumsum(tf.pad(mixed * mixed % 2_147_483_629, [[0, 0], [1, 0]]), axis=1)
    starts = tf.sort(tf.where(continues, width, tf.range(width)), axis=1)
    ends = tf.pad(starts, [[0, 0], [0, 1]], constant_values=width)[:, 1:]
    rows = tf.range(tf.shape(ids)[0])[:, None] * (width + 1)
    sums, firsts = tf.reshape(sums, [-1]), tf.reshape(tf.pad(ids, [[0, 0], [0, 1]]), [-1])
    keys = tf.gather(sums, rows + ends) - tf.gather(sums, rows + starts)
    firsts = tf.gather(firsts, rows + starts)
    return tf.where(ends - starts > 1, UNKNOWN, firsts), tf.where(tf.equal(firsts, UNKNOWN), tf.zeros_like(keys), keys)


@register
class TextBiLSTM(keras.layers.Layer):
    """A vector for each of a list of texts, all run as one batch. Ids are padded with 0 at the end.

    The backward direction reads reversed ids, so padding comes last for both and neither needs a mask.
    """

    def __init__(
        self, words: int, spelled: bool, embedding_size: int, units: int, pooling: str, overlap: bool, **layer: Any
    ) -> None:
        super().__init__(**layer)
        self.words, self.spelled, self.units, self.pooling = words, spelled, units, pooling
        self.batch_size = self.longest = 0
        """Once told what training's batches are like, it trains on the compiled loops."""
        normal = keras.initializers.RandomNormal
        self.embedding = keras.layers.Embedding(words, embedding_size, normal(stddev=0.3), name="embedding")
        self.flags = keras.layers.Embedding(2, FLAG_SIZE, normal(stddev=0.5), name="flags") if overlap else None
        self.directions = [keras.layers.LSTM(units, return_sequences=True, name=name) for name in ("forth", "back")]

    def get_config(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in ("words", "spelled", "units", "pooling")}
        options |= {"embedding_size": self.embedding.output_dim, "overlap": self.flags is not None}
        return super().get_config() | options

    def build(self, shapes: Any) -> None:
        tables = [table for table in (self.embedding, self.flags) if table is not None]
        for table in tables:
            table.build((None, None))
        for direction in self.directions:
            direction.build((None, None, sum(table.output_dim for table in tables)))

    def compute_output_shape(self, shapes: Any) -> Any:
        return [(shape[0], 2 * self.units) for shape in shapes]

    def call(self, texts: Sequence[tf.Tensor], training: bool = False) -> list[tf.Tensor]:
        widths = [tf.shape(text)[1] for text in texts]
        width = tf.reduce_max([1, *widths])
        ids = tf.concat([tf.pad(text, [[0, 0], [0, width - own]]) for text, own in zip(texts, widths, strict=True)], 0)
        if self.spelled:
            ids, keys = whole_words(ids, self.words)
        else:
            keys = tf.where(tf.equal(ids, UNKNOWN), 0, ids)
        lengths = tf.maximum(tf.reduce_sum(tf.minimum(ids, 1), 1), 1)  # An empty text is one padding token.
        width = tf.reduce_max(lengths)
        tokens = ids[:, :width] if self.flags is None else 2 * ids[:, :width] + self._shared(keys[:, :width])
        states = self._states(tf.transpose(tokens), lengths, self.batch_size * len(texts) if training else 0)
        return tf.split(tf.concat([self._pooled(each, lengths) for each in states], 1), len(texts))

    def _states(self, tokens: tf.Tensor, lengths: tf.Tensor, usual_size: int) -> Iterator[tf.Tensor]:
        """Each direction's states for time-major tokens."""
        is_stock = _stock.get() or tf.config.get_visible_devices("GPU") or self.compute_dtype != "float32"
        if not is_stock:  # Each distinct token is then fetched, projected and later updated once.
            distinct, places = tf.unique(tf.reshape(tokens, [-1]))
            tokens, table = tf.reshape(places, tf.shape(tokens)), self._embedded(distinct)
        both = tokens, tf.reverse_sequence(tokens, lengths, seq_axis=0, batch_axis=1)
        for direction, steps in zip(self.directions, both, strict=True):
            if is_stock:
                yield tf.transpose(direction(self._embedded(tf.transpose(steps))), [1, 0, 2])
            elif usual_size:
                yield compiled_states(direction.cell, table, steps, usual_size, self.longest)
            else:
                yield fused_states(direction.cell, table, steps)

    def _embedded(self, tokens: tf.Tensor) -> tf.Tensor:
        """With flags, a token is twice its word's id, plus its flag."""
        if self.flags is None:
            return tf.gather(self.embedding.embeddings.value, tokens)
        flags = tf.where(tf.equal(tokens % 2, 1)[..., None], self.flags.embeddings[1], self.flags.embeddings[0])
        return tf.concat([tf.gather(self.embedding.embeddings.value, tokens // 2), flags], -1)

    def _shared(self, keys: tf.Tensor) -> tf.Tensor:
        """1 for each word that the other text of its pair has too."""
        left, right = tf.split(keys, 2)
        equal = tf.equal(left[:, :, None], right[:, None, :])
        shared = tf.concat([tf.reduce_any(equal, 2), tf.reduce_any(equal, 1)], 0)
        return tf.cast(shared & (keys > 0), tf.int32)

    def _pooled(self, states: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        if self.pooling == "final":
            return tf.gather_nd(states, tf.stack([lengths - 1, tf.range(tf.size(lengths))], 1))
        is_padding = tf.range(tf.shape(states)[0])[:, None] >= lengths
        return tf.reduce_max(states - 4 * tf.cast(is_padding, states.dtype)[:, :, None], 0)  # States lie within ±1.
