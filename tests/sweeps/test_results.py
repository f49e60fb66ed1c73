"""One sweep with failed jobs: its leaderboard, and `compare` on its runs."""

import json
import shutil
import statistics
from pathlib import Path

import pytest
import yaml
from support import mmtrain, read_csv, read_json, refused

RATE, COLUMN, MARKUP = "optimizer.learning_rate", "data.inputs.x.column", "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def swept(module_points):
    keys = [f"{COLUMN}='{MARKUP}',x", f"{RATE}=1e-5,0.03", "seed=0,1"]
    done = mmtrain("-m", "experiment=tiny", *keys, "hydra.sweep.dir=grid", status=1, cwd=module_points)
    return module_points / "grid", done


@pytest.fixture
def runs(swept, project):
    """Copies of three finished runs, as a, b and c."""
    for name, job in zip("abc", "456", strict=True):
        shutil.copytree(swept[0] / job, f"runs/{name}")


def rewrite(run, loss, accuracy, **settings):
    """Give a run other validation scores, test scores that say the opposite, and other settings."""
    scores = {"validation": (loss, accuracy), "test": (1 - loss, 1 - accuracy)}
    metrics = {split: {"loss": a, "side": {"accuracy": b}} for split, (a, b) in scores.items()}
    Path("runs", run, "metrics.json").write_text(json.dumps(metrics))
    config = yaml.safe_load((path := Path("runs", run, "config.yaml")).read_text())
    for key, value in settings.items():
        node, (*parents, last) = config, key.split("__")
        for parent in parents:
            node = node[parent]
        node[last] = value
    path.write_text(yaml.safe_dump(config))


def ranked():
    mmtrain("compare", "runs")
    return [line["rank"] + Path(line["run"]).name for line in read_csv("outputs/compare/leaderboard.csv")]


def test_failed_jobs_are_shown_at_once_and_the_rest_run(swept):
    folder, done = swept
    for text in (done.stdout, (folder / "sweep.log").read_text()):
        assert text.index("failed:") < text.index("has no column", text.index("failed:")) < text.index("Job 1")
    assert "4 of 8 jobs failed" in done.stderr
    assert "has no column" in (folder / "0/job.log").read_text()
    lines = read_csv(folder / "leaderboard.csv")
    assert [line["status"] for line in lines] == ["finished"] * 4 + ["failed"] * 4
    assert [(line["rank"], line[COLUMN]) for line in lines[4:]] == [("", MARKUP)] * 4
    assert "has no column" in lines[-1]["error"]


def test_the_leaderboard_holds_each_runs_scores_best_first(swept):
    lines = read_csv(swept[0] / "leaderboard.csv")[:4]
    assert [float(line[RATE]) for line in lines] == [0.03, 0.03, 1e-5, 1e-5]
    assert lines == sorted(lines, key=lambda line: float(line["val_loss"]))
    for line in lines:
        metrics = read_json(swept[0].parent / line["run"] / "metrics.json")
        assert float(line["val_loss"]) == metrics["validation"]["loss"]
        assert float(line["test_accuracy"]) == metrics["test"]["side"]["accuracy"]
    best, losses = read_csv(swept[0] / "settings.csv")[0], [float(line["val_loss"]) for line in lines[:2]]
    assert (best[RATE], best["runs"], "seed" in best) == ("0.03", "2", False)
    assert float(best["val_loss_mean"]) == pytest.approx(statistics.mean(losses))
    assert float(best["val_loss_std"]) == pytest.approx(statistics.stdev(losses))


def test_the_page_has_charts_and_users_text_stays_text(swept):
    page = (swept[0] / "leaderboard.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page
    assert f'aria-label="val_loss by {RATE}"' in page
    assert 'aria-label="val_accuracy by epoch"' in page


def test_a_job_scores_as_the_same_command_alone(swept):
    mmtrain("experiment=tiny", f"{RATE}=0.03", "seed=1", "hydra.run.dir=alone", cwd=swept[0].parent)
    assert read_json(swept[0].parent / "alone/metrics.json") == read_json(swept[0] / "7/metrics.json")


def test_compare_finds_runs_and_sweeps_once_and_shows_what_differs(swept, runs):
    Path("runs/c/run.json").write_text("{")
    done = mmtrain("compare", "runs", "runs/a", swept[0], "--out", "board")
    assert "runs/c is left out" in done.stderr
    lines = read_csv("board/leaderboard.csv")
    assert len(lines) == 10
    assert list(lines[0])[:5] == ["rank", COLUMN, RATE, "seed", "status"]
    assert "no runs" in refused("compare", "board")
    assert "would overwrite" in refused("compare", "runs", "--out", swept[0])


@pytest.mark.parametrize(
    ("for_all", "for_c", "expected"),
    [
        ({}, {}, ["1b", "2a", "3c"]),
        ({"train__monitor": "val_accuracy"}, {}, ["1c", "2a", "3b"]),
        ({"train__monitor": "accuracy"}, {}, ["1b", "2a", "3c"]),
        ({}, {"data__targets__side__class_weights": "balanced"}, ["1c", "2a", "3b"]),
        ({}, {"data__source__path": "other.csv"}, ["1b", "2a", "1c"]),
        ({"data__split__validation": "held.csv"}, {"data__source__path": "other.csv"}, ["1b", "2a", "3c"]),
    ],
)
def test_runs_are_ranked_by_a_validation_score_that_they_share(runs, for_all, for_c, expected):
    rewrite("a", 0.5, 0.7, **for_all)
    rewrite("b", 0.4, 0.6, **for_all)
    rewrite("c", 0.6, 0.8, **for_all, **for_c)
    assert ranked() == expected


def test_a_run_with_test_scores_alone_is_not_ranked(runs):
    for run, loss in zip("abc", (0.1, 0.3, 0.2), strict=True):
        rewrite(run, loss, 0.5)
    Path("runs/a/metrics.json").write_text(json.dumps({"test": {"loss": 0.0, "side": {"accuracy": 1.0}}}))
    assert ranked() == ["1c", "2b", "a"]


def test_a_sweep_over_groups_ranks_each_data_by_itself(points):
    done = mmtrain("-m", "experiment=tiny", "data=points,text_pairs", "train.epochs=1", "hydra.sweep.dir=both")
    assert "side in points.csv" in done.stdout
    lines = read_csv("both/leaderboard.csv")
    assert [(line["rank"], line["data"]) for line in lines] == [("1", "points"), ("1", "text_pairs")]
