"""Scores and next steps, for the terminal."""

import os
from typing import Any

from mmtrain import terminal
from mmtrain.data.split import SPLITS
from mmtrain.runs.run import Run
from mmtrain.training import workers


def show_scores(splits: dict[str, dict[str, Any]]) -> None:
    """A column of `{"loss": x, TARGET: {METRIC: x}}` for each split."""
    first = next(iter(splits.values()))
    lines = [
        [target, metric, *(scores[target][metric] for scores in splits.values())]
        for target in first
        if target != "loss"
        for metric in first[target]
    ]
    terminal.table(["target", "metric", *splits], [*lines, ["", "loss", *(each["loss"] for each in splits.values())]])


def show_run(run: Run | None) -> None:
    if run is None or workers.PARENT in os.environ:
        return
    folder, metrics = run.folder, run.metrics
    record = folder.record()
    terminal.say(f"\nKept the weights of epoch {record['best_epoch']} of {record['epochs']}.")
    if splits := {split: metrics[split] for split in SPLITS if split in metrics}:
        show_scores(splits)
    terminal.say(f"\nRun folder: {folder.shown}")
    if (folder.path / "report.html").exists():
        terminal.say(f"Report:     {os.path.join(folder.shown, 'report.html')}")
    data = run.config.data
    path = os.path.expanduser(data.split.paths().get("test") or getattr(data.source, "path", "NEW.csv"))
    more = ["--embeddings"] if data.examples.holds_out_classes else []
    terminal.say(f"Next:       {folder.command('predict', path, '--out', 'predictions.csv', *more)}")
