"""A tiny project, whose jobs take well under a second, and a callback that lets tests watch and stop them."""

import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from support import COMMAND, write

DATA = """
source: {type: table, path: points.csv}
inputs:
  x: {type: number}
  y: {type: number}
targets:
  side: {type: category}
"""
EXPERIMENT = """
defaults:
  - override /data: points
train: {epochs: 2, report: false}
"""
PROBE = """
import json, os, pathlib, signal, time
import keras
from mmtrain import machine

def anonymous_megabytes(pid):
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    return int(status.split("RssAnon:")[1].split()[0]) / 1024

class Probe(keras.callbacks.Callback):
    def __init__(self, act="none"):
        super().__init__()
        self.act = act

    def on_train_begin(self, logs=None):
        pids = [os.getpid(), os.getppid()]
        seen = {"pids": pids, "cores": machine.cores(), "memory": sum(map(anonymous_megabytes, pids))}
        with open("seen.jsonl", "a") as file:
            file.write(json.dumps(seen) + "\\n")

    def on_epoch_begin(self, epoch, logs=None):
        if self.act == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        while self.act == "wait" and epoch == 1 and os.path.exists("hold"):
            pathlib.Path("waiting").touch()
            time.sleep(0.05)
"""


def _fill(folder):
    points = np.random.default_rng(0).normal(size=(120, 2))
    lines = [f"{x:.3f},{y:.3f},g{row // 3},{'up' if x + y > 0 else 'down'}" for row, (x, y) in enumerate(points)]
    write(folder / "points.csv", "\n".join(["x,y,site,side", *lines]))
    write(folder / "conf/data/points.yaml", DATA)
    write(folder / "conf/experiment/tiny.yaml", EXPERIMENT)
    write(folder / "probe.py", PROBE)
    return folder


@pytest.fixture
def points(project):
    """The working folder, where `experiment=tiny` trains."""
    return _fill(project)


@pytest.fixture(scope="module")
def module_points(tmp_path_factory):
    return _fill(tmp_path_factory.mktemp("points"))


@pytest.fixture
def until():
    def wait(condition):
        deadline = time.monotonic() + 180
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    return wait


@pytest.fixture
def is_gone():
    def check(pid):
        with suppress(OSError):
            return "zombie" in Path(f"/proc/{pid}/status").read_text()
        return True

    return check


@pytest.fixture
def held(points, until):
    """`held(*arguments)`: the process of a command, once a job waits in its second epoch for `hold` to go."""
    processes = []

    def start(*arguments):
        Path("waiting").unlink(missing_ok=True)
        Path("hold").touch()
        with open("output.txt", "w") as output:
            process = subprocess.Popen([*COMMAND, *arguments], stdout=output, stderr=output, env=os.environ)
        processes.append(process)
        until(lambda: Path("waiting").exists() or process.poll() is not None)
        assert process.poll() is None, Path("output.txt").read_text()
        return process

    yield start
    for process in processes:
        process.kill()
        process.wait()
