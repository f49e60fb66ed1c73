"""What the benchmarks share: the real data, and running a command as a user would."""

import csv
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
DATA = Path(os.environ.get("MMTRAIN_TEST_DATA", HERE.parents[1] / "shared" / "data")).resolve()
MMTRAIN = [sys.executable, "-m", "mmtrain"]
CONF = ["--config-dir", str(HERE / "conf")]


@dataclass
class Done:
    seconds: float
    output: str


def environment(folder: Path) -> dict[str, str]:
    """The cache is in `folder`, so a new folder is a cold start. Pretrained models stay where they are."""
    models = os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    return os.environ | {"MMTRAIN_TEST_DATA": str(DATA), "XDG_CACHE_HOME": str(folder / "cache"), "HF_HOME": models}


def timed(command: Sequence[object], folder: Path, status: int = 0) -> Done:
    """Run a whole process in `folder`."""
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), cwd=folder, env=environment(folder), capture_output=True, text=True)
    if done.returncode != status:
        raise SystemExit(f"{command} ended with {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return Done(time.perf_counter() - start, done.stdout)


@dataclass
class Trained:
    seconds: float
    path: Path

    @property
    def metrics(self) -> dict[str, Any]:
        return json.loads((self.path / "metrics.json").read_bytes())

    @property
    def rate(self) -> float:
        """Examples a second: the median over the epochs after the first."""
        lines = list(csv.DictReader((self.path / "history.csv").open()))
        return statistics.median(float(line["examples_per_second"]) for line in lines[1:])


def train(overrides: str, folder: Path, program: Sequence[object] = MMTRAIN) -> Trained:
    path = folder / f"run-{time.time_ns()}"
    return Trained(timed([*program, *CONF, *overrides.split(), f"hydra.run.dir={path}"], folder).seconds, path)
