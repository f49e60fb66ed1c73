"""Starting TensorFlow, which takes seconds: late, quietly and, on the command line, while the data is read."""

import gc
import importlib
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

UNUSED = ("matplotlib", "pandas", "scipy", "sklearn")
"""Keras imports these if it finds them, for features that only users' own code can reach."""

owns_process = False


def own_process() -> None:
    """Declare that this process runs mmtrain alone, so that TensorFlow may be started in the quickest way."""
    global owns_process
    owns_process = True
    gc.set_threshold(100_000)  # Imports and tables make millions of objects, and hardly any garbage.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Our messages get a descriptor of their own, because `quiet` closes the usual one for a while.
    sys.stderr = open(os.dup(2), "w", buffering=1, errors="backslashreplace")  # noqa: SIM115


@contextmanager
def quiet() -> Iterator[None]:
    """For code that may import Keras: it gets our backend, and what native code prints while it loads is silenced."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    stderr = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


class _Hider:
    """Hides the UNUSED packages from the thread that made it."""

    def __init__(self) -> None:
        self.thread = threading.current_thread()

    def find_spec(self, name: str, *_: Any) -> None:
        if name in UNUSED and threading.current_thread() is self.thread:
            raise ModuleNotFoundError(name)


def import_lean() -> None:
    """Import TensorFlow and Keras without the packages that only users' own code would need them to see."""
    sys.meta_path.insert(0, hider := _Hider())
    gc.disable()
    try:
        importlib.import_module("mmtrain.backend")
    finally:
        gc.freeze()  # What the import made lives for good, so no collection need walk it.
        gc.enable()
        sys.meta_path.remove(hider)


@contextmanager
def loading_meanwhile(names_code: bool) -> Iterator[None]:
    """Import TensorFlow beside the block, unless users' code, which may import anything, could run in it."""
    if names_code or not owns_process or "mmtrain.backend" in sys.modules:
        yield
        return
    thread, interval = threading.Thread(target=import_lean, daemon=True), sys.getswitchinterval()
    sys.setswitchinterval(1e-4)  # Decoding threads need the interpreter often, and only for a moment.
    thread.start()
    try:
        yield
        thread.join()
    finally:
        sys.setswitchinterval(interval)
