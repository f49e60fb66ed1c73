"""The entry point: it picks the command, and turns errors into messages and exit statuses."""

import atexit
import errno
import importlib
import os
import signal
import sys
import traceback
from typing import NoReturn

from mmtrain import startup
from mmtrain.errors import RunError, UserError, suggest

COMMANDS = ("resume", "predict", "evaluate", "check", "init", "compare", "export", "cache")
"""Each is a module of this package with `main(arguments) -> status`; so is `train`, which needs no name."""


def main(arguments: list[str]) -> int:
    first = arguments[0] if arguments else ""
    try:
        if first in (*COMMANDS, "train"):
            return importlib.import_module(f"mmtrain.cli.{first}").main(arguments[1:])
        if first.isalpha():
            raise UserError(f"There is no command {first!r}. {suggest(first, COMMANDS)}")
        return importlib.import_module("mmtrain.cli.train").main(arguments)
    except BaseException as error:
        return explain(error)


def explain(error: BaseException) -> int:
    """Print what went wrong, and give the exit status for it."""
    if isinstance(error, SystemExit):
        return error.code if isinstance(error.code, int) else int(error.code is not None)
    if isinstance(error, BrokenPipeError):
        return 128 + signal.SIGPIPE
    if isinstance(error, KeyboardInterrupt):
        message, status = "Stopped.", 128 + getattr(error, "signal", signal.SIGINT)
    elif isinstance(error, UserError | RunError):
        message, status = f"Error: {error}", 2 if isinstance(error, UserError) else 1
    elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        message, status = "Error: the disk is full. Free some space; `mmtrain cache --clear` may help.", 1
    elif isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR):
        advice = "Mend its permissions, or choose another place with hydra.run.dir, cache_dir or --out."
        message, status = f"Error: cannot use {error.filename}: {error.strerror}. {advice}", 1
    else:
        traceback.print_exception(error)
        return 1
    print(message, *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
    return status


def leave(status: int) -> NoReturn:
    """End the process without unloading TensorFlow, which takes a second, or waiting for it to load."""
    atexit._run_exitfuncs()
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(status)


def run() -> NoReturn:
    startup.own_process()
    leave(main(sys.argv[1:]))
