"""What a leaderboard knows of each run. It is read from files alone, so none of the user's code runs."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from mmtrain.config.spec import history_name
from mmtrain.runs.folder import RunFolder
from mmtrain.sweeps.folder import JobFolder, SweepFolder
from mmtrain.sweeps.record import SweepRecord


@dataclass(frozen=True)
class Entry:
    """A run, or a job that has none."""

    folder: RunFolder
    setting: dict[str, Any]
    config: dict[str, Any]
    working_folder: str
    status: str
    error: str = ""
    seconds: float | None = None
    scores: dict[str, float] = field(default_factory=dict)
    """`val_NAME` and `test_NAME`, of a finished run."""
    history: list[dict[str, float]] = field(default_factory=list)


def read_scores(folder: RunFolder) -> dict[str, float]:
    """The scores of `metrics.json`, named as in `history.csv`."""
    metrics, scores = folder.json("metrics.json"), {}
    for split, prefix in (("validation", "val_"), ("test", "test_")):
        if split in metrics:
            targets = {name: each for name, each in metrics[split].items() if name != "loss"}
            scores[f"{prefix}loss"] = metrics[split]["loss"]
            for name, each in targets.items():
                scores |= {prefix + history_name(targets, name, metric): value for metric, value in each.items()}
    return scores


def _entry(folder: JobFolder, status: str, error: str | None, **known: Any) -> Entry:
    outcome, history = folder.outcome(), folder.history()
    seconds = outcome.get("seconds") or round(sum(line["seconds"] for line in history), 2) or None
    scores = read_scores(folder) if status == "finished" else {}
    error = error or (outcome.get("error", "") if status == "failed" else "")
    return Entry(folder, status=status, error=error, seconds=seconds, scores=scores, history=history, **known)


def run_entry(path: str | os.PathLike[str]) -> Entry:
    folder = JobFolder(os.fspath(path))
    status, started_in = folder.status(folder.outcome().get("changes", [])), folder.record()["working_folder"]
    return _entry(folder, status, None, setting={}, config=folder.raw_config(), working_folder=started_in)


def sweep_entries(sweep: SweepFolder, record: SweepRecord) -> Iterator[Entry]:
    for job in record.jobs:
        folder = sweep.job(job)
        status = "failed" if job.error else folder.status(record.changes)
        known = {"setting": job.setting, "config": job.config, "working_folder": record.working_folder}
        yield _entry(folder, status, job.error, **known)
