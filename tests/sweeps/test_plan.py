"""What happens before the first job: expansion, validation and the choice of folders."""

import pytest
from support import mmtrain, read_json, refused, write

SEARCH = "hydra/sweeper=optuna"
RATE = "optimizer.learning_rate=interval(0.001,0.1)"
BROKEN = "data.inputs.x.column=nowhere"  # Valid as a config, so such jobs are planned, and fail at once.


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (["seed=0,1", "model.dropout=0,0.5,1.5"], "seed=0 model.dropout=1.5"),
        (["model=auto,dual_cnm"], "Did you mean 'dual_cnn'"),
        (["model=auto,dual_cnn"], "model=dual_cnn"),
        (["+train.epoks=1,2"], "Did you mean 'epochs'"),
        (["seed=range(3,3)"], "no values"),
        ([RATE], "hydra/sweeper=optuna"),
        (["hydra.sweeper.n_trials=3"], "optuna"),
        (["hydra/launcher=joblib", "hydra.launcher.n_jobs=0"], "hydra.launcher.n_jobs"),
        (["hydra/launcher=submitit_slurm", "hydra.launcher.nodes=2"], "one task"),
        ([SEARCH, "seed=0,1"], "nothing to search"),
        ([SEARCH, RATE, "hydra.sweeper.trials=3"], "Did you mean 'n_trials'"),
        ([SEARCH, "model.dropout=interval(0,1)"], "model.dropout=1.0"),
        ([SEARCH, "train.epochs=interval(1,5)"], "int(interval("),
        ([SEARCH, "model.dropout=tag(log,interval(0,0.5))"], "cannot be searched"),
        ([SEARCH, RATE, "data.split.validation=0"], "needs validation rows"),
        ([SEARCH, "data=points,text_pairs"], "one search for each"),
    ],
)
def test_a_mistake_in_any_job_stops_the_sweep_before_it_starts(points, overrides, expected):
    assert expected in refused("-m", "experiment=tiny", *overrides)
    assert not (points / "outputs").exists()


def test_check_lists_the_jobs_and_runs_none(points):
    write("conf/data/2024_01.yaml", (points / "conf/data/points.yaml").read_text().replace("points.csv", "gone.csv"))
    done = mmtrain("check", "-m", "data=points,2024_01", "seed=range(2)", "model.hidden=[8],[8,8]")
    assert "8 jobs" in done.stdout
    assert "data=2024_01 seed=1 model.hidden=[8, 8]" in done.stdout
    assert "gone.csv does not exist" in done.stderr
    assert "40 jobs" in mmtrain("check", "-m", "experiment=tiny", SEARCH, RATE, "seed=0,1").stdout
    assert not (points / "outputs").exists()


def test_folders_follow_hydra_and_are_never_reused(points):
    write("conf/experiment/grid.yaml", "hydra: {sweeper: {params: {seed: '0,1', model.dropout: '0.1,0.2'}}}")
    write("outputs/100%/notes.txt", "another sweep of the same moment")
    names = ["hydra.sweep.dir='outputs/100${now:%%}'", "hydra.sweep.subdir='seed${seed}'"]
    mmtrain("-m", "experiment=grid", "data=points", BROKEN, "model.dropout=0.3,0.4", *names, status=1)
    jobs = read_json("outputs/100%_2/sweep.json")["jobs"]
    assert [job["folder"] for job in jobs] == ["seed0", "seed0_2", "seed1", "seed1_2"]
    assert [job["config"]["model"]["dropout"] for job in jobs] == [0.3, 0.4, 0.3, 0.4]
    assert "already holds a sweep" in refused("-m", "experiment=tiny", "hydra.sweep.dir=outputs/100%_2")
    write("mine/1/history.csv", "mine")
    assert "would overwrite history.csv" in refused("-m", "experiment=tiny", "seed=0,1", "hydra.sweep.dir=mine")


@pytest.mark.parametrize(("text", "expected"), [('{"format_version": 99}', "Upgrade mmtrain"), ("{", "damaged")])
def test_resume_refuses_a_record_that_it_cannot_read(project, text, expected):
    write("sweep/sweep.json", text)
    assert expected in refused("resume", "sweep")
