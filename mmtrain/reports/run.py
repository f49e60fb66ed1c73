"""`report.html`."""

from mmtrain.data.builder import Data
from mmtrain.files import write_text
from mmtrain.models.scoring import Scores
from mmtrain.runs.run import Run


def write_report(run: Run, data: Data, scores: dict[str, Scores], best_epoch: int) -> None:
    write_text(run.path / "report.html", f"<!doctype html><title>mmtrain</title><p>Best epoch: {best_epoch}")
