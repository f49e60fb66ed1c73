"""Jobs' processes: crashes, signals, `resume`, memory, launchers and cross-validation."""

import json
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest
from support import mmtrain, read_csv, read_json, refused, write

from mmtrain import machine

pytestmark = pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="the probe reads /proc")
SWEEP = ("-m", "experiment=tiny", "hydra.sweep.dir=sweep")


def acts(*names):
    return "train.callbacks=" + ",".join(f"[{{type:probe.Probe,act:{name}}}]" for name in names)


def seen():
    return [json.loads(line) for line in Path("seen.jsonl").read_text().splitlines()]


def statuses(folder="sweep"):
    lines = sorted(read_csv(f"{folder}/leaderboard.csv"), key=lambda line: line["run"])
    return [line["status"] for line in lines]


def test_a_stopped_and_killed_sweep_resumes_without_its_configs(held, until, is_gone, monkeypatch):
    process = held(*SWEEP, "train.epochs=3", acts("first", "wait", "last"))
    assert "Another process is running" in refused("resume", "sweep")
    finished = Path("sweep/0/model.keras").stat().st_mtime_ns
    process.kill()
    process.wait()
    until(lambda: is_gone(seen()[-1]["pids"][0]))
    shutil.rmtree("conf")

    process = held("resume", "sweep")
    process.send_signal(signal.SIGTERM)
    until(lambda: "Stopping" in Path("output.txt").read_text())
    Path("hold").unlink()
    assert process.wait() == 128 + signal.SIGTERM
    assert statuses() == ["finished", "unfinished", "pending"]
    assert "mmtrain resume sweep" in Path("output.txt").read_text()

    moved = Path("sweep").rename("moved here").absolute()
    monkeypatch.chdir(moved)
    assert "from epoch 2" in mmtrain("resume", ".").stdout
    assert statuses(moved) == ["finished"] * 3
    assert (moved / "0/model.keras").stat().st_mtime_ns == finished
    assert read_json(moved / "1/metrics.json") == read_json(moved / "0/metrics.json")

    assert "seed cannot change" in refused("resume", moved, "seed=5")
    mmtrain("resume", moved, "train.epochs=4")
    assert [line["epochs"] for line in read_csv(moved / "leaderboard.csv")] == ["4"] * 3
    assert "started" not in mmtrain("resume", moved).stdout


def test_folds_validate_each_row_once_and_memory_stays_flat(points):
    folds = ["data.split.folds=5", "data.split.fold=0,1,2,3,4", "data.split.group=site"]
    assert " ± " in mmtrain(*SWEEP, *folds, acts("none")).stdout
    rows = read_csv("points.csv")
    splits = [[line["split"] for line in read_csv(f"sweep/{fold}/split.csv")] for fold in range(5)]
    for places in zip(*splits, strict=True):
        assert Counter(places) in ({"test": 5}, {"validation": 1, "train": 4})
    for split in splits:
        assert len({(row["site"], place) for row, place in zip(rows, split, strict=True)}) == 40
        assert {row["side"] for row, place in zip(rows, split, strict=True) if place == "validation"} == {"up", "down"}
    assert [line["runs"] for line in read_csv("sweep/settings.csv")] == ["5"]
    assert len({job["pids"][0] for job in seen()}) == 5
    assert seen()[-1]["memory"] < seen()[0]["memory"] + 25


def test_joblib_shares_the_cores_survives_a_crash_and_ends_with_its_parent(held, until, is_gone):
    process = held(*SWEEP, "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", acts("wait", "crash", "none"))
    until(lambda: "finished in" in Path("output.txt").read_text())
    assert "ended by signal 9" in Path("output.txt").read_text()  # While the first job still waits.
    assert [job["cores"] for job in seen()] == [max(1, machine.cores() // 2)] * 3
    process.kill()
    process.wait()
    until(lambda: all(is_gone(pid) for job in seen() for pid in job["pids"]))
    Path("hold").unlink()
    mmtrain("resume", "sweep", "hydra/launcher=basic", status=1)
    assert statuses() == ["finished", "failed", "finished"]


def test_submitit_runs_jobs_and_their_failures_reach_the_terminal(points):
    done = mmtrain(*SWEEP, "hydra/launcher=submitit_local", "data.inputs.x.column=nowhere,x", status=1)
    assert "has no column 'nowhere'" in done.stdout
    assert statuses() == ["failed", "finished"]
    assert Path("sweep/.submitit").is_dir()


def test_a_users_module_may_run_tensorflow_when_it_is_imported(points):
    source = "import tensorflow as tf\nfrom mmtrain.data.columns.number import NumberInput\n"
    write("eager.py", source + "ONES = tf.ones([500, 500]) @ tf.ones([500, 500])\nclass Mine(NumberInput): pass\n")
    mmtrain(*SWEEP, "data.inputs.x.type=eager.Mine")
    assert statuses() == ["finished"]
