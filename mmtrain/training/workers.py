"""`train.workers`: local processes that train one run together."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from mmtrain import machine
from mmtrain.config.spec import Config
from mmtrain.errors import RunError, UserError
from mmtrain.training import cluster

GRACE_SECONDS = 20
PARENT = "MMTRAIN_PARENT"
"""Set in the workers that `run` starts."""


def are_to_start(config: Config, rows: object) -> bool:
    """Whether this process is to start the workers, and train nothing itself."""
    if config.train.workers > 1 and rows is not None:
        raise UserError("train.workers: other processes cannot see rows that are passed in. Write them to a file.")
    return config.train.workers > 1 and not cluster.is_member()


def _free_addresses(count: int) -> list[str]:
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{server.getsockname()[1]}" for server in servers]


def run(path: str, count: int) -> None:
    """Have `count` workers resume the run at `path`. When one fails, the others get a moment to save, and are ended."""
    addresses, processes = _free_addresses(count), []
    for index in range(count):
        place = {"cluster": {"worker": addresses}, "task": {"type": "worker", "index": index}}
        variables = {"TF_CONFIG": json.dumps(place), machine.THREADS_VARIABLE: str(max(1, machine.cores() // count))}
        command = [sys.executable, "-m", "mmtrain", "resume", path]
        output = subprocess.DEVNULL if index else None
        processes.append(
            subprocess.Popen(command, env=os.environ | variables | {PARENT: str(os.getpid())}, stdout=output)
        )
    try:
        while None in (codes := [process.poll() for process in processes]) and not any(codes):
            time.sleep(0.1)
    finally:
        deadline = time.monotonic() + GRACE_SECONDS
        while any(process.poll() is None for process in processes) and time.monotonic() < deadline:
            time.sleep(0.1)
        for process in processes:
            process.kill()
    if failed := [(index, code) for index, code in enumerate(codes) if code]:
        kind = UserError if failed[0][1] == 2 else RunError
        raise kind(f"Worker {failed[0][0]} ended with status {failed[0][1]}. To go on: mmtrain resume {path}")


@contextmanager
def explaining_lost_peers() -> Iterator[None]:
    from mmtrain.backend import tf

    if PARENT in os.environ:
        machine.end_with(int(os.environ[PARENT]))
    try:
        yield
    except (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError) as error:
        if not cluster.is_member():
            raise
        raise RunError("Another worker has stopped or cannot be reached, so this one stops too.") from error
