"""The model factory: towers, a combiner and heads, built from the fitted columns and wired by name."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from mmtrain.backend import keras
from mmtrain.data.columns.base import Target
from mmtrain.data.columns.category import CategoryTarget
from mmtrain.data.columns.number import NumberTarget
from mmtrain.data.schema import Columns
from mmtrain.data.spec import DataSpec
from mmtrain.errors import UserError, some, user_code
from mmtrain.models import backbones, recurrent  # noqa: F401  (They register their layers, for loading.)
from mmtrain.models.layers import Closeness, Distance
from mmtrain.models.spec import Branch, ModelSpec
from mmtrain.models.towers.base import slug
from mmtrain.spec import import_object

VECTOR = "vector."
"""Starts the name of the layer that holds an input's vector."""
ALIKE_LAST = (["0", "1"], ["-1", "1"], ["false", "true"], ["no", "yes"], ["different", "same"])


def build_model(spec: ModelSpec, data: DataSpec, columns: Columns, ready: Mapping[str, Any] = {}) -> keras.Model:
    """A model from a dict of inputs to a dict of probabilities, or of numbers in their own units.

    `ready` has the layers of towers that are not to be built, by name.
    """
    any_size = columns.masks and not spec.type and "." not in spec.towers["image"].type
    inputs = {
        name: keras.Input((None, None, each.shape[-1]) if any_size else each.shape, dtype=each.dtype, name=slug(name))
        for name, each in columns.inputs.items()
    }
    if spec.type:
        return keras.Model(inputs, _own_outputs(spec, columns, inputs), name="mmtrain.model")
    branches = spec.branches(data)
    if columns.masks:
        features, is_distance = _pixel_features(branches[0], columns, inputs), False
    else:
        combiner = spec.combiner_for(data)
        features = _combined([_vectors(each, columns, inputs, ready) for each in branches], combiner)
        is_distance = combiner == "distance"
        features = features if is_distance else _hidden(features, spec)
    outputs = {name: _head(target, features, is_distance) for name, target in columns.targets.items()}
    return keras.Model(inputs, outputs, name="mmtrain.model")


@contextmanager
def building_in(precision: str) -> Iterator[None]:
    """Layers that are made within this have float64 weights if `precision` says so."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy("float64" if precision == "float64" else before)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


def tower_name(branch: Branch) -> str:
    return f"tower.{slug(branch.columns[0])}"


def initialize_towers(model: keras.Model, spec: ModelSpec, data: DataSpec, columns: Columns) -> None:
    for branch in () if spec.type else spec.branches(data):
        branch.tower.initialize(columns.inputs[branch.inputs[0]], model, tower_name(branch))


def vectors_of(model: keras.Model, columns: Columns) -> dict[str, Any]:
    """The symbolic vector of each input, for models that have towers."""
    layers = {layer.name: layer for layer in model.layers}
    return {name: layers[VECTOR + slug(name)].output for name in columns.inputs if VECTOR + slug(name) in layers}


def _joined(tensors: Sequence[Any]) -> Any:
    return tensors[0] if len(tensors) == 1 else keras.layers.Concatenate()(list(tensors))


def _vectors(branch: Branch, columns: Columns, inputs: dict[str, Any], ready: Mapping[str, Any]) -> list[Any]:
    column, tensors = columns.inputs[branch.inputs[0]], [inputs[name] for name in branch.inputs]
    name = tower_name(branch)
    vectors = list(map(ready[name], tensors)) if name in ready else branch.tower.apply(column, name, tensors)
    if len(shape := vectors[0].shape) != 2:
        raise UserError(f"The tower {branch.tower.type} must give one vector an example, but gives the shape {shape}.")
    return [keras.layers.Identity(name=VECTOR + slug(name))(v) for name, v in zip(branch.inputs, vectors, strict=True)]


def _pixel_features(branch: Branch, columns: Columns, inputs: dict[str, Any]) -> Any:
    """The images' bands are stacked, and go through one tower."""
    first = columns.inputs[branch.inputs[0]]
    stacked = _joined(list(inputs.values()))
    column = first.but(shape=(*first.shape[:2], stacked.shape[-1]))
    return branch.tower.apply(column, f"tower.{slug(first.name)}", [stacked])[0]


def _combined(vectors: Sequence[Sequence[Any]], combiner: str) -> Any:
    pairs = [each for each in vectors if len(each) == 2 and combiner != "concatenate"]
    parts = [vector for each in vectors if len(each) != 2 or not pairs for vector in each]
    if not pairs:
        return _joined(parts)
    u, v = (_joined(side) for side in zip(*pairs, strict=True))
    if combiner == "distance":
        return Distance(name="combine.distance")([u, v])
    difference = keras.ops.absolute(u - v)
    return _joined([*([u, v, difference, u * v] if combiner == "compare" else [difference]), *parts])


def _hidden(x: Any, spec: ModelSpec) -> Any:
    def dropped(x: Any) -> Any:
        return keras.layers.Dropout(spec.dropout)(x) if spec.dropout else x

    for depth, width in enumerate(spec.hidden):
        x = keras.layers.Dense(width, "relu", name=f"hidden.{depth}")(dropped(x))
    return dropped(x)


def _head(target: Target, features: Any, is_distance: bool) -> Any:
    name = f"head.{slug(target.name)}"
    if is_distance and isinstance(target, CategoryTarget) and [c.lower() for c in target.classes] in ALIKE_LAST:
        return Closeness(trainable=target.loss != "contrastive", name=name)(features)
    if target.loss == "contrastive":
        pairs = some("/".join(pair) for pair in ALIKE_LAST)
        raise UserError(f"data.targets.{target.name}.loss: contrastive needs two classes, one of: {pairs}.")
    output = keras.layers.Dense(target.units, target.activation, name=name)(features)
    if isinstance(target, NumberTarget):
        return keras.layers.Rescaling(target.deviation, target.mean, name=f"units.{slug(target.name)}")(output)
    return output


def _own_outputs(spec: ModelSpec, columns: Columns, inputs: dict[str, Any]) -> dict[str, Any]:
    function = import_object(str(spec.type))
    with user_code(f"The model {spec.type}"):
        model = function(dict(columns.inputs), dict(columns.targets), **spec.options)
        takes = None if isinstance(model, keras.Sequential) else getattr(model, "_inputs_struct", inputs)
        if not isinstance(takes, dict) and len(inputs) > 1:
            raise UserError(f"The model {spec.type} must take a dict of inputs, so that they are bound by name.")
        outputs = model(inputs if isinstance(takes, dict) else next(iter(inputs.values())))
    if isinstance(outputs, keras.KerasTensor) and len(columns.targets) == 1:
        outputs = dict.fromkeys(columns.targets, outputs)
    for name, target in columns.targets.items():
        if not isinstance(outputs, dict) or name not in outputs or outputs[name].shape[1:][-1:] != (target.units,):
            raise UserError(f"The model {spec.type} must give a dict with {name!r} of width {target.units}: {outputs}")
    return {name: outputs[name] for name in columns.targets}
