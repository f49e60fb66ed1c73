"""Operations that tf2onnx lacks, in terms of those that ONNX has. Importing this registers them."""

from typing import Any

import numpy as np
from tf2onnx.handler import tf_op
from tf2onnx.utils import make_name


def _one(graph: Any) -> str:
    return graph.make_const(make_name("one"), np.ones((), np.float32)).output[0]


@tf_op("Log1p")
class Log1p:
    @classmethod
    def version_1(cls, graph: Any, node: Any, **_: Any) -> None:
        node.type = "Log"
        graph.replace_inputs(node, graph.make_node("Add", [node.input[0], _one(graph)]).output)


@tf_op("Erfc")
class Erfc:
    """GELU uses it."""

    @classmethod
    def version_9(cls, graph: Any, node: Any, **_: Any) -> None:
        node.type = "Sub"
        graph.replace_inputs(node, [_one(graph), graph.make_node("Erf", [node.input[0]]).output[0]])
