"""Kill cache filling, training and a sweep at random moments, and check that nothing is lost or half read.

python benchmarks/kills.py [KILLS]
"""

import contextlib
import csv
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import inputs
from harness import CONF, MMTRAIN, environment, timed

from mmtrain.data.cache import RECORD

JOBS = {
    "cache filling": (
        "run",
        "data=flowers model=cnn data.source.path=files2000 data.inputs.image.size=[16,16] train.epochs=1",
    ),
    "training": ("run", "data=text_pairs train.epochs=25 train.checkpoint_seconds=0"),
    "sweep": ("sweep", "-m data=text_pairs seed=0,1 train.epochs=8"),
}


def outcome(folder: Path) -> list[object]:
    """The scores and histories of all runs under `folder`, without their timings."""
    found: list[object] = [json.loads(path.read_bytes()) for path in sorted(folder.rglob("metrics.json"))]
    for path in sorted(folder.rglob("history.csv")):
        found += [{k: v for k, v in line.items() if "second" not in k} for line in csv.DictReader(path.open())]
    return found


def command(kind: str, overrides: str, target: Path) -> list[str]:
    if (target / f"{kind}.json").exists():
        return [*MMTRAIN, "resume", str(target)]
    return [*MMTRAIN, *CONF, *overrides.split(), f"hydra.{kind}.dir={target}"]


def cached_rows(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.glob("cache/mmtrain/rows/*/*.index")) // RECORD.itemsize


def trial(name: str, kills: int, rng: random.Random, folder: Path) -> None:
    kind, overrides = JOBS[name]
    seconds = timed(command(kind, overrides, folder / "unbroken"), folder).seconds
    expected, target, done, finished = outcome(folder / "unbroken"), folder / "broken", 0, 0
    rows = cached_rows(folder)
    assert expected
    while done < kills:
        shutil.rmtree(target, ignore_errors=True)
        shutil.rmtree(folder / "cache" / "mmtrain" / "rows", ignore_errors=True)
        for _ in range(min(3, kills - done)):
            quiet = {"stdout": subprocess.DEVNULL, "start_new_session": True}
            process = subprocess.Popen(command(kind, overrides, target), cwd=folder, env=environment(folder), **quiet)
            wanted = cached_rows(folder) + rng.uniform(0.01, 0.25) * rows
            while rows and cached_rows(folder) < wanted and process.poll() is None:
                time.sleep(0.005)
            moment = 0 if rows else rng.uniform(0.3, 0.9) * seconds
            with contextlib.suppress(subprocess.TimeoutExpired):
                assert process.wait(moment) == 0
                break
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            assert not rows or 0 < cached_rows(folder) < rows, "the kill missed the filling of the cache"
            done += 1
        timed(command(kind, overrides, target), folder)
        assert outcome(target) == expected, f"{name}: the result differs from an unbroken one's"
        finished += 1
    print(f"{name}: {done} kills; all {finished} results equal the unbroken one's", flush=True)


if __name__ == "__main__":
    total, draws = int(sys.argv[1]) if sys.argv[1:] else 50, random.Random(0)
    for place, job in enumerate(JOBS):
        with tempfile.TemporaryDirectory() as scratch:
            inputs.many_files(Path(scratch), 2000)
            trial(job, len(range(place, total, len(JOBS))), draws, Path(scratch))
