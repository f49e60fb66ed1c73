"""A process for one job: forked with TensorFlow already imported, and never outliving its parent."""

import atexit
import gc
import importlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from mmtrain import startup, terminal

GRACE_SECONDS = 30
"""How long a stopped job gets to write its checkpoint."""
POLL_SECONDS = 0.2
PRELOADED = (
    "mmtrain.runner", "mmtrain.models.factory", "mmtrain.training.fit", "mmtrain.training.tracking",
    "mmtrain.runs.weights", "mmtrain.reports.run", "rich.progress", "tokenizers",
)  # fmt: skip
"""What nearly every job imports. None of it may run a TensorFlow op on import."""


class Tail:
    """Prints what is added to a file from now on."""

    def __init__(self, path: Path) -> None:
        self.path, self.seen = path, path.stat().st_size if path.exists() else 0

    def __call__(self) -> None:
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            file.seek(self.seen)
            lines = b"".join(line for line in file if line.endswith(b"\n"))
            self.seen += len(lines)
            print(lines.decode(errors="replace"), end="", flush=True)


@cache
def preload(names_code: bool) -> None:
    """Import once what every job would import again."""
    if not names_code:
        startup.import_lean()
    for name in ("mmtrain.backend", *PRELOADED):
        importlib.import_module(name)
    gc.freeze()  # A job's collector then skips these objects, and so leaves their pages shared.


def run(function: Callable[[], int], log: Path, echo: bool) -> int:
    """Run `function` in a new process that prints to `log`. Gives its status, or minus the signal that killed it."""
    context: Any = multiprocessing.get_context("fork" if _may_fork() else "spawn")
    child = context.Process(target=_child, args=(function, log))
    show = Tail(log)
    child.start()
    try:
        while child.is_alive():
            child.join(POLL_SECONDS)
            if echo:
                show()
    except BaseException:
        child.terminate()
        if echo:
            terminal.warn("Stopping, once the job has written a checkpoint. Press Ctrl-C to stop at once.")
        child.join(GRACE_SECONDS)
        raise
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)  # With any workers that it started.
        child.kill()
        child.join()
    return child.exitcode


def _may_fork() -> bool:
    """TensorFlow's threads do not survive a fork. They exist if a user's module ran an op on import."""
    context = sys.modules.get("tensorflow.python.eager.context")
    return not (context and context.context_safe() and context.context_safe()._initialized)


def _child(function: Callable[[], int], log: Path) -> None:
    os.setpgid(0, 0)  # Ctrl-C then reaches the parent alone, which passes it on once.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    atexit._clear()
    sys.stdout = sys.stderr = log.open("a", buffering=1, encoding="utf-8", errors="backslashreplace")
    for descriptor in (1, 2):
        os.dup2(sys.stdout.fileno(), descriptor)
    status = function()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    os._exit(status)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.killpg(0, signal.SIGKILL)
