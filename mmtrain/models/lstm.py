"""One direction of an LSTM on a CPU, on Keras's own weights.

Each function takes a `table` of input vectors and the time-major `places` of the tokens in it, and gives all states.
"""

from typing import Any

from mmtrain.backend import tf

FEWEST_STEPS = 32
_MATRIX, _SERIES, _KEPT = tf.TensorSpec([None] * 2), tf.TensorSpec([None] * 3), 6


def fused_states(cell: Any, table: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    """On TensorFlow's fused kernel, which takes any shape at once. It suits prediction."""
    kernel = tf.concat([cell.kernel, cell.recurrent_kernel], 0)
    return _fused(tf.gather(table, places), kernel, tf.convert_to_tensor(cell.bias))


@tf.custom_gradient
def _fused(x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> Any:
    """The gradient that TensorFlow registers for BlockLSTMV2 is that of V1, whose gates are in another order."""
    units = bias.shape[0] // 4
    start, unused = tf.zeros([tf.shape(x)[1], units]), tf.zeros([units])
    given = {"seq_len_max": tf.shape(x, tf.int64)[0], "x": x, "cs_prev": start, "h_prev": start, "w": kernel, "b": bias}
    given |= {"wci": unused, "wcf": unused, "wco": unused, "use_peephole": False}
    saved = tf.raw_ops.BlockLSTMV2(cell_clip=-1.0, **given)

    def gradient(h_grad: tf.Tensor) -> Any:
        found = tf.raw_ops.BlockLSTMGradV2(cs_grad=tf.zeros_like(h_grad), h_grad=h_grad, **saved._asdict(), **given)
        return found.x_grad, found.w_grad, found.b_grad

    return saved.h, gradient


def compiled_states(cell: Any, table: tf.Tensor, places: tf.Tensor, texts: int, longest: int) -> tf.Tensor:
    """Twice as fast to train: each row of the table is projected once, and XLA compiles the loops over time.

    Each new shape takes half a second to compile. So a batch is padded to the usual number of `texts`, and to one of
    a few lengths that end with the `longest`; the loops skip the padded steps.
    """
    (steps, size), rows = tf.unstack(tf.shape(places)), tf.shape(table)[0]
    rooms = [room for k in range(16) if (room := FEWEST_STEPS << k) * 1.5 <= longest] + [longest, 2 * longest + 1]
    needed = tf.maximum(steps, 2 * rows // tf.maximum(texts, size) + 1)
    room = tf.maximum(tf.reduce_min(tf.where(needed <= rooms, rooms, rooms[-1])), needed)
    padding = [[0, room - steps], [0, tf.maximum(texts - size, 0)]]
    places = tf.pad(places, padding)

    @tf.custom_gradient
    def recur(projected: tf.Tensor, kernel: tf.Tensor) -> Any:
        kept = _forward(tf.pad(projected, [[0, _capacity(places) - rows], [0, 0]]), kernel, places, steps)

        def gradient(grad: tf.Tensor) -> Any:
            table_grad, kernel_grad = _backward(tf.pad(grad, [*padding, [0, 0]]), kept, kernel, places, steps)
            return table_grad[:rows], tf.ensure_shape(kernel_grad, kernel.shape)

        return tf.ensure_shape(kept[0][:steps, :size], [None, None, cell.units]), gradient

    projected = tf.nn.bias_add(tf.matmul(table, cell.kernel), cell.bias)
    return recur(projected, tf.convert_to_tensor(cell.recurrent_kernel))


def _capacity(places: tf.Tensor) -> tf.Tensor:
    """The rows of a padded table. Real texts have far fewer distinct tokens than tokens."""
    return tf.size(places) // 2


def _compiled(*first: Any) -> Any:
    """For a function of `first`, the recurrent kernel, the places and the number of steps."""
    signature = [*first, _MATRIX, tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([], tf.int32)]
    return tf.function(input_signature=signature, jit_compile=True, autograph=False)


@_compiled(_MATRIX)
def _forward(projected: tf.Tensor, kernel: tf.Tensor, places: tf.Tensor, steps: tf.Tensor) -> Any:
    """The state, the cell and the four gates of each step."""

    def step(t: tf.Tensor, h: tf.Tensor, c: tf.Tensor, kept: list[tf.Tensor]) -> Any:
        i, f, g, o = tf.split(h @ kernel + tf.gather(projected, tf.gather(places, t)), 4, 1)
        i, f, g, o = tf.sigmoid(i), tf.sigmoid(f), tf.tanh(g), tf.sigmoid(o)
        h = o * tf.tanh(c := f * c + i * g)
        found = zip(kept, (h, c, i, f, g, o), strict=True)
        return t + 1, h, c, [tf.tensor_scatter_nd_update(each, [[t]], now[None]) for each, now in found]

    empty = tf.zeros([*tf.unstack(tf.shape(places)), tf.shape(kernel)[0]])
    return tf.while_loop(lambda t, *_: t < steps, step, (0, empty[0], empty[0], [empty] * _KEPT))[-1]


@_compiled(_SERIES, [_SERIES] * _KEPT)
def _backward(grad: tf.Tensor, kept: list[tf.Tensor], kernel: tf.Tensor, places: tf.Tensor, steps: tf.Tensor) -> Any:
    """From the states' gradient, those of the projected table and of the recurrent kernel."""
    transposed = tf.transpose(kernel)

    def step(t: tf.Tensor, dh: tf.Tensor, dc: tf.Tensor, table_grad: tf.Tensor, kernel_grad: tf.Tensor) -> Any:
        h, c = (tf.gather(each, tf.maximum(t - 1, 0)) * tf.cast(t > 0, tf.float32) for each in kept[:2])
        cell, i, f, g, o = (tf.gather(each, t) for each in kept[1:])
        dh, out = dh + tf.gather(grad, t), tf.tanh(cell)
        dc += dh * o * (1 - out * out)
        dz = tf.concat([dc * g * i * (1 - i), dc * c * f * (1 - f), dc * i * (1 - g * g), dh * out * o * (1 - o)], 1)
        table_grad = tf.tensor_scatter_nd_add(table_grad, tf.gather(places, t)[:, None], dz)
        return t - 1, dz @ transposed, dc * f, table_grad, kernel_grad + tf.matmul(h, dz, transpose_a=True)

    last, table_grad = tf.zeros_like(grad[0]), tf.zeros([_capacity(places), tf.shape(kernel)[1]])
    return tf.while_loop(lambda t, *_: t >= 0, step, (steps - 1, last, last, table_grad, tf.zeros_like(kernel)))[-2:]
