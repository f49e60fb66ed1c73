"""The embedding and BiLSTM that texts share. On a CPU it runs on TensorFlow's fused kernel."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from mmtrain.backend import keras, tf
from mmtrain.models.layers import register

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


def _is_stock() -> bool:
    return _stock.get() or bool(tf.config.get_visible_devices("GPU"))


@tf.custom_gradient
def fused_lstm(x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> Any:
    """All states of a time-major LSTM. `kernel` is Keras's kernel stacked on its recurrent kernel.

    The gradient that TensorFlow registers for BlockLSTMV2 is that of V1, whose gates are in another order.
    """
    units = bias.shape[0] // 4
    start, unused = tf.zeros([tf.shape(x)[1], units]), tf.zeros([units])
    given = {"seq_len_max": tf.shape(x, tf.int64)[0], "x": x, "cs_prev": start, "h_prev": start, "w": kernel, "b": bias}
    given |= {"wci": unused, "wcf": unused, "wco": unused, "use_peephole": False}
    saved = tf.raw_ops.BlockLSTMV2(cell_clip=-1.0, **given)

    def gradient(h_grad: tf.Tensor) -> Any:
        found = tf.raw_ops.BlockLSTMGradV2(cs_grad=tf.zeros_like(h_grad), h_grad=h_grad, **saved._asdict(), **given)
        return found.x_grad, found.w_grad, found.b_grad

    return saved.h, gradient


@tf.custom_gradient
def spread(rows: tf.Tensor, places: tf.Tensor) -> Any:
    """`tf.gather` from a small table, with its gradient summed at once, so that both directions do so side by side."""
    return tf.gather(rows, places), lambda found: (tf.math.unsorted_segment_sum(found, places, tf.shape(rows)[0]), None)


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

    def call(self, texts: Sequence[tf.Tensor]) -> list[tf.Tensor]:
        widths = [tf.shape(text)[1] for text in texts]
        width = tf.reduce_max([1, *widths])
        ids = tf.concat([tf.pad(text, [[0, 0], [0, width - own]]) for text, own in zip(texts, widths, strict=True)], 0)
        if self.spelled:
            ids, keys = whole_words(ids, self.words)
        else:
            keys = tf.where(tf.equal(ids, UNKNOWN), 0, ids)
        lengths = tf.maximum(tf.reduce_sum(tf.minimum(ids, 1), 1), 1)  # An empty text is one padding token.
        width = tf.reduce_max(lengths)
        ids = ids[:, :width]
        tables, ids = [self.embedding.embeddings.value], tf.transpose(ids)
        if not _is_stock():  # Each distinct word is then fetched, and later updated, once.
            distinct, places = tf.unique(tf.reshape(ids, [-1]))
            tables, ids = [tf.gather(tables[0], distinct)], tf.reshape(places, tf.shape(ids))
        forth = [ids]
        if self.flags is not None:
            tables.append(tf.convert_to_tensor(self.flags.embeddings))
            forth.append(tf.transpose(self._shared(keys[:, :width])))
        back = [tf.reverse_sequence(steps, lengths, seq_axis=0, batch_axis=1) for steps in forth]
        states = map(self._states, self.directions, [tables] * 2, (forth, back))
        return tf.split(tf.concat([self._pooled(each, lengths) for each in states], 1), len(texts))

    def _shared(self, keys: tf.Tensor) -> tf.Tensor:
        """1 for each word that the other text of its pair has too."""
        left, right = tf.split(keys, 2)
        equal = tf.equal(left[:, :, None], right[:, None, :])
        shared = tf.concat([tf.reduce_any(equal, 2), tf.reduce_any(equal, 1)], 0)
        return tf.cast(shared & (keys > 0), tf.int32)

    def _states(self, direction: keras.layers.LSTM, tables: Sequence[Any], steps: Sequence[tf.Tensor]) -> tf.Tensor:
        x = tf.concat(list(map(tf.gather if _is_stock() else spread, tables, steps)), 2)
        if _is_stock():
            return tf.transpose(direction(tf.transpose(x, [1, 0, 2])), [1, 0, 2])
        cell = direction.cell
        return fused_lstm(x, tf.concat([cell.kernel, cell.recurrent_kernel], 0), tf.convert_to_tensor(cell.bias))

    def _pooled(self, states: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        if self.pooling == "final":
            return tf.gather_nd(states, tf.stack([lengths - 1, tf.range(tf.size(lengths))], 1))
        is_padding = tf.range(tf.shape(states)[0])[:, None] >= lengths
        return tf.reduce_max(states - 4 * tf.cast(is_padding, states.dtype)[:, :, None], 0)  # States lie within ±1.
