"""The contract of every tower."""

import numpy as np
import pytest

from mmtrain.backend import keras
from mmtrain.data.columns.base import Input
from mmtrain.models.towers.base import Tower

rng = np.random.default_rng(0)
CELLS = {
    "text": [["a cat sat", "", "?", "the zebra " * 20, "a cat"]],
    "image": [[rng.random((9, 14, 5)) for _ in range(5)]],
    "number": [[1, 2, "", 4, 5]],
    "category": [list("abcab")],
    "array": [
        [rng.random((3, 2)) for _ in range(5)],
        [rng.random((steps, 2)) for steps in (5, 1, 2, 31, 8)],
        [rng.random((steps, 3 + steps % 4)) for steps in (5, 1, 2, 31, 8)],
    ],
}
CASES = [
    pytest.param(name, kind, cells, id=f"{name}-{kind}-{number}")
    for name, tower in Tower.built_in().items()
    if name != "pretrained"  # It has tests of its own, on real weights.
    for kind in tower.reads
    for number, cells in enumerate(CELLS[kind][: 1 if name == "dense" else None])
]


@pytest.mark.parametrize(("name", "kind", "cells"), CASES)
def test_a_row_gives_the_same_alone_in_a_padded_batch_and_after_reloading(tmp_path, name, kind, cells):
    tower = Tower.model_validate(name)
    column = tower.adapt(Input.model_validate(kind))
    values = [column.parse(cell, ".") for cell in cells]
    column = column.learn(values)

    def pair(rows):
        sides = (column.encode([values[row - back] for row in rows]) for back in (0, 1))
        return [column.collate(each if column.stored else each[np.arange(len(rows))]) for each in sides]

    inputs = [keras.Input(column.shape, dtype=column.dtype) for _ in range(2)]
    model = keras.Model(inputs, keras.layers.Concatenate()(tower.apply(column, "tower", inputs)))
    model.set_weights([weight + rng.random(weight.shape) / 50 for weight in model.get_weights()])
    together = model(pair(range(5))).numpy()
    assert np.isfinite(together).all() and together.std(0).max() > 1e-3
    np.testing.assert_allclose(np.concatenate([model(pair([row])) for row in range(5)]), together, atol=1e-5, rtol=1e-5)
    model.save(tmp_path / "model.keras")
    again = keras.saving.load_model(tmp_path / "model.keras", safe_mode=True)
    np.testing.assert_array_equal(again(pair(range(5))), together)
    assert again.get_layer("tower")
    assert again.count_params() == model.count_params(), "still one tower for both inputs"
