"""Writes a keras-hub preset as the files that `presets` keeps: `python -m mmtrain.models.convert NAME TYPE FOLDER`."""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import keras_hub
import numpy as np
from keras_hub.src.utils.preset_utils import load_json

from mmtrain.backend import keras
from mmtrain.errors import UserError, suggest
from mmtrain.files import write_json
from mmtrain.models.backbones import TEXT_INPUTS
from mmtrain.models.preset_tokenizer import preset_tokenizer
from mmtrain.models.presets import BACKBONE, FACTS

STATES = ("sequence_output", "last_hidden_state")
"""What backbones with several outputs call the one that has a vector for each position."""


def convert(name: str, kind: str, folder: Path) -> None:
    known = keras_hub.models.Backbone.presets
    if "://" not in name and name not in known and not os.path.isdir(name):
        hint = f"For a Hugging Face model, write hf://{name}." if name.count("/") == 1 else suggest(name, known)
        raise UserError(f"the preset {name!r} is no keras-hub name, hf:// name or folder. {hint}")
    with _explained(name):
        source = keras_hub.models.Backbone.from_preset(name, dtype="float32")
    backbone = _plain(source, name, kind)
    with _explained(name):
        facts = _image_facts(name) if kind == "image" else _text_facts(name, source)
    weights_id = hashlib.sha256()
    for weight in backbone.weights:
        weights_id.update(weight.numpy().tobytes())
    sizes = {"parameters": backbone.count_params(), "width": backbone.output.shape[-1]}
    write_json(folder / FACTS, {"weights_id": weights_id.hexdigest(), **sizes, **facts})
    backbone.save(folder / BACKBONE)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    """The hubs' clients and keras-hub's converters raise errors of many types."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:400]
        raise UserError(
            f"cannot load the preset {name}. Check its name, and that its hub can be reached; or give a folder with "
            f"its files.\n{type(error).__name__}: {reason}"
        ) from None


def _plain(source: keras.Model, name: str, kind: str) -> keras.Model:
    """The backbone as a stock model from one image, or from a dict of TEXT_INPUTS, to one tensor."""
    inputs, output = source.input, _states(source.output)
    if kind == "image":
        inputs, *others = keras.tree.flatten(inputs)
        suits = not others and len(inputs.shape) == 4
    else:
        suits = isinstance(inputs, dict) and set(inputs) <= set(TEXT_INPUTS)
    if not suits or not isinstance(output, keras.KerasTensor):
        raise UserError(f"the preset {name} is a {type(source).__name__}, which is no encoder of {kind}s.")
    flat = keras.Model(inputs, output, name="backbone")
    try:
        keras.Model.from_config(flat.get_config())
    except TypeError:  # Some of keras-hub's layers can be restored only by their backbone's class.
        fresh = keras.tree.map_structure(lambda each: keras.Input(each.shape[1:], dtype=each.dtype), inputs)
        given = keras.tree.pack_sequence_as(source.input, keras.tree.flatten(fresh))
        return keras.Model(fresh, _states(source(given)), name="backbone")
    return flat


def _states(output: Any) -> Any:
    return next((output[key] for key in STATES if key in output), None) if isinstance(output, dict) else output


def _image_facts(name: str) -> dict[str, Any]:
    converter = keras_hub.layers.ImageConverter.from_preset(name)
    if converter is None or not converter.image_size:
        return _processor_facts(load_json(name, "preprocessor_config.json"))
    gain = np.broadcast_to(1.0 if converter.scale is None else converter.scale, 3)
    offset = np.broadcast_to(0.0 if converter.offset is None else converter.offset, 3)
    return {"size": list(converter.image_size), "mean": (-offset / gain).tolist(), "gain": gain.tolist()}


def _processor_facts(config: dict[str, Any]) -> dict[str, Any]:
    """From Transformers' own file, which keras-hub does not read for most image models."""
    size = config.get("crop_size") or config["size"]
    size = size.get("shortest_edge") or [size["height"], size["width"]] if isinstance(size, dict) else size
    mean, deviation = (255 * np.broadcast_to(config[key], 3) for key in ("image_mean", "image_std"))
    return {"size": np.broadcast_to(size, 2).tolist(), "mean": mean.tolist(), "gain": (1 / deviation).tolist()}


def _text_facts(name: str, source: keras.Model) -> dict[str, Any]:
    return {"tokenizer": preset_tokenizer(name), "max_length": getattr(source, "max_sequence_length", None)}


if __name__ == "__main__":
    try:
        with redirect_stdout(sys.stderr):
            convert(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    except UserError as error:
        print(error)
        sys.exit(2)
