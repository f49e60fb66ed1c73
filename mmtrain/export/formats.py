"""The formats: each writes a run's model to a folder, and loads it from there as a function of NumPy arrays."""

import logging
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from mmtrain.backend import tf
from mmtrain.errors import RunError
from mmtrain.export.raw import prepared
from mmtrain.models.recurrent import stock_layers
from mmtrain.runs.run import Run

Arrays = dict[str, np.ndarray]
Exported = Callable[[Arrays], Arrays]
OPSET = 18


def _forward(run: Run) -> Any:
    """The model as a function from raw inputs by name to outputs by name."""
    model, columns = run.model, run.preprocessing.model.inputs

    def forward(inputs: dict[str, Any]) -> dict[str, Any]:
        return model({name: prepared(column, inputs[name]) for name, column in columns.items()}, training=False)

    return tf.function(forward, autograph=run.config.names_code("model"))


def _specs(run: Run, tensor_names: list[str]) -> dict[str, Any]:
    """The model's own shapes, as a U-Net takes other sizes than it was trained on."""
    columns = zip(run.preprocessing.model.inputs.items(), tensor_names, strict=True)
    return {name: tf.TensorSpec(run.model.input[name].shape, each.dtype, label) for (name, each), label in columns}


def _signature_names(names: list[str]) -> list[str]:
    """The names as TensorFlow allows them in a signature."""
    plain = [re.sub(r"^(?![A-Za-z])", "input_", re.sub(r"\W", "_", name, flags=re.ASCII)) for name in names]
    return plain if len(set(plain)) == len(plain) else [f"{name}_{at}" for at, name in enumerate(plain)]


def write_savedmodel(run: Run, folder: Path) -> Exported:
    """It has `serve(dict)`, which takes any names, and the default signature, for TensorFlow Serving."""
    module = tf.Module()
    module.serve = _forward(run)
    specs = _specs(run, _signature_names(list(run.preprocessing.model.inputs)))
    with stock_layers():
        traced = module.serve.get_concrete_function(specs)
        module.weights = list(traced.variables)  # A frozen backbone's are not among the model's.
        tf.saved_model.save(module, str(folder), signatures=traced)
    loaded = tf.saved_model.load(str(folder))
    return lambda inputs: {name: output.numpy() for name, output in loaded.serve(inputs).items()}


def write_onnx(run: Run, folder: Path) -> Exported:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnx
    import onnxruntime

    onnx.save(_converted(run), folder / "model.onnx")
    try:
        session = onnxruntime.InferenceSession(folder / "model.onnx", providers=["CPUExecutionProvider"])
    except Exception as error:  # Its error types share no base but this.
        raise RunError(f"ONNX lacks an operation of this model; try --format savedmodel. {error}") from None
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))


def _converted(run: Run) -> Any:
    """tf2onnx changes names that are no identifiers, so it gets plain ones, and the config's are put on after."""
    import tf2onnx

    from mmtrain.export import onnx_ops  # noqa: F401

    logging.getLogger("tf2onnx").setLevel(logging.CRITICAL)
    inputs, targets = list(run.preprocessing.model.inputs), list(run.preprocessing.model.targets)
    forward, specs = _forward(run), _specs(run, [f"mmtrain_input_{at}" for at in range(len(inputs))])

    def in_order(*tensors: Any) -> dict[str, Any]:
        outputs = forward(dict(zip(inputs, tensors, strict=True)))
        return {f"mmtrain_output_{at:05}": outputs[name] for at, name in enumerate(targets)}

    with stock_layers():
        model, _ = tf2onnx.convert.from_function(tf.function(in_order, autograph=False), list(specs.values()), OPSET)
    _rename(model.graph, inputs, targets)
    return model


def _rename(graph: Any, inputs: list[str], outputs: list[str]) -> None:
    from onnx.helper import make_node

    for name, port in zip(inputs, graph.input, strict=True):
        graph.node.insert(0, make_node("Identity", [name], [port.name]))
    for name, port in zip(outputs, graph.output, strict=True):
        graph.node.append(make_node("Identity", [port.name], [name]))
    for name, port in zip([*inputs, *outputs], [*graph.input, *graph.output], strict=True):
        port.name, port.type.tensor_type.shape.dim[0].dim_param = name, "batch"


WRITERS = {"savedmodel": write_savedmodel, "onnx": write_onnx}
