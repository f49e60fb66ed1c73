"""The errors that users are meant to read, and helpers that word them."""

import difflib
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class UserError(Exception):
    """The config or the data is wrong. The command line prints the message alone and exits 2."""


class BadValue(UserError):
    """One cell or file cannot be used. Whoever knows the row adds its place."""


class RunError(Exception):
    """The run failed for a reason that the message explains. The command line exits 1."""


class Diverged(RunError):
    """The loss is no longer finite. Resuming would only repeat that."""

    def __init__(self, epoch: int) -> None:
        super().__init__(
            f"The loss became NaN or infinite in epoch {epoch}, so the run stopped; its last good checkpoint is kept. "
            "Try a lower optimizer.learning_rate, or set optimizer.clip_norm."
        )


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run, after a checkpoint was written."""

    def __init__(self, signal: int) -> None:
        super().__init__(signal)
        self.signal = signal


def suggest(name: object, valid: Iterable[object]) -> str:
    """A sentence with the nearest valid name, or all of them when none is near."""
    names = [str(each) for each in valid]
    folded = {each.casefold(): each for each in names}
    if near := difflib.get_close_matches(str(name).casefold(), folded, n=1):
        return f"Did you mean {folded[near[0]]!r}?"
    return f"Choose from: {some(names, 30)}."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some(items: Iterable[object], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    listed = [str(item) for item in items]
    return ", ".join(listed[:most]) + (f" and {len(listed) - most:,} more" if len(listed) > most else "")


@contextmanager
def user_code(name: str, error_type: type[UserError] = UserError) -> Iterator[None]:
    """Report an exception from the user's code `name` with their own frames, not ours or a library's."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        ours = str(Path(__file__).parent)
        frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith((ours, "<"))]
        frames = [frame for frame in frames if frame.name != "__exit__"]
        theirs = [f for f in frames if "site-packages" not in f.filename and "importlib" not in f.filename]
        lines = traceback.format_list(theirs or frames[-1:]) + traceback.format_exception_only(error)
        raise error_type(f"{name} raised an error:\n{''.join(lines).rstrip()}") from error
