"""The parsers that commands share."""

import argparse
from typing import NoReturn

from mmtrain.errors import UserError


class Parser(argparse.ArgumentParser):
    """A command's parser, whose description is its module's docstring."""

    def __init__(self, command: str, description: str | None) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(f"mmtrain {command}".strip(), description=description, formatter_class=formatter)

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See `{self.prog} --help`.")

    def add_config_arguments(self) -> None:
        """Overrides, and Hydra's flags that choose the configs."""
        self.add_argument("overrides", nargs="*", default=[], metavar="OVERRIDE", help="GROUP=OPTION or KEY=VALUE")
        self.add_argument("-m", "--multirun", action="store_true", help="a job for each combination of KEY=A,B,C")
        self.add_argument("-cd", "--config-dir", action="append", default=[], metavar="DIR", help="more configs")

    def add_skip_argument(self) -> None:
        self.add_argument("--skip-bad-rows", action="store_true", help="leave bad rows out instead of stopping")
