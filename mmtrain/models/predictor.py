"""Running a model on batches; for masks, on whole images of any size, by overlapping tiles."""

import itertools
import math

import numpy as np

from mmtrain.backend import keras, tf
from mmtrain.data.dataset import tensor_specs
from mmtrain.data.schema import Columns
from mmtrain.errors import UserError

Arrays = dict[str, np.ndarray]
OVERLAP, TILE_PIXELS, USUAL_TILE = 0.25, 1 << 17, 256


class Predictor:
    """A traced forward pass from NumPy arrays to NumPy arrays."""

    def __init__(self, model: keras.Model, columns: Columns, autograph: bool = False) -> None:
        self.columns = columns
        forward = tf.function(lambda inputs: model(inputs, training=False), autograph=autograph)
        self.forward = forward.get_concrete_function(tensor_specs(columns.inputs))

    def __call__(self, inputs: Arrays) -> Arrays:
        if self.columns.masks:
            size, tile = next(iter(inputs.values())).shape[1:3], next(iter(self.columns.masks.values())).shape
            if any(length != own if own else length > 2 * USUAL_TILE for length, own in zip(size, tile, strict=True)):
                images = (dict(zip(inputs, row, strict=True)) for row in zip(*inputs.values(), strict=True))
                found = [self._tiled(image, *(own or USUAL_TILE for own in tile)) for image in images]
                return {name: np.stack([each[name] for each in found]) for name in found[0]}
        return self._whole(inputs)

    def _whole(self, inputs: Arrays) -> Arrays:
        outputs = self.forward({name: tf.convert_to_tensor(array) for name, array in inputs.items()})
        return {name: tensor.numpy() for name, tensor in outputs.items()}

    def _tiled(self, image: Arrays, *tile: int) -> Arrays:
        """Tiles are blended with weights that fall towards their edges, where the model sees the least."""
        size = next(iter(image.values())).shape[:2]
        if (lack := np.maximum(np.subtract(tile, size), 0)).any():
            image = {name: np.pad(array, [(0, lack[0]), (0, lack[1]), (0, 0)]) for name, array in image.items()}
        spares = size + lack - tile
        counts = [math.ceil(spare / (side * (1 - OVERLAP))) + 1 for spare, side in zip(spares, tile, strict=True)]
        corners = itertools.product(*(np.linspace(0, *line).astype(int) for line in zip(spares, counts, strict=True)))
        windows = [(slice(top, top + tile[0]), slice(left, left + tile[1])) for top, left in corners]
        blend = np.outer(*(np.bartlett(side + 2)[1:-1] for side in tile)).astype(np.float32)[:, :, None]
        sums = {name: np.zeros((*(size + lack), mask.units), np.float32) for name, mask in self.columns.masks.items()}
        step = max(1, TILE_PIXELS // math.prod(tile))
        for some in (windows[start : start + step] for start in range(0, len(windows), step)):
            outputs = self._whole({name: np.stack([array[window] for window in some]) for name, array in image.items()})
            for name, total in sums.items():
                for window, output in zip(some, outputs[name], strict=True):
                    total[window] += output * blend
        for total in sums.values():
            total /= total.sum(-1, keepdims=True)
        return {name: total[: size[0], : size[1]] for name, total in sums.items()}

    def check_probabilities(self, inputs: Arrays) -> None:
        """Refuse a user's model that gives logits, which would be scored and written as probabilities."""
        for name, output in self._whole(inputs).items():
            activation = self.columns.targets[name].activation
            in_range = output.min() >= 0 and output.max() <= 1
            if activation and not (in_range and (activation != "softmax" or np.allclose(output.sum(-1), 1, atol=1e-2))):
                raise UserError(f"model.type: the output {name!r} must be probabilities. End it with a {activation}.")
