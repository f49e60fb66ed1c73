"""Searches with Optuna."""

import shutil
from pathlib import Path

import pytest
from support import mmtrain, read_csv, read_json, write

from mmtrain.config.compose import Composer
from mmtrain.runs.folder import RunFolder
from mmtrain.sweeps.plan import Planner
from mmtrain.sweeps.scores import Entry
from mmtrain.sweeps.search import Search

pytest.importorskip("optuna")
RATE = "optimizer.learning_rate"
EXPERIMENT = """
defaults:
  - override /data: points
  - override /hydra/sweeper: optuna
train: {epochs: 2, report: false}
hydra:
  sweeper:
    n_trials: 2
    params:
      optimizer.learning_rate: tag(log, interval(1e-4, 1e-1))
      train.batch_size: range(16, 65, 16)
      optimizer: choice(adam, sgd)
"""


def test_a_killed_search_goes_on_and_takes_more_trials(held):
    write("conf/experiment/tune.yaml", EXPERIMENT)
    process = held("-m", "experiment=tune", "train.callbacks=[{type:probe.Probe,act:wait}]", "hydra.sweep.dir=tune")
    process.kill()
    process.wait()
    [first] = read_json("tune/sweep.json")["jobs"]
    shutil.rmtree("conf")
    Path("hold").unlink()
    assert "from epoch 2" in mmtrain("resume", "tune", "hydra.sweeper.n_trials=3").stdout
    jobs = read_json("tune/sweep.json")["jobs"]
    assert jobs[0] == first
    assert len({job["setting"][RATE] for job in jobs}) == 3
    for job in jobs:
        config, setting = RunFolder(f"tune/{job['folder']}").config(), job["setting"]
        assert 1e-4 <= config.optimizer.learning_rate == setting[RATE] <= 0.1
        assert config.optimizer.type == setting["optimizer"]
        assert config.train.batch_size in (16, 32, 48, 64)


def test_failed_trials_do_not_end_a_search_and_none_is_tried_twice(points):
    space = ["data.inputs.x.column=x,nowhere", "seed=0,1"]
    done = mmtrain("-m", "experiment=tiny", "hydra/sweeper=optuna", *space, "hydra.sweep.dir=tune", status=1)
    assert "Every setting has been tried" in done.stdout
    assert [(line["runs"], line["finished"]) for line in read_csv("tune/settings.csv")] == [("2", "2"), ("2", "0")]


def test_values_that_are_invalid_only_together_fail_their_trial(points):
    space = ["model.takes=null,[number,number]", "data.inputs.y.type=number,category", "data.inputs.x.column=nowhere"]
    mmtrain("-m", "experiment=tiny", "hydra/sweeper=optuna", *space, "hydra.sweep.dir=tune", status=1)
    errors = [line["error"] for line in read_csv("tune/leaderboard.csv")]
    assert sorted("has no column" in error for error in errors) == [False, True, True, True]
    assert all(errors)


@pytest.mark.parametrize(("monitor", "sign"), [("val_loss", 1), ("val_accuracy", -1)])
def test_later_trials_gather_at_the_best_validation_score(points, monitor, sign):
    overrides = ["experiment=tiny", "hydra/sweeper=optuna", "model.dropout=interval(0,0.9)", f"train.monitor={monitor}"]
    planner, jobs, entries = Planner(Composer(), overrides), [], []
    search, spec = Search(planner), planner.search.but(n_startup_trials=6)
    for _ in range(16):
        [job] = search.draw(spec, jobs, entries, 1)
        score = sign * job.setting["model.dropout"]
        scores = {"val_loss": -score, "test_loss": -score, "test_accuracy": -score, monitor: score}
        jobs.append(job)
        entries.append(Entry(RunFolder("."), job.setting, job.config, ".", "finished", scores=scores))
    assert sorted(job.setting["model.dropout"] for job in jobs[6:])[5] < 0.3  # By chance it would be 0.5.
