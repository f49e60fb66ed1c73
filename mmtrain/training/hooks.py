"""The hooks of users' Keras callbacks."""

from collections.abc import Callable
from typing import Any

from mmtrain.backend import keras
from mmtrain.errors import user_code

HOOKS = [name for name in vars(keras.callbacks.Callback) if name.startswith("on_")]
BATCH_HOOKS = ("on_batch_begin", "on_batch_end", "on_train_batch_begin", "on_train_batch_end")


def _overridden(callback: keras.callbacks.Callback) -> list[str]:
    stock = keras.callbacks.Callback
    return [hook for hook in HOOKS if getattr(getattr(callback, hook), "__func__", None) is not getattr(stock, hook)]


def watches_batches(callback: keras.callbacks.Callback) -> bool:
    return any(hook in BATCH_HOOKS for hook in _overridden(callback))


def guarded(callback: keras.callbacks.Callback, is_past: Callable[[int], bool]) -> keras.callbacks.Callback:
    """The callback, with errors shown at the user's own line, and deaf to the batches that `resume` passes over."""

    def unless_past(hook: Callable[..., Any]) -> Callable[..., Any]:
        return lambda batch, logs=None: None if is_past(batch) else hook(batch, logs)

    for name in _overridden(callback):
        hook = user_code(f"The callback {type(callback).__name__}")(getattr(callback, name))
        setattr(callback, name, unless_past(hook) if name in BATCH_HOOKS else hook)
    return callback
