"""The entry point: it picks the command, and turns errors into messages and exit statuses."""

import atexit
import importlib
import os
import sys
from typing import NoReturn

from mmtrain import startup
from mmtrain.errors import UserError, suggest
from mmtrain.failures import explain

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
