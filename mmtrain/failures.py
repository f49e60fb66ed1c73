"""Wording an exception for the user, and the exit status that goes with it."""

import errno
import signal
import sys
import traceback

from mmtrain.errors import RunError, UserError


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
