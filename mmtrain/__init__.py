"""Train multi-input Keras models from ten lines of YAML. See docs/python.md."""

import importlib
from typing import TYPE_CHECKING, Any

from mmtrain.errors import RunError, UserError

if TYPE_CHECKING:
    from mmtrain.api import Run, datasets, load, resume, train

__all__ = ["Run", "RunError", "UserError", "datasets", "load", "resume", "train"]


def __getattr__(name: str) -> Any:
    """The interface is imported on first use, so that `mmtrain --help` need not wait for it."""
    if name not in __all__:
        raise AttributeError(f"module 'mmtrain' has no attribute {name!r}")
    return getattr(importlib.import_module("mmtrain.api"), name)
